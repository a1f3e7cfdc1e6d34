"""What Claude Code and the confined agents both use in a trial."""
