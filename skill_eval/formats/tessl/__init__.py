"""Tessl's scenarios and rules."""
