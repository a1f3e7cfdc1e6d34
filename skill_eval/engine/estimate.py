"""A rough price for a round of trials."""

from collections import defaultdict

from skill_eval.agents.protocol import Agent
from skill_eval.agents.team import judge_of, member_of
from skill_eval.core.case import Case
from skill_eval.core.plan import Plan, Round
from skill_eval.core.turns import most_turns
from skill_eval.judge.rubrics import rubrics

JUDGE = "judge"


def estimate(plan: Plan, planned: Round, agent: Agent) -> dict[str, float]:
    """Dollars by arm, and for the judge. Work whose prices are not known has no entry."""
    runner = member_of(agent, plan.agent.name)
    has_judge_price = plan.judge is not None and not plan.judge.has_unknown_prices
    costs: dict[str, float] = defaultdict(float)
    for group in planned.all_groups:
        for arm, trial in () if plan.agent.has_unknown_prices else group.trials.items():
            costs[arm] += 0 if _is_free(plan, group.case, arm) else runner.estimate_trial_usd(trial)
        if has_judge_price and (requests := _judge_requests(plan, group.case)):
            costs[JUDGE] += len(group.trials) * requests * judge_of(agent).estimate_judging_usd()
    return dict(costs)


def _is_free(plan: Plan, case: Case, arm: str) -> bool:
    """A trigger prompt's trial makes no request if the model is not offered the skill."""
    subject = plan.subject_of(arm)
    return not case.is_scenario and bool(subject and subject.no_trigger)


def _judge_requests(plan: Plan, case: Case) -> int:
    """How often the judge is asked about one trial: about the whole of it, and about each turn that a row covers."""
    rows = plan.rows_for(case)
    judged = [row for row in rows if rubrics([row])]
    return sum(any(row.covers(turn) for row in judged) for turn in (None, *range(1, most_turns(case) + 1)))
