"""The findings on the checklist score, and on rows that nothing passes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skill_eval.checks.triggered import Triggered
from skill_eval.core.results import Action, Technical, TrialAddress
from skill_eval.core.wording import count, listed
from skill_eval.report.addresses import trigger_trial, worst_trial
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.findings.further_runs import run_the_rest
from skill_eval.report.findings.showing import unknown_trial
from skill_eval.report.not_measured import part_left_out
from skill_eval.report.wording import percent

_QUESTION = "Does it meet its checklist?"
_REWORD = "Reword the row so that the output alone can settle it, or give it a deterministic check."


def checklist_score(technical: Technical) -> str:
    """The checklist score as a percentage, or as a range of them when some grades are Unknown."""
    return " to ".join(map(percent, technical.overall_bounds or [technical.overall_pct]))


def checklist_share(run: ScoredRun) -> str:
    """Such as '82% of its checklist'. A filtered run has tried only a part of it."""
    is_whole = len(run.plan.cases) == len(run.plan.suite.cases) or run.plan.partial is None
    is_whole = is_whole and not part_left_out(run.plan)
    return f"{checklist_score(run.technical)} of {'its checklist' if is_whole else 'the points on what ran'}"


def assess_checklist(run: ScoredRun) -> Iterator[Assessment]:
    """The finding on a checklist score that is unknown or too low. A good one gets no finding."""
    technical, floor = run.technical, run.plan.settings.reporting.min_overall_pct
    if not technical.is_complete or run.plan.settings.comparison.noise:
        return
    unknown_rows = _unknown_rows(technical)
    low, high = technical.overall_bounds or (floor, floor)
    if unknown_rows:
        names, shown_by = listed(unknown_rows), unknown_trial(run.scores, unknown_rows)
        answer = f"Not known: no trial could be scored on {names}."
        finding = finding_of("UNKNOWN", _QUESTION, answer, "unknown", shown_by)
        yield undecided_by_unknowns(run, finding, f"No trial could be scored on {names}.", _REWORD)
    elif technical.overall_pct is None and not technical.triggers.cases:
        finding = finding_of("UNKNOWN", _QUESTION, "Not known: no trial could be scored on any row.", "unknown")
        action = run_the_rest(run) if run.plan.leaves_out_scenarios else None
        yield Assessment(finding, "WARN", "No trial could be scored on any row.", action)
    elif low < floor <= high:
        yield _on_either_side(run, floor)
    elif technical.overall_pct is not None and technical.overall_pct < floor:
        yield _too_low(run, floor)


def assess_rows(run: ScoredRun) -> Iterator[Assessment]:
    """The findings on rows that no trial passed: those that may be at fault, and those that are known to be passable."""
    technical = run.technical
    if not technical.is_complete:
        return
    if rows := [row.criterion for row in technical.rows if row.looks_unpassable]:
        answer = f"{_none_passed(run, rows)} That is probably a fault in the set, not in the {run.noun}."
        shown_by = worst_trial(technical, row=rows[0])
        yield Assessment(
            finding_of("WARN", "Can every row be passed?", answer, count(len(rows), "row"), shown_by),
            action=_check(run, rows[0]),
        )
    if hard := [row for row in technical.rows if row.passed_by]:
        first, rows = hard[0], [row.criterion for row in hard]
        answer = f"Yes. {_none_passed(run, rows)} {first.criterion} can be passed, since {first.passed_by} did."
        shown_by = worst_trial(technical, row=first.criterion)
        finding = finding_of("WARN", "Is there a row that it never passes?", answer, count(len(rows), "row"), shown_by)
        yield Assessment(finding, action=_tune(run, first.criterion))


def _none_passed(run: ScoredRun, rows: Sequence[str]) -> str:
    return f"No trial passed {listed(rows)}, with the {run.noun} or without."


def _check(run: ScoredRun, row: str) -> Action:
    advice = "Read a transcript and see whether any answer could pass it."
    return run.action_with_evidence(f"Check the row '{row}'", advice, worst_trial(run.technical, row=row))


def _tune(run: ScoredRun, row: str) -> Action:
    shown_by = worst_trial(run.technical, row=row)
    return run.action_with_evidence(f"Tune the {run.noun}'s text", f"Start with '{row}'.", shown_by)


def _unknown_rows(technical: Technical) -> list[str]:
    """The rows that missing grades left with no score. Gates and a failed calibration have findings of their own."""
    if technical.calibration.status == "failed":
        return []
    gates = {gate.criterion for gate in technical.hard_gates}
    return [
        row.criterion for row in technical.rows if row.awarded is None and row.unscored and row.criterion not in gates
    ]


def _on_either_side(run: ScoredRun, floor: float) -> Assessment:
    score = checklist_score(run.technical)
    answer = f"Not known: it earns {score}, as Unknown grades are counted, and {floor:g}% is wanted."
    headline = f"{run.name} earns {checklist_share(run)}, as Unknown grades are counted."
    finding = finding_of("UNKNOWN", _QUESTION, answer, "unknown", unknown_trial(run.scores))
    assessment = undecided_by_unknowns(run, finding, headline, _REWORD)
    return replace(assessment, states_checklist_score=True)


def _too_low(run: ScoredRun, floor: float) -> Assessment:
    technical = run.technical
    losses = sorted(
        (row.awarded - row.max, row.criterion) for row in technical.rows if row.awarded is not None and row.counts
    )
    lost = [name for loss, name in losses if loss < 0]
    action = _on_lost_rows(run, lost)
    score = checklist_score(technical)
    answer = f"It earns {score} of the points, under the {floor:g}% wanted. It lost most on {listed(lost[:3])}."
    headline = f"{run.name} earns only {checklist_share(run)}."
    finding = finding_of("WARN", _QUESTION, answer, score, _failing_trial(run, lost[0]))
    return Assessment(finding, "WARN", headline, action, states_checklist_score=True)


def _on_lost_rows(run: ScoredRun, lost: Sequence[str]) -> Action | None:
    """Gates, trigger rows and a skill that never loads have advice of their own, which is not to tune the text."""
    if not run.technical.is_sound:
        return None
    suspects = [row.criterion for row in run.technical.rows if row.looks_unpassable]
    tunable = {row.name for row in run.scores.rows if row.is_quality}.difference(suspects)
    if first := next((name for name in lost if name in tunable), None):
        return _tune(run, first)
    return _check(run, suspects[0]) if suspects else None


def _failing_trial(run: ScoredRun, name: str) -> TrialAddress | None:
    check = next(row.check for row in run.plan.suite.rows if row.name == name)
    if isinstance(check, Triggered):
        return trigger_trial(run.technical, should_fire=check.measure == "recall")
    return worst_trial(run.technical, row=name)
