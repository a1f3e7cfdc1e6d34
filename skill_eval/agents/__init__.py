"""What runs a trial. Only here are SDKs imported and tool names known."""
