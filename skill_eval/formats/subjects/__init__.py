"""Reads what is under test: a skill, a plugin or an output style."""
