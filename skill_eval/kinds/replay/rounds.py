"""A replay's further round: more trials for the fixtures whose verdicts have split before."""

from collections.abc import Sequence

from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.kinds.replay.loading import ReplayData

FLAKY_EXTRA_TRIALS = 2


def flaky_fixtures(plan: Plan) -> list[str]:
    """The ids of the plan's fixtures that are on the flaky list."""
    flaky = plan.suite.kind_data_as(ReplayData).flaky
    return [case.name for case in plan.cases if case.name in flaky]


def repeats_for_flaky(plan: Plan, outcomes: Sequence[Outcome]) -> dict[str, int]:
    """The number of trials that each flaky fixture still lacks."""
    wanted = plan.settings.limits.trials + FLAKY_EXTRA_TRIALS
    return {name: wanted - plan.repeats[name] for name in flaky_fixtures(plan)}
