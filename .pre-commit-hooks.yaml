- id: skill-eval
  name: skill-eval
  description: Each staged skill has fresh eval results that are not FAIL.
  entry: skill-eval precommit
  language: python
  stages: [pre-commit]
  # Deleting a supporting file changes a skill too, and no file name is passed for that.
  always_run: true
  types: []
  require_serial: true
