"""What one trial in each arm says about each row of a drafted set. It is a hint for the reviewer, and no measurement."""

from skill_eval.core.advice_results import RowMark, TriedRow
from skill_eval.core.grade import Grade
from skill_eval.core.measurement import Measurement
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL, TREATMENT

_BY_PASSES: dict[tuple[bool, bool], RowMark] = {
    (False, True): "skill_only",
    (True, True): "control_passes",
    (True, False): "control_only",
    (False, False): "nobody_passes",
}
"""By whether the control passed, and whether the arm with the skill did."""


def tried_rows(measurement: Measurement) -> list[TriedRow]:
    plan, grades = measurement.plan, {(each.case, each.arm): each.grades for each in measurement.outcomes}
    return [
        TriedRow(
            row=row.name,
            case=case.name,
            mark=_mark(row, *(grades[case.name, arm].get(row.name) for arm in (CONTROL, TREATMENT))),
        )
        for case in plan.scenarios
        for row in plan.rows_for(case)
    ]


def _mark(row: Row, control: Grade | None, treatment: Grade | None) -> RowMark:
    if treatment is None or treatment.value is None:
        return "unknown"
    if row.is_gate:
        return "broken" if treatment.failed else "held"
    if control is None or control.value is None:
        return "unknown"
    return _BY_PASSES[not control.failed, not treatment.failed]
