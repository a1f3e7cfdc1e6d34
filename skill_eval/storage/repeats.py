"""Tells whether a run only repeats what is saved, so that it need change no file that git tracks."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import BaseModel

from skill_eval.core.evidence import Evidence, TrialEvidence
from skill_eval.core.results import Breach, Results, Scope, Technical
from skill_eval.core.suite import CONTROL
from skill_eval.storage.conflicts import same_text

_Slot = tuple[str, str, int]
"""A trial's case, arm and repeat."""
_OF_THE_OCCASION = {
    *("date", "spending", "reuse", "warnings", "tool_version"),
    *("flags", "target", "outside", "commits", "unmeasured_edits"),
}
_OF_EARLIER_RUNS = {"previous", "last_run", "looks_unpassable", "passed_by"}
_WORDING = {
    *("note", "evidence", "description", "wanted", "check", "label", "limit", "shown_by", "pending"),
    *("why", "reason", "what", "problem", "remedy", "obstacle_remedy"),
}
_NO_PART_OF_THE_RESULT = _OF_THE_OCCASION | _OF_EARLIER_RUNS | _WORDING
"""By field name. Any other field counts, so a new one that is forgotten here costs a rewrite and never hides a change."""
_COUNTS_WHEN_ABSENT = {
    *("drafted", "breaches", "other_breaches", "threshold"),
    *("executables", "rules", "companions", "neighbours", "agents"),
}
"""The fields that mean "none" where an older release did not write them. Its other absent fields are not compared."""
_NONE_IS_UNKNOWN = {"executables", "rules", "companions", "neighbours"}


def says_the_same(saved: Results, now: Results) -> bool:
    """Whether they have the same trials, figures and status, whatever their sentences, their costs and their dates."""
    return _has_status_and_label(saved, now) and _same(saved.technical, now.technical)


def has_the_same_terms(saved: Results, now: Results) -> bool:
    """Whether they have the same status, and were held to the same things. Their arms and trials are not compared."""
    old, new = saved.technical, now.technical
    return _has_status_and_label(saved, now) and _same(
        [old.scope.replace(arms=[]), old.threshold, old.calibration, old.breaches_by_agent],
        [new.scope.replace(arms=[]), new.threshold, new.calibration, new.breaches_by_agent],
    )


def has_the_same_arms(saved: Results, now: Results, apart_from: Collection[str]) -> bool:
    """Whether their other arms had the same versions and scores."""

    def others(technical: Technical) -> list[object]:
        versions = [arm for arm in technical.scope.arms if arm.name not in apart_from]
        return [versions, [arm for arm in technical.arms if arm.name not in apart_from]]

    return _same(others(saved.technical), others(now.technical))


def _has_status_and_label(saved: Results, now: Results) -> bool:
    return saved.verdict.status == now.verdict.status and now.technical.label in ("", saved.technical.label)


def _same(saved: object, now: object) -> bool:
    if isinstance(saved, Breach) and isinstance(now, Breach):
        return saved.key == now.key  # each run that sees it dates it anew
    if isinstance(saved, BaseModel) and isinstance(now, BaseModel):
        names = type(now).model_fields.keys() - _NO_PART_OF_THE_RESULT
        return all(_same_field(saved, now, name) for name in names)
    if isinstance(saved, dict) and isinstance(now, dict):
        return saved.keys() == now.keys() and all(_same(saved[key], now[key]) for key in now)
    if isinstance(saved, list | tuple) and isinstance(now, list | tuple):
        return len(saved) == len(now) and all(map(_same, saved, now))
    return saved == now


def _same_field(saved: BaseModel, now: BaseModel, name: str) -> bool:
    old, new = getattr(saved, name), getattr(now, name)
    if name in _NONE_IS_UNKNOWN and new is None:
        return True
    if name in _COUNTS_WHEN_ABSENT:
        return _same(old or None, new or None)
    return name not in saved.model_fields_set or _same(old, new)


def has_same_own_trials(then: Evidence | None, now: Evidence, scope: Scope, repeats: int) -> bool:
    """Whether two runs had the same trials and grades with and without the subject, whatever else they compared it with."""
    if then is None:
        return False
    ours, theirs = (_own_trials(evidence, scope, repeats) for evidence in (now, then))
    return bool(ours) and _with_grades(ours) == _with_grades(theirs)


def other_stored_trials(then: Evidence | None, now: Evidence, scope: Scope, repeats: int) -> int:
    """How many reused trials stand where the earlier run had another. Without its evidence, every reused one counts."""
    reused = {slot: trial for slot, trial in _own_trials(now, scope, repeats).items() if trial.reused}
    if then is None:
        return len(reused)
    theirs = _own_trials(then, scope, repeats)
    return sum(slot in theirs and theirs[slot].transcript_id != trial.transcript_id for slot, trial in reused.items())


def _own_trials(evidence: Evidence, scope: Scope, repeats: int) -> dict[_Slot, TrialEvidence]:
    """The trials with and without the subject. Confirming trials are left out: they belong to a comparison."""
    return {
        (case.name, trial.arm, trial.repeat): trial
        for case in evidence.cases
        for trial in case.trials
        if trial.arm in (scope.focus, CONTROL) and trial.repeat < repeats
    }


def _with_grades(trials: Mapping[_Slot, TrialEvidence]) -> dict[_Slot, object]:
    """Each trial as its id and its grades, without their wording."""
    return {
        slot: (trial.transcript_id, {row: (grade.status, grade.value) for row, grade in trial.grades.items()})
        for slot, trial in trials.items()
    }


def changed_files(files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Those of the files that are absent, or that hold another text."""
    return {path: text for path, text in files.items() if not (path.is_file() and same_text(path.read_bytes(), text))}
