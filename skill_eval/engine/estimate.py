"""A rough price for a round of trials."""

from collections import defaultdict

from skill_eval.agents.protocol import Agent
from skill_eval.core.plan import Plan, Round
from skill_eval.judge.rubrics import rubrics

JUDGE = "judge"


def estimate(plan: Plan, planned: Round, agent: Agent) -> dict[str, float]:
    """Dollars by arm, and for the judge."""
    costs: dict[str, float] = defaultdict(float)
    for group in planned.all_groups:
        for arm, trial in group.trials.items():
            costs[arm] += agent.estimate_trial_usd(trial)
        if rubrics(plan.suite.rows_for(group.case)):
            costs[JUDGE] += len(group.trials) * agent.estimate_judging_usd()
    return dict(costs)
