"""Turns one of the user's Claude Code sessions into a scenario."""
