"""Puts figures into words, and renders and saves every output. It knows no kind of eval by name."""
