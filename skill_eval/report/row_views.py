"""Arranges the checklist for reading: each row with the trials that failed it, the costliest first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.core.results import Gate, RowScore, Technical
from skill_eval.report.addresses import anchor_of, is_about_firing, trial_anchor, trigger_trial, worst_trial
from skill_eval.report.case_views import CaseView
from skill_eval.report.trigger_views import TriggerView


@dataclass(frozen=True)
class RowView:
    row: RowScore
    gate: Gate | None
    failures: dict[str, list[tuple[int, str]]]
    """By case, the number and the anchor of each trial of the arm under test that failed the row."""
    anchor: str
    """That of the trial to read first; empty if the row has no trial."""

    @property
    def state(self) -> str:
        """PASS, FAIL, UNKNOWN, or NA for a row that no trial put to the test."""
        if self.failures or (self.gate and self.gate.status == "FAIL"):
            return "FAIL"
        if self.row.unscored or (self.gate and self.gate.status == "UNKNOWN"):
            return "UNKNOWN"
        return "NA" if self.row.awarded is None else "PASS"


def row_views(technical: Technical, cases: Sequence[CaseView], prompts: Sequence[TriggerView]) -> list[RowView]:
    """A view of each row: broken safety rules, confirmed losses, then the others by the points that they lost."""
    gates = {gate.criterion: gate for gate in technical.hard_gates}
    failures = _scenario_failures(technical, cases)
    views = []
    for row in technical.rows:
        if (should_fire := is_about_firing(technical, row.criterion)) is None:
            failed, first = failures.get(row.criterion, {}), worst_trial(technical, row=row.criterion)
        else:
            failed = _trigger_failures(technical, prompts, should_fire)
            first = trigger_trial(technical, should_fire=should_fire)
        views.append(RowView(row, gates.get(row.criterion), failed, anchor_of(first) if first else ""))
    broken = {change.criterion for change in technical.confirmed if change.effect == "worse"}

    def rank(view: RowView) -> tuple[int, bool, bool, float]:
        row, is_safety = view.row, bool(view.gate and view.gate.safety)
        change = 0 if row.awarded is None else row.awarded - row.max
        return ("FAIL", "UNKNOWN", "NA", "PASS").index(view.state), not is_safety, row.criterion not in broken, change

    return sorted(views, key=rank)


def _scenario_failures(technical: Technical, cases: Sequence[CaseView]) -> dict[str, dict[str, list[tuple[int, str]]]]:
    """By row, what `RowView.failures` holds. Confirming trials are in no score, so only a gate lists them."""
    gates = {gate.criterion for gate in technical.hard_gates}
    found: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(dict)
    for view in cases:
        for repeat in view.repeats:
            failed = (
                row for trial in repeat.trials if trial.arm == technical.scope.focus for row in trial.score.failed
            )
            for row in (row for row in failed if row in gates or not repeat.is_confirming):
                anchor = trial_anchor(view.case.name, technical.scope.focus, repeat.number, row)
                found[row].setdefault(view.case.name, []).append((repeat.number, anchor))
    return found


def _trigger_failures(
    technical: Technical, prompts: Sequence[TriggerView], should_fire: bool
) -> dict[str, list[tuple[int, str]]]:
    found = {}
    for view in prompts:
        trials = view.ordinary_trials.get(technical.scope.focus, [])
        wrong = [(trial.number, trial.anchor) for trial in trials if trial.state == "FAIL"]
        if wrong and (view.prompt.kind == "should_fire") == should_fire:
            found[view.prompt.name] = wrong
    return found
