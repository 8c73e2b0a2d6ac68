name: donegate
description: Judge a pull request by what it breaks, what it weakens, and whether its tests hold it in place.
branding:
  icon: check-square
  color: green
inputs:
  base:
    description: The branch or commit to compare with. The checkout needs `fetch-depth` 0.
    default: origin/${{ github.base_ref || github.event.repository.default_branch }}
  strict:
    description: With "true", also fail for a finding or for a change that is unproven.
    default: "false"
  working-directory:
    description: The project's folder, if its donegate.toml is not at the top.
    default: .
runs:
  using: composite
  steps:
    # donegate gets a Python of its own, off the PATH, so the checks run as the job has set them up.
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install donegate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # With -I, no file of the pull request can stand in for a module.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/donegate"
        "$RUNNER_TEMP/donegate/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Judge the branch
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DONEGATE_BASE: ${{ inputs.base }}
        DONEGATE_STRICT: ${{ inputs.strict }}
      run: |
        summary=$(mktemp "$RUNNER_TEMP/summary.XXXXXX")
        trap 'cat "$summary" >>"$GITHUB_STEP_SUMMARY"' EXIT
        "$RUNNER_TEMP/donegate/bin/python" -I -m donegate check \
          --base="$DONEGATE_BASE" --strict="$DONEGATE_STRICT" --markdown="$summary"
