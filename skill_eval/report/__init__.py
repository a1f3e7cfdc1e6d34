"""Renders and saves results. Nothing here judges."""
