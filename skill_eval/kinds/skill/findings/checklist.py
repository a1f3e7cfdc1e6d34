"""The findings on the checklist score, and on rows that nothing passes."""

from collections.abc import Iterator
from dataclasses import replace

from skill_eval.core.results import Technical
from skill_eval.core.wording import count, listed
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of, undecided_by_unknowns
from skill_eval.report.wording import percent

_QUESTION = "Does it meet its checklist?"
_REWORD = "Reword the row so that the output alone can settle it, or give it a deterministic check."


def checklist_score(technical: Technical) -> str:
    """The checklist score as a percentage, or as a range of them when some grades are Unknown."""
    return " to ".join(map(percent, technical.overall_bounds or [technical.overall_pct]))


def assess_checklist(run: ScoredRun) -> Iterator[Assessment]:
    """The finding on a checklist score that is unknown or too low. A good one gets no finding."""
    technical, floor = run.technical, run.plan.settings.reporting.min_overall_pct
    if not technical.is_complete or run.plan.settings.comparison.noise:
        return
    unknown_rows = _unknown_rows(technical)
    low, high = technical.overall_bounds or (floor, floor)
    if unknown_rows or (technical.overall_pct is None and not technical.triggers.cases):
        names = listed(unknown_rows) or "any row"
        finding = finding_of("UNKNOWN", _QUESTION, f"Not known: no trial could be scored on {names}.", "unknown")
        yield undecided_by_unknowns(finding, f"No trial could be scored on {names}.", _REWORD)
    elif low < floor <= high:
        yield _on_either_side(run, floor)
    elif technical.overall_pct is not None and technical.overall_pct < floor:
        yield _too_low(run, floor)


def assess_rows(run: ScoredRun) -> Iterator[Assessment]:
    """The finding on rows that no arm ever passed, if there are any."""
    rows = [row.name for row in run.scores.rows if run.scores.never_passed(row)]
    if rows and run.technical.is_complete:
        answer = f"No arm ever passed {listed(rows)}. That is probably a fault in the set, not in the {run.noun}."
        advice = "Read a transcript and see whether any answer could pass it."
        yield Assessment(
            finding_of("WARN", "Can every row be passed?", answer, count(len(rows), "row")),
            action=run.action_with_evidence(f"Check the row '{rows[0]}'", advice, run.first_failing_case(rows[0])),
        )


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
    headline = f"{run.name} earns {score} of its checklist, as Unknown grades are counted."
    assessment = undecided_by_unknowns(finding_of("UNKNOWN", _QUESTION, answer, "unknown"), headline, _REWORD)
    return replace(assessment, states_checklist_score=True)


def _too_low(run: ScoredRun, floor: float) -> Assessment:
    technical = run.technical
    losses = sorted(
        (row.awarded - row.max, row.criterion) for row in technical.rows if row.awarded is not None and row.counts
    )
    worst = [name for loss, name in losses if loss < 0][:3]
    # A safety rule has its own action, which is not to tune the text.
    safety = {gate.criterion for gate in technical.hard_gates if gate.safety}
    action = None
    if first := next((name for name in worst if name not in safety), None):
        case = run.first_failing_case(first)
        action = run.action_with_evidence(f"Tune the {run.noun}'s text", f"Start with '{first}'.", case)
    score = checklist_score(technical)
    answer = f"It earns {score} of the points, under the {floor:g}% wanted. Most were lost on {listed(worst)}."
    headline = f"{run.name} earns only {score} of its checklist."
    finding = finding_of("WARN", _QUESTION, answer, score)
    return Assessment(finding, "WARN", headline, action, states_checklist_score=True)
