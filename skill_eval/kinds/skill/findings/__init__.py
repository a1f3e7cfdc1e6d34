"""The questions that only a skill eval's report answers."""
