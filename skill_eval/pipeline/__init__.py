"""The one orchestrator: plan, schedule within a budget, grade, summarise, save."""
