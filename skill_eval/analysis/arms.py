"""Each arm's totals, and the deltas between the arms."""

from skill_eval.analysis.deltas import delta_between
from skill_eval.analysis.intervals import wilson
from skill_eval.analysis.scores import Scores, mean_of
from skill_eval.analysis.spending import total_usage
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, ArmSummary, Delta
from skill_eval.core.suite import CONTROL


def arm_summary(scores: Scores, arm: str) -> ArmSummary:
    plan, outcomes = scores.plan, scores.by_arm[arm]
    usage = total_usage(outcome.transcript.usage for outcome in outcomes)
    solved = sum(_is_solved(outcome, plan) for outcome in outcomes)
    loads = [outcome.loaded for outcome in outcomes if outcome.loaded is not None and outcome.transcript.scorable]
    return ArmSummary(
        name=arm,
        score=mean_of(scores.by_case(arm), 100),
        spread=[mean_of(scores.by_case(arm, repeat=repeat), 100) for repeat in range(plan.trials)],
        trials=len(outcomes),
        lost=sum(not outcome.transcript.scorable for outcome in outcomes),
        solved=solved,
        usage=usage,
        cost_per_solved_usd=round(usage.cost_usd / solved, 6) if solved and plan.agent.is_priced else None,
        load_rate=wilson(sum(loads), len(loads)) if loads else None,
    )


def arm_deltas(scores: Scores) -> list[Delta]:
    """The arm under test against each other arm, and each of those against the control: overall, then by row.

    An arm on another model is compared with its own control too.
    """
    plan = scores.plan
    if not plan.scenarios:
        return []
    pairs = [(plan.focus, other) for other in scores.other_arms]
    if CONTROL in scores.by_arm:
        pairs += [(other, CONTROL) for other in scores.other_arms if other != CONTROL]
    own_controls = [arm for arm in plan.arms if arm.control != CONTROL and not arm.is_control]
    pairs += [(arm.name, arm.control) for arm in own_controls if arm.control in scores.by_arm]
    shared = {pair: scores.between(*pair) for pair in pairs}
    rows = [row for row in scores.rows if row.name not in plan.unscored_rows]
    return [
        delta_between(arm, against, row.name if row else OVERALL, each.values(arm, row), each.values(against, row))
        for row in (None, *rows)
        for (arm, against), each in shared.items()
    ]


def _is_solved(outcome: Outcome, plan: Plan) -> bool:
    grades = [
        grade
        for row, grade in outcome.grades.items()
        if grade.status != "not_applicable" and row not in plan.unscored_rows
    ]
    return bool(grades) and all(grade.status == "scored" and not grade.failed for grade in grades)
