name: skill-eval
description: Measures the skills that a change reaches against their base version, and fails on a regression or a broken safety rule.
branding:
  icon: check-square
  color: green

inputs:
  anthropic-api-key:
    description: The API key. For another provider, leave it out and give this step Claude Code's variables under `env`.
    default: ""
  base:
    description: The ref to compare with. By default it is the base of the pull request, or the commit before the push.
    default: ""
  max-cost-usd:
    description: The cap on all skills together.
    default: "10"
  args:
    description: More words for `skill-eval run`, quoted as in a shell, such as `--allow-tools Bash --trust`.
    default: ""
  evidence:
    description: Files from `skill-eval export` to import first, one path or glob to a line. Their trials are trusted.
    default: ""
  reuse:
    description: With `false`, every trial is run afresh.
    default: "true"
  libreoffice:
    description: With `true`, LibreOffice is installed, so that the judge sees the pages of Office files.
    default: "false"
  codex:
    description: With `true`, Codex is installed, for `--agent codex` or `--against agent:codex` in `args`. It needs a Linux runner.
    default: "false"
  python-version:
    description: The Python that runs skill-eval. The job's own Python stays as it is.
    default: "3.12"
  working-directory:
    description: The folder of the checkout.
    default: "."
  name:
    description: The name of the artifact and of the cache. Each job of a workflow needs its own.
    default: skill-eval
  github-token:
    description: Fetches the history that a shallow checkout lacks.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: skill-eval's exit code, which is 0 for PASS or WARN, 1 for FAIL, 2 for bad input and 3 for INCOMPLETE.
    value: ${{ steps.measure.outputs.exit-code }}
  measured:
    description: The number of skills that were measured.
    value: ${{ steps.measure.outputs.measured }}
  reports:
    description: The folder that is uploaded.
    value: ${{ steps.measure.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Set up the sandbox
      if: runner.os == 'Linux'
      shell: bash
      env:
        WANTS_LIBREOFFICE: ${{ inputs.libreoffice }}
      run: bash "$GITHUB_ACTION_PATH/action/system.sh"

    - name: Install skill-eval
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.codex == 'true' && '[codex]' || '' }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/skill-eval/venv"
        "$RUNNER_TEMP/skill-eval/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH$EXTRAS"

    # A cache cannot be replaced, so each run saves under a new key and restores the newest.
    - id: restore
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/skill-eval/cache/store
        key: ${{ inputs.name }}-store-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-store-${{ runner.os }}-

    - name: Measure the changed skills
      id: measure
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SKILL_EVAL_CACHE: ${{ runner.temp }}/skill-eval/cache
        INPUT_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_MAX_COST_USD: ${{ inputs.max-cost-usd }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_EVIDENCE: ${{ inputs.evidence }}
        INPUT_REUSE: ${{ inputs.reuse }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
      run: exec "$RUNNER_TEMP/skill-eval/venv/bin/python" "$GITHUB_ACTION_PATH/action/measure.py"

    # Also after a failure or a timeout: the trials were paid for, and a broken safety rule must be remembered.
    - if: always() && steps.measure.outputs.reports != ''
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/skill-eval/cache/store
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - if: always() && steps.measure.outputs.reports != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.measure.outputs.reports }}
        if-no-files-found: ignore
        overwrite: true
