"""The overclaim check, with the readers of claims and of test runs that it needs."""
