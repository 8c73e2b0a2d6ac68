collect_ignore = ["release-2"]  # A stored task has tests of its own.
