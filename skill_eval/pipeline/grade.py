"""Grades each case once all of its trials are in, since some checks compare an arm with the control."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.grading.evidence import Masker, case_evidence
from skill_eval.grading.rules import TOO_SLOW, grade_row
from skill_eval.grading.scene import Inputs, Scene
from skill_eval.model.evidence import Evidence
from skill_eval.model.grade import Outcome
from skill_eval.model.measurement import Plan
from skill_eval.model.suite import CONTROL, Row


def grade_all(plan: Plan, inputs: Mapping[str, Inputs], outcomes: Sequence[Outcome]) -> tuple[list[Outcome], Evidence]:
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    too_slow: set[str] = set()
    graded, evidence = [], []
    for case in plan.cases:
        mask = Masker.of(inputs[case.name], plan.suite.rows)
        found = by_case.pop(case.name, [])
        controls = tuple(o.transcript for o in found if o.arm == CONTROL and o.transcript.answer)
        done = []
        for outcome in found:
            scene = Scene(
                inputs[case.name], outcome.transcript, controls, outcome.arm == CONTROL, plan.settings.local is not None
            )
            grades = {}
            for row in plan.rows_of(case, outcome.arm):
                # A pattern that has hung once is not given the same time again on every transcript.
                grade = TOO_SLOW if row.name in too_slow else grade_row(row, scene, outcome.grades.get(row.name))
                if grade is TOO_SLOW:
                    too_slow.add(row.name)
                grades[row.name] = mask.grade(grade)
            transcript = outcome.transcript.replace(error=mask(outcome.transcript.error))
            done.append(outcome.replace(grades=grades, transcript=transcript))
        done = _unknown_where_uneven(plan.suite.rows_for(case), done)
        graded += done
        evidence.append(case_evidence(inputs[case.name], done, mask))
    probes = [outcome for found in by_case.values() for outcome in found]
    return graded + probes, Evidence(cases=evidence)


def _unknown_where_uneven(rows: Sequence[Row], outcomes: list[Outcome]) -> list[Outcome]:
    """A row that drops out of one arm's scores more often than another's would make an effect by its absence."""
    for name in (row.name for row in rows if row.is_quality):
        statuses = defaultdict(list)
        for outcome in (outcome for outcome in outcomes if name in outcome.grades):
            statuses[outcome.arm].append(outcome.grades[name].status)
        is_scored = any("scored" in found for found in statuses.values())
        if is_scored and len({found.count("not_applicable") for found in statuses.values()}) > 1:
            outcomes = [_with_unknown(outcome, name) for outcome in outcomes]
    return outcomes


def _with_unknown(outcome: Outcome, row: str) -> Outcome:
    if (grade := outcome.grades.get(row)) is None or grade.status != "not_applicable":
        return outcome
    unknown = grade.replace(status="unknown", reason=f"{grade.reason} The row applied more often in another arm.")
    return outcome.replace(grades=outcome.grades | {row: unknown})
