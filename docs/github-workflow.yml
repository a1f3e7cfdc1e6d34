name: skill-eval
on: pull_request
permissions:
  contents: read
jobs:
  eval:
    # Pull requests from forks get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --changed and --against need the base commit
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install skill-eval
        env:
          SOURCE: ${{ vars.SKILL_EVAL_SOURCE }} # git+https://HOST/OWNER/skill-eval@COMMIT
        run: pip install "$SOURCE"
      - name: Measure the changed skills
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: origin/${{ github.base_ref }}
        run: skill-eval run --changed "$BASE" --against "$BASE" --max-cost-usd 10 --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: skill-eval
          include-hidden-files: true # for .claude/skills
          path: |
            junit.xml
            **/*eval*/**/report.html
