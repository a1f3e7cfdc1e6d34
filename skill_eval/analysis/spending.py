"""What a run cost, and what it reused."""

import time
from collections.abc import Iterable

from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Reuse, Spending
from skill_eval.core.transcript import Usage


def total_usage(usages: Iterable[Usage]) -> Usage:
    usage = sum(usages, Usage())
    return usage.replace(cost_usd=round(usage.cost_usd, 6), duration_s=round(usage.duration_s, 1))


def spending_of(measurement: Measurement) -> Spending:
    """The totals cover every agent, and `triggers` the run's own."""
    plan, outcomes = measurement.plan, measurement.outcomes_on_each_agent
    scenarios = {case.name for case in plan.scenarios}
    unpriced = [agent for agent in plan.working_agents if agent.has_unknown_prices]
    judge = total_usage(outcome.judge_usage for outcome in outcomes)
    return Spending(
        priced=plan.agent.is_priced and not unpriced,
        spent_usd=round(measurement.spent_usd, 6),
        worth_usd=round(judge.cost_usd + sum(outcome.transcript.usage.cost_usd for outcome in outcomes), 6),
        estimate_usd=None if unpriced else measurement.estimate_usd,
        judge=judge,
        triggers=total_usage(each.transcript.usage for each in measurement.all_outcomes if each.case not in scenarios),
        wall_s=round(measurement.wall_s, 1),
        unknown_prices=[agent.program for agent in unpriced],
        spent_tokens=measurement.spent_tokens if any(agent.reports_tokens for agent in unpriced) else None,
        unknown_tokens=[agent.program for agent in unpriced if not agent.reports_tokens],
    )


def reuse_of(measurement: Measurement) -> Reuse:
    times = [outcome.transcript.finished_at for outcome in measurement.outcomes_on_each_agent if outcome.reused]
    return Reuse(
        trials=len(times),
        grades=sum(outcome.reused_grades for outcome in measurement.outcomes_on_each_agent),
        oldest_s=round(time.time() - min(times)) if times else None,
    )
