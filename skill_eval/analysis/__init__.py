"""Turns grades into statistics and decisions. It yields numbers and enums, and no sentences."""
