"""Reads eval sets and the skills that they test. base.py says what a format is, and registry.py lists the formats."""
