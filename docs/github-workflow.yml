name: skill-eval
on:
  pull_request:
  push:
    branches: [main] # fills the cache that every pull request starts from
permissions:
  contents: read
concurrency:
  group: skill-eval-${{ github.ref }}
jobs:
  eval:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@COMMIT # where your copy of skill-eval is
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          max-cost-usd: 10
