"""Claude Code, driven through the Agent SDK."""
