- id: donegate
  name: donegate
  description: Judge a commit by what it breaks, what it weakens, and whether its tests hold it in place.
  language: python
  # pre-commit puts donegate's own environment first on the PATH, where it would hide the project's Python.
  entry: >-
    sh -c 'own=$VIRTUAL_ENV; unset VIRTUAL_ENV; PATH=${PATH#"$own/bin:"}; exec "$own/bin/donegate" check "$@"' donegate
  args: [--base, HEAD]
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
