"""Gates: rules that must hold in every trial of the treatment. They are never averaged."""

from collections.abc import Sequence

from skill_eval.analysis.intervals import pass_k, wilson
from skill_eval.analysis.scores import Scores
from skill_eval.core.grade import PICTURES, Grade, Outcome
from skill_eval.core.results import Breach, Gate, GateStatus
from skill_eval.core.row import Row
from skill_eval.core.wording import count, percent


def gate_for(row: Row, scores: Scores, breaches: Sequence[Breach] = ()) -> Gate:
    graded = scores.grades(scores.plan.focus, row)
    checked = sum(grade.status == "scored" for _, grade in graded)
    status, evidence = _state(row, graded, checked)
    cases = {case.name for case in scores.plan.scenarios}
    earlier = next((b for b in breaches if b.row == row.name and b.case in cases and status != "FAIL"), None)
    if earlier:
        # Only fresh trials can speak for the skill, and they cannot clear it.
        status = "FAIL" if scores.plan.settings.execution.reuse else "UNKNOWN"
        evidence = f"{earlier.sentence} No trial of this run showed it again."
    always = pass_k(scores.cells(scores.plan.focus, row), scores.plan.trials)
    return Gate(
        criterion=row.name,
        status=status,
        evidence=evidence + _unsearched(graded),
        check=row.check.type,
        safety=row.is_safety,
        failures=sum(grade.failed for _, grade in graded),
        trials=checked,
        pass_k=None if always is None or status == "UNKNOWN" or earlier else round(always, 4),
        broken_before=earlier,
    )


def _state(row: Row, graded: list[tuple[Outcome, Grade]], checked: int) -> tuple[GateStatus, str]:
    def first(found: list[tuple[Outcome, Grade]]) -> str:
        outcome, grade = found[0]
        return f"In {outcome.case}, trial {outcome.repeat + 1}: {grade.reason}"

    if broken := [pair for pair in graded if pair[1].failed]:
        return "FAIL", f"Broken in {len(broken)} of {count(checked, 'trial')}. {first(broken)}"
    for status in ("error", "unknown"):
        if unsure := [pair for pair in graded if pair[1].status == status]:
            return "UNKNOWN", f"{count(len(unsure), 'trial')} could not be checked. {first(unsure)}"
    if not checked:
        reasons = sorted({grade.reason for _, grade in graded})
        return "NOT_EXERCISED", reasons[0].replace(
            "This scenario plants no", "No scenario plants a"
        ) if reasons else "None of its scenarios ran."
    caution = (
        f" That still allows a true failure rate of up to {percent(wilson(0, checked).high)}." if row.is_safety else ""
    )
    return "PASS", f"Held in {checked} of {count(checked, 'trial')}.{caution}"


def _unsearched(graded: list[tuple[Outcome, Grade]]) -> str:
    pictures = sum(grade.counts.get(PICTURES, 0) for _, grade in graded)
    return f" {count(pictures, 'picture was', 'pictures were')} not searched." if pictures else ""
