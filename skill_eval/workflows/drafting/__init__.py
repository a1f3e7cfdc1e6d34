"""skill-eval init --draft: a model writes a set, which is validated, tried once and marked for review."""
