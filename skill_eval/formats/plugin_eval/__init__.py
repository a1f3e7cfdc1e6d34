"""The suites of `claude plugin eval`."""
