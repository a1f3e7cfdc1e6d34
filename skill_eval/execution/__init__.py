"""Where trials and scripts run: workspaces, the sandbox, the worker process and the cluster."""
