"""Turns grades into statistics, gates and a verdict in plain words."""
