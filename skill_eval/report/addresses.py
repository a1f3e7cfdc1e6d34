"""Picks the trial that shows something best, and gives each trial its place on report.html."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from skill_eval.core.results import OVERALL, Technical, TrialAddress, TrialScore, TriggerCase


@dataclass(frozen=True)
class _Candidate:
    address: TrialAddress
    score: TrialScore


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
    """The trial to read first: one that failed the row, or else the one with the lowest score.

    It is of the arm under test unless another is named. The address has the row only if the trial failed it.
    None means that no scenario has such a trial.
    """
    row = None if row == OVERALL else row
    graded_in = next((each.values for each in technical.rows if each.criterion == row), {})

    def rank(each: _Candidate) -> tuple[bool, bool, bool, float]:
        is_clean = row not in each.score.failed if row else not each.score.failed
        score = each.score.score
        return is_clean, each.address.case not in graded_in, each.score.status == "ok", 100 if score is None else score

    found = min(_candidates(technical, case, arm or technical.scope.focus), key=rank, default=None)
    if found is None:
        return None
    return found.address.replace(row=row) if row in found.score.failed else found.address


def lost_trial(technical: Technical) -> TrialAddress | None:
    """The first trial of a scenario, in any arm, that did not end normally."""
    trials = (each for arm in technical.arms for each in _candidates(technical, None, arm.name))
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


def _is_right(prompt: TriggerCase, number: int) -> bool:
    return prompt.trials[number].outcome == ("fired" if prompt.kind == "should_fire" else "quiet")


def _candidates(technical: Technical, only_case: str | None, arm: str) -> Iterator[_Candidate]:
    scenarios = {case.name: case for case in technical.cases if only_case in (None, case.name)}
    for case in scenarios.values():
        for number, score in enumerate(case.arms.get(arm, []), start=1):
            yield _Candidate(TrialAddress(case=case.name, arm=arm, trial=number), score)
    for trial in technical.confirming_trials:
        if trial.arm == arm and trial.case in scenarios:
            yield _Candidate(TrialAddress(case=trial.case, arm=arm, trial=trial.repeat + 1), trial)


def _anchor(*parts: str) -> str:
    return "/".join(quote(part, safe="", errors="replace") for part in parts)
