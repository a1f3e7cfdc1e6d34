"""The evals.json and trigger sets of skill-creator and agentskills.io."""
