- id: skill-eval
  name: skill-eval
  description: Each skill that the commit reaches has fresh eval results that are not FAIL.
  entry: skill-eval precommit
  language: python
  stages: [pre-commit]
  # There is no `files` filter: CLAUDE.md, a shared file or a set anywhere in the repository may reach a skill.
  # Deleting a supporting file changes a skill too, and no file name is passed for that.
  always_run: true
  types: []
  require_serial: true
