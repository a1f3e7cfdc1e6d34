"""Export and import: a run's evidence and trials on their way to another machine."""
