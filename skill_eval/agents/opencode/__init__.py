"""OpenCode, through the Agent Client Protocol."""
