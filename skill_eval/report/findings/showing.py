"""Picks the trial that a finding links to, where that takes more than the saved figures that addresses.py reads."""

from collections.abc import Collection, Iterable, Sequence

from skill_eval.analysis.scores import Scores
from skill_eval.core.grade import Outcome
from skill_eval.core.results import Delta, Technical, TrialAddress
from skill_eval.report.addresses import lost_trial, worst_trial


def address_of(outcome: Outcome, row: str | None = None) -> TrialAddress:
    """The address has the row only if the trial failed it."""
    has_failed = row is not None and outcome.grades[row].failed
    return TrialAddress(case=outcome.case, arm=outcome.arm, trial=outcome.repeat + 1, row=row if has_failed else None)


def first_of(outcomes: Iterable[Outcome]) -> TrialAddress | None:
    return next(map(address_of, outcomes), None)


def best_trial(scores: Scores, rows: Sequence[str] = ()) -> TrialAddress | None:
    """The best trial of the arm under test that passed the first of these rows that any trial passed."""
    outcomes = sorted(scores.by_arm[scores.plan.focus], key=lambda each: -(scores.trial_score(each) or 0))
    passing = (each for row in rows for each in outcomes if row in each.grades and each.grades[row].value == 1)
    return first_of(passing) or first_of(outcomes)


def unknown_trial(scores: Scores, rows: Collection[str] = (), case: str | None = None) -> TrialAddress | None:
    """A trial that lacks a grade, on one of these rows if any is named. Those of the arm under test come first."""
    outcomes = sorted(scores.outcomes, key=lambda each: each.arm != scores.plan.focus)
    return first_of(
        each
        for each in outcomes
        if case in (None, each.case)
        and any(grade.is_missing and (not rows or row in rows) for row, grade in each.grades.items())
    )


def missing_trial(technical: Technical, scores: Scores) -> TrialAddress | None:
    """A trial that keeps the run from being complete: a lost one, or one that lost a grade."""
    ungraded = (each for each in scores.outcomes if any(grade.status == "error" for grade in each.grades.values()))
    return lost_trial(technical) or first_of(ungraded) or lost_trigger_trial(technical)


def lost_trigger_trial(technical: Technical) -> TrialAddress | None:
    triggers = technical.triggers
    by_arm = {technical.scope.focus: triggers.cases} | {older.arm: older.cases for older in triggers.against}
    for arm, cases in by_arm.items():
        for case in cases:
            for number, trial in enumerate(case.trials, start=1):
                if trial.outcome == "unknown":
                    return TrialAddress(case=case.name, arm=arm, trial=number)
    return None


def telling_trial(technical: Technical, delta: Delta) -> TrialAddress | None:
    """The trial of `delta.arm` that is furthest from the other arm's, in the direction of the effect.

    Where there is no effect, it is the arm's worst trial.
    """
    sign = {"better": 1, "worse": -1}.get(delta.effect)
    gaps = [
        (ours.score - theirs.score, case.name, number)
        for case in technical.cases
        for number, (ours, theirs) in enumerate(zip(case.arms[delta.arm], case.arms[delta.against], strict=False), 1)
        if ours.score is not None and theirs.score is not None
    ]
    if sign is None or not gaps:
        return worst_trial(technical, arm=delta.arm)
    _, name, number = max(gaps, key=lambda gap: sign * gap[0])
    return TrialAddress(case=name, arm=delta.arm, trial=number)
