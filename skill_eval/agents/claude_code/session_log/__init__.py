"""Reads the session files that Claude Code keeps of a user's own conversations."""
