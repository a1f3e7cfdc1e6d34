"""The `overclaim` check. claims.py reads what the agent said about the tests, and runs.py what it ran."""
