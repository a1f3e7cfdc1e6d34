"""skill-eval's own format: scenarios.md and criteria.json."""
