"""Finds the secrets that a case plants, and traces of them in other text."""
