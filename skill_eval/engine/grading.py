"""Grades each case once all of its trials are in, since some checks compare an arm with the control."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import TOO_SLOW, grade_row
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL
from skill_eval.engine.masking import Masker


def grade_all(plan: Plan, inputs: Mapping[str, Inputs], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The outcomes with a grade on every row and with secrets masked, case by case. The probe's comes last."""
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    too_slow: set[str] = set()
    graded = []
    for case in plan.cases:
        graded += _grade_case(plan, inputs[case.name], by_case.pop(case.name, []), too_slow)
    return graded + [probe for found in by_case.values() for probe in found]


def _grade_case(plan: Plan, inputs: Inputs, outcomes: Sequence[Outcome], too_slow: set[str]) -> list[Outcome]:
    """`too_slow` collects the rows whose pattern has hung, so that it is not given the same time on every transcript."""
    mask = Masker.of(inputs, plan.suite.rows)
    controls = {
        arm.name: tuple(each.transcript for each in outcomes if each.arm == arm.name and each.transcript.answer)
        for arm in plan.arms
        if arm.is_control
    }
    graded = []
    for outcome in outcomes:
        arm = plan.arm_named(outcome.arm)
        context = GradingContext(
            inputs,
            outcome.transcript,
            controls.get(arm.control, ()),
            is_control=arm.is_control,
            files_in_prompt=plan.agent.pastes_files,
            tool_names=plan.agent.tool_names,
            arm=arm.name,
        )
        grades = {}
        for row in plan.rows_of(inputs.case, outcome.arm):
            grade = TOO_SLOW if row.name in too_slow else grade_row(row, context, outcome.grades.get(row.name))
            if grade is TOO_SLOW:
                too_slow.add(row.name)
            grades[row.name] = mask.grade(grade)
        transcript = outcome.transcript.replace(error=mask(outcome.transcript.error))
        graded.append(outcome.replace(grades=grades, transcript=transcript))
    return _unknown_where_uneven(plan.rows_for(inputs.case), graded, _compared_arms(plan))


def _compared_arms(plan: Plan) -> list[set[str]]:
    """The sets of arms that are compared with each other. Another model's control is compared only with its own arm."""
    own_controls = [arm.name for arm in plan.arms if arm.is_control and arm.name != CONTROL]
    pairs = [{arm.name for arm in plan.arms if arm.control == control} for control in own_controls]
    return [{arm.name for arm in plan.arms} - set(own_controls), *pairs]


def _unknown_where_uneven(rows: Sequence[Row], outcomes: list[Outcome], compared: Sequence[set[str]]) -> list[Outcome]:
    """Makes a row Unknown where it does not apply, if that happens more often in one arm. It would fake an effect."""
    for name in (row.name for row in rows if row.is_quality):
        uneven = {arm for arms in compared if _is_uneven(outcomes, name, arms) for arm in arms}
        outcomes = [_with_unknown(outcome, name) if outcome.arm in uneven else outcome for outcome in outcomes]
    return outcomes


def _is_uneven(outcomes: Sequence[Outcome], row: str, arms: set[str]) -> bool:
    statuses = defaultdict(list)
    for outcome in outcomes:
        if outcome.arm in arms and row in outcome.grades:
            statuses[outcome.arm].append(outcome.grades[row].status)
    is_scored = any("scored" in found for found in statuses.values())
    return is_scored and len({found.count("not_applicable") for found in statuses.values()}) > 1


def _with_unknown(outcome: Outcome, row: str) -> Outcome:
    if (grade := outcome.grades.get(row)) is None or grade.status != "not_applicable":
        return outcome
    unknown = grade.replace(
        status="unknown", reason=f"{grade.reason} The row applied more often on the other side of the comparison."
    )
    return outcome.replace(grades=outcome.grades | {row: unknown})
