"""The questions that a report answers, each with its answer and its advice."""
