"""Picks the trial that shows something best, and gives each trial its place on report.html."""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import quote

from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.core.results import OVERALL, Change, Technical, TrialAddress, TrialScore, TriggerCase


class _Candidate(NamedTuple):
    case: str
    arm: str
    trial: int
    score: TrialScore

    @property
    def address(self) -> TrialAddress:
        return TrialAddress(case=self.case, arm=self.arm, trial=self.trial)


def case_anchor(case: str) -> str:
    """The id of a case on the page. It is made of names, so that a link still holds after the next run."""
    return _anchor("case", case)


def trial_anchor(case: str, arm: str, trial: int, row: str | None = None) -> str:
    """The id of a trial, counted from 1, or of a row that it failed."""
    return _anchor("trial", case, str(trial), arm, *([row] if row else []))


def anchor_of(address: TrialAddress) -> str:
    return trial_anchor(address.case, address.arm, address.trial, address.row)


def worst_trial(
    technical: Technical, *, row: str | None = None, case: str | None = None, arm: str | None = None
) -> TrialAddress | None:
    """The trial to read first: one that failed the row, or else that broke a safety rule, with the lowest score.

    It is of the arm under test unless another is named. The address has the row only if the trial failed it.
    None means that no scenario has such a trial.
    """
    row = None if row == OVERALL else row
    graded_in = next((each.values for each in technical.rows if each.criterion == row), {})
    safety_rows = {gate.criterion for gate in technical.hard_gates if gate.safety}

    def rank(each: _Candidate) -> tuple[bool, bool, bool, bool, float, int]:
        failed, score = each.score.failed, each.score.score
        is_clean = row not in failed if row else not failed
        is_safe = bool(row) or safety_rows.isdisjoint(failed)
        return (
            is_clean,
            is_safe,
            not graded_in.get(each.case),
            is_clean and each.score.status == "ok",
            100 if score is None else score,
            -len(failed),
        )

    cases = [case] if case else graded_in.keys()
    found = min(_candidates(technical, cases, arm or technical.scope.focus), key=rank, default=None)
    if found is None:
        return None
    return found.address.replace(row=row) if row in found.score.failed else found.address


def lost_trial(technical: Technical) -> TrialAddress | None:
    """The first trial of a scenario, in any arm, that did not end normally."""
    trials = (each for arm in technical.arms for each in _candidates(technical, (), arm.name))
    return next((each.address for each in trials if each.score.status != "ok"), None)


def trigger_trial(technical: Technical, *, should_fire: bool, case: str | None = None) -> TrialAddress | None:
    """The first wrong trial among the prompts that should fire, or among the others. If none was wrong, the first."""
    prompts = [
        each
        for each in technical.triggers.cases
        if (each.kind == "should_fire") == should_fire and case in (None, each.name)
    ]
    trials = [(each, number) for each in prompts for number in range(len(each.trials))]
    if not trials:
        return None
    prompt, number = min(trials, key=lambda item: _is_right(*item))
    return TrialAddress(case=prompt.name, arm=technical.scope.focus, trial=number + 1)


def trial_of_case(technical: Technical, case: str) -> TrialAddress | None:
    """The trial to read first of a scenario or a trigger prompt; None if no such case ran."""
    return (
        worst_trial(technical, case=case)
        or trigger_trial(technical, should_fire=True, case=case)
        or trigger_trial(technical, should_fire=False, case=case)
    )


def trial_of_change(technical: Technical, change: Change) -> TrialAddress | None:
    """The worst trial of the arm that did worse, on a row that changed or was suspected to."""
    arm = change.arm if change.effect == "worse" else change.against
    if change.case is not None and all(case.name != change.case for case in technical.cases):
        return trial_of_case(technical, change.case)
    if (should_fire := is_about_firing(technical, change.criterion)) is not None:
        return trigger_trial(technical, should_fire=should_fire)
    return worst_trial(technical, row=change.criterion, case=change.case, arm=arm)


def is_about_firing(technical: Technical, row: str) -> bool | None:
    """True for the row on prompts that should fire, False for that on the others, and None for a scenario's row."""
    wanted = next((each.wanted for each in technical.rows if each.criterion == row), None)
    for name, check in TRIGGER_ROWS.items():
        if row == name or wanted == check.wanted():
            return check.measure == "recall"
    return None


def _is_right(prompt: TriggerCase, number: int) -> bool:
    return prompt.trials[number].outcome == ("fired" if prompt.kind == "should_fire" else "quiet")


def _candidates(technical: Technical, only: Collection[str], arm: str) -> Iterator[_Candidate]:
    """An arm's trials of these scenarios, or of all if none is named. The confirming ones come last."""
    scenarios = {case.name: case for case in technical.cases if not only or case.name in only}
    for case in scenarios.values():
        for number, score in enumerate(case.arms.get(arm, []), start=1):
            yield _Candidate(case.name, arm, number, score)
    for trial in technical.confirming_trials:
        if trial.arm == arm and trial.case in scenarios:
            yield _Candidate(trial.case, arm, trial.repeat + 1, trial)


def _anchor(*parts: str) -> str:
    return "/".join(quote(part, safe="", errors="replace") for part in parts)
