"""Finds what the harness, and not the skill, puts in the way of trials, and says how to supply it."""
