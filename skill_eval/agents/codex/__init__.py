"""Codex, through its Python SDK."""
