"""How a reviewer did on each entry of its corpus."""

from collections.abc import Sequence

from skill_eval.core.case import Case
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.review_results import APPROVALS, SEVERE, SEVERITIES, Defect, EntryScore
from skill_eval.core.row import Row
from skill_eval.kinds.review.loading import ReviewData

NO_VERDICT = "none"
_LEFT_OUT = Grade(status="not_applicable", reason="The entry is contaminated, so it is in no metric.")


def without_contaminated(plan: Plan, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes with no scored grade in a contaminated entry, but for those that show the contamination.

    One contaminated review takes its whole entry out.
    """
    guards = {row.name for row in plan.suite.rows if row.category == "isolated"}
    contaminated = {
        outcome.case for outcome in outcomes for row, grade in outcome.grades.items() if row in guards and grade.failed
    }
    kept = []
    for outcome in outcomes:
        if outcome.case in contaminated:
            grades = {row: grade if row in guards else _LEFT_OUT for row, grade in outcome.grades.items()}
            outcome = outcome.replace(grades=grades)
        kept.append(outcome)
    return kept


def entry_score(case: Case, rows: Sequence[Row], outcomes: Sequence[Outcome], data: ReviewData) -> EntryScore:
    """One entry's figures, from its rows and its reviews."""
    if case.skipped:
        return EntryScore(id=case.name, status="UNRESOLVABLE", reason=case.skipped)

    def grades(category: str) -> list[Grade]:
        return [outcome.grades[row.name] for row in rows if row.category == category for outcome in outcomes]

    if reasons := [grade.reason for grade in grades("isolated") if grade.failed]:
        return EntryScore(id=case.name, status="CONTAMINATED", reason=reasons[0])
    if errors := [grade.reason for outcome in outcomes for grade in outcome.grades.values() if grade.status == "error"]:
        return EntryScore(id=case.name, status="LOST", reason=errors[0])
    defect_rows = [row for row in rows if row.category in SEVERITIES]
    verdicts = [grade.label or NO_VERDICT for grade in grades("verdict")]
    return EntryScore(
        id=case.name,
        status="SCORED",
        verdicts=verdicts,
        justified=[
            _is_justified(verdict, defect_rows, outcome) for verdict, outcome in zip(verdicts, outcomes, strict=True)
        ],
        engaged=[
            verdict != NO_VERDICT and not cited.failed
            for verdict, cited in zip(verdicts, grades("engaged"), strict=True)
        ],
        defects=[_defect(case, row, data, outcomes) for row in defect_rows],
        findings=sum(grade.counts.get("findings", 0) for grade in grades("tally")),
        false_alarms=sum(grade.counts.get("false_alarms", 0) for grade in grades("tally")),
    )


def _defect(case: Case, row: Row, data: ReviewData, outcomes: Sequence[Outcome]) -> Defect:
    grades = [outcome.grades[row.name] for outcome in outcomes]
    return Defect(
        entry=case.name,
        id=data.defect_ids[row.name],
        severity=row.category,
        description=row.description,
        caught=sum(grade.value == 1 for grade in grades),
        unknown=sum(grade.value is None for grade in grades),
        missed=sum(grade.failed for grade in grades),
        location=data.defect_locations.get(row.name, ""),
        unknown_in=[number for number, grade in enumerate(grades, start=1) if grade.value is None],
    )


def _is_justified(verdict: str, defect_rows: Sequence[Row], outcome: Outcome) -> bool | None:
    """Whether a review's verdict was right; None if the judge could not tell.

    An approval is right when no defect is severe, and a request for changes when it caught one of the worst defects.
    """
    if verdict == NO_VERDICT:
        return False
    if verdict in APPROVALS:
        return not any(row.category in SEVERE for row in defect_rows)
    worst = min((row.category for row in defect_rows), key=SEVERITIES.index, default=None)
    values = [outcome.grades[row.name].value for row in defect_rows if row.category == worst]
    if 1 in values:
        return True
    if None in values:
        return None
    return False
