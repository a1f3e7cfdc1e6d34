"""Sets the arm under test beside each arm whose differences are to be confirmed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from skill_eval.analysis.cases import trial_score_of
from skill_eval.analysis.readings import ArmComparison, Reading, Sides
from skill_eval.analysis.scores import Scores
from skill_eval.analysis.triggers import trigger_value
from skill_eval.checks.judged import is_pairwise
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.core.case import Case
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, ConfirmingTrial, TrialScore

_Read = Callable[[Outcome], Mapping[str, Reading]]
"""Gives a trial's readings, by criterion."""
_Pair = tuple[Outcome, Outcome]
"""The other arm's trial, and that of the arm under test."""
_UNKNOWN = Reading.of(None)


def scenario_comparisons(arms: Sequence[str], scores: Scores, confirming: Scores) -> Iterator[ArmComparison]:
    plan = scores.plan
    for arm in arms if plan.scenarios else ():
        yield _on_scenarios(arm, scores.between(plan.focus, arm), confirming.between(plan.focus, arm))


def _on_scenarios(arm: str, scores: Scores, confirming: Scores) -> ArmComparison:
    plan = scores.plan
    weighted = [row.name for row in scores.rows if scores.counts(row) and scores.grades(plan.focus, row)]
    whole = weighted[0] if len(weighted) == 1 else OVERALL

    read = partial(readings_of, scores, with_overall=whole == OVERALL)
    not_by_case = {OVERALL}
    if plan.arm_named(arm).is_control:
        # The control always ties with itself, so its grades are no sample that an exact test could use.
        not_by_case |= {row.name for row in scores.rows if is_pairwise(row)}
    first = _table(_pairs(plan, arm, scores.outcomes), read)
    fresh, lost = _fresh_table(_pairs(plan, arm, confirming.outcomes), read, first)
    return ArmComparison(arm, first, fresh, whole, frozenset(not_by_case), lost)


def readings_of(scores: Scores, outcome: Outcome, with_overall: bool = True) -> dict[str, Reading]:
    """A scenario's trial on each row that applied to it."""
    grades = {row: grade for row, grade in outcome.grades.items() if grade.status != "not_applicable"}
    readings = {row: Reading.of(None if grade.is_missing else grade.value) for row, grade in grades.items()}
    low, high = scores.trial_score(outcome, missing_as=0), scores.trial_score(outcome, missing_as=1)
    if with_overall and low is not None and high is not None:
        readings[OVERALL] = Reading(scores.trial_score(outcome), low, high)
    return readings


def trigger_comparisons(measurement: Measurement) -> Iterator[ArmComparison]:
    plan = measurement.plan
    prompts = {case.name: case for case in plan.cases if not case.is_scenario}

    def read(outcome: Outcome) -> dict[str, Reading]:
        case = prompts[outcome.case]
        return {trigger_criterion(plan, case): Reading.of(trigger_value(plan, case, outcome))}

    ordinary, confirming = (
        [outcome for outcome in outcomes if outcome.case in prompts]
        for outcomes in (measurement.outcomes, measurement.confirming.outcomes)
    )
    for arm in plan.settled_arms:
        if first := _table(_pairs(plan, arm, ordinary), read):
            fresh, lost = _fresh_table(_pairs(plan, arm, confirming), read, first)
            yield ArmComparison(arm, first, fresh, lost=lost, is_of_triggers=True)


def trigger_criterion(plan: Plan, case: Case) -> str:
    """The name of the row that scores this trigger prompt; its usual name if the set has no such row."""
    measure = "recall" if case.kind == "should_fire" else "precision"
    usual, check = next((name, check) for name, check in TRIGGER_ROWS.items() if check.measure == measure)
    return next((row.name for row in plan.suite.rows if row.check == check), usual)


def confirming_trials(measurement: Measurement, confirming: Scores) -> list[ConfirmingTrial]:
    """The score of each confirming trial that was launched."""
    plan = measurement.plan
    prompts = {case.name: case for case in plan.cases if not case.is_scenario}
    scored = [(each, trial_score_of(confirming, each)) for each in confirming.outcomes]
    for each in (each for each in measurement.confirming.outcomes if each.case in prompts):
        value, criterion = trigger_value(plan, prompts[each.case], each), trigger_criterion(plan, prompts[each.case])
        score = None if value is None else 100 * value
        scored.append(
            (each, TrialScore(score=score, status=each.transcript.status, failed=[criterion] if value == 0 else []))
        )
    return [
        ConfirmingTrial(case=each.case, arm=each.arm, repeat=each.repeat, **score.model_dump())
        for each, score in sorted(scored, key=lambda item: (item[0].case, item[0].repeat))
        if score.status != "not_run"
    ]


def _pairs(plan: Plan, arm: str, outcomes: Sequence[Outcome]) -> list[_Pair]:
    """The repeats in which both arms have a trial, in order."""
    ours = {(each.case, each.repeat): each for each in outcomes if each.arm == plan.focus}
    theirs = (each for each in outcomes if each.arm == arm and (each.case, each.repeat) in ours)
    return [(each, ours[each.case, each.repeat]) for each in sorted(theirs, key=lambda each: each.repeat)]


def _table(pairs: Sequence[_Pair], read: _Read) -> dict[str, Sides]:
    sides: list[dict[str, dict[str, list[Reading]]]] = [defaultdict(lambda: defaultdict(list)) for _ in range(2)]
    for pair in pairs:
        for side, outcome in zip(sides, pair, strict=True):
            for criterion, reading in read(outcome).items():
                side[criterion][outcome.case].append(reading)
    before, after = sides
    return {name: Sides(dict(before[name]), dict(after[name])) for name in after if name in before}


def _fresh_table(
    pairs: Sequence[_Pair], read: _Read, first: Mapping[str, Sides]
) -> tuple[dict[str, Sides], dict[str, str]]:
    """The readings of each case's pairs up to the first lost one, and what went wrong with that."""
    lost: dict[str, str] = {}
    usable = []
    for pair in pairs:
        if (case := pair[0].case) in lost:
            continue
        if why := why_lost(pair[0]) or why_lost(pair[1]):
            lost[case] = why
        else:
            usable.append(pair)

    def read_every_criterion(outcome: Outcome) -> dict[str, Reading]:
        """A row that applied in the ordinary trials and now does not is Unknown, as it could fake a change."""
        return {name: _UNKNOWN for name, sides in first.items() if outcome.case in sides.after} | dict(read(outcome))

    return _table(usable, read_every_criterion), lost


def why_lost(outcome: Outcome) -> str:
    """What went wrong with a trial or with its grading; empty if nothing did."""
    transcript = outcome.transcript
    if not transcript.scorable:
        return transcript.error or transcript.status
    return next((grade.reason or grade.status for grade in outcome.grades.values() if grade.status == "error"), "")
