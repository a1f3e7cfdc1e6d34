"""Runs a plan in rounds and grades the trials. It knows no kind, format or agent by name."""
