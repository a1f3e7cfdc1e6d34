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
    outcomes, scenarios = measurement.all_outcomes, {case.name for case in measurement.plan.scenarios}
    judge = total_usage(outcome.judge_usage for outcome in outcomes)
    return Spending(
        priced=measurement.plan.agent.is_priced,
        spent_usd=round(measurement.spent_usd, 6),
        worth_usd=round(judge.cost_usd + sum(outcome.transcript.usage.cost_usd for outcome in outcomes), 6),
        estimate_usd=measurement.estimate_usd,
        judge=judge,
        triggers=total_usage(outcome.transcript.usage for outcome in outcomes if outcome.case not in scenarios),
        wall_s=round(measurement.wall_s, 1),
    )


def reuse_of(measurement: Measurement) -> Reuse:
    times = [outcome.transcript.finished_at for outcome in measurement.all_outcomes if outcome.reused]
    return Reuse(
        trials=len(times),
        grades=sum(outcome.reused_grades for outcome in measurement.all_outcomes),
        oldest_s=round(time.time() - min(times)) if times else None,
    )
