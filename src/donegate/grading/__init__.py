"""Pure logic for grading: eval scripts, test logs, diffs and protected paths. Standard library only."""
