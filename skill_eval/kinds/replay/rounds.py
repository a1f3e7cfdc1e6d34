"""A replay's further round: more trials for the fixtures whose verdicts have split before."""

from collections.abc import Sequence

from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan

FLAKY_EXTRA_TRIALS = 2


def more_repeats(plan: Plan, outcomes: Sequence[Outcome]) -> dict[str, int]:
    wanted = plan.settings.limits.trials + FLAKY_EXTRA_TRIALS
    return {case.name: wanted - plan.repeats[case.name] for case in plan.cases if case.flaky}
