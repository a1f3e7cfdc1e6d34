"""Each scenario's scores and deltas, and whether it reaches the threshold."""

from collections import defaultdict
from statistics import fmean

from skill_eval.analysis.deltas import delta_between
from skill_eval.analysis.scores import Scores
from skill_eval.core.case import Case
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, CaseScore, Threshold, TrialScore


def case_scores(scores: Scores) -> list[CaseScore]:
    focus = scores.plan.focus
    shared = {other: scores.between(focus, other) for other in scores.other_arms}
    values = {other: (each.values(focus), each.values(other)) for other, each in shared.items()}
    trials: dict[tuple[str, str], list[TrialScore]] = defaultdict(list)
    for outcome in scores.outcomes:
        trials[outcome.case, outcome.arm].append(trial_score_of(scores, outcome))
    cases = []
    for case in scores.plan.scenarios:
        deltas = [
            delta_between(focus, other, OVERALL, ours.of_case(case.name), theirs.of_case(case.name))
            for other, (ours, theirs) in values.items()
        ]
        arms = {arm: trials[case.name, arm] for arm in scores.by_arm}
        cases.append(CaseScore(name=case.name, arms=arms, deltas=deltas, delta=deltas[0].delta if deltas else None))
    return cases


def threshold_of(scores: Scores) -> Threshold | None:
    """Which cases reach the plan's threshold; None if it has none.

    A case is undecided while its unknown and lost grades could put it on either side, or if it was not measured in full.
    """
    plan = scores.plan
    if plan.threshold is None or plan.settings.comparison.noise:
        return None
    wanted = plan.threshold - 1e-9
    lowest, highest = scores.by_case(plan.focus, missing_as=0), scores.by_case(plan.focus, missing_as=1)
    met, missed, undecided = 0, list[str](), list[str]()
    in_part = {case.name for case in plan.scenarios if _lacks_a_score(case, plan)}
    undecided += [case.name for case in plan.unmeasured_scenarios]
    for case in lowest:
        if case in in_part:
            undecided.append(case)
        elif fmean(lowest[case]) >= wanted:
            met += 1
        elif fmean(highest[case]) >= wanted:
            undecided.append(case)
        else:
            missed.append(case)
    return Threshold(value=plan.threshold, met=met, missed=missed, undecided=undecided)


def _lacks_a_score(case: Case, plan: Plan) -> bool:
    return any(row.is_quality and plan.why_row_unmeasured(row) for row in plan.suite.rows_for(case))


def trial_score_of(scores: Scores, outcome: Outcome) -> TrialScore:
    score = scores.trial_score(outcome)
    return TrialScore(
        score=None if score is None else round(100 * score, 2),
        status=outcome.transcript.status,
        failed=[name for name, grade in outcome.grades.items() if grade.failed],
    )
