"""skill-eval ablate: which parts of a skill earn their tokens."""
