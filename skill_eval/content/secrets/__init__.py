"""Finds the secrets that a case plants (markers.py), and traces of them in other text (search.py)."""
