"""The points that each row is awarded, and the checklist score that they add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from skill_eval.analysis.intervals import ScoresByCase
from skill_eval.analysis.scores import Scores, mean_of
from skill_eval.core.results import Bounds
from skill_eval.core.row import Row


@dataclass(frozen=True)
class RowFigures:
    """What the arm under test earns on one row."""

    row: Row
    awarded: float | None
    """Points out of the row's maximum; None if nothing was scored."""
    trial_awards: list[float | None]
    """The points in each repeat."""
    values: dict[str, list[float]]
    """The scored values, from 0 to 1, by case."""
    counts: bool
    """Whether the row is part of the checklist score."""


@dataclass(frozen=True)
class ScenarioRowFigures(RowFigures):
    """The figures of a row that is scored on the scenarios, and so in every arm."""

    awarded_by_arm: dict[str, float | None]
    unscored_by_arm: dict[str, int]
    """The number of Unknown and lost grades, for each arm that has any."""
    never_passed: bool
    disagreements: int
    """The number of trials in which the judge disagreed with the parser."""


def scenario_row_figures(row: Row, scores: Scores) -> ScenarioRowFigures:
    plan = scores.plan
    awarded = {arm: mean_of(scores.by_case(arm, row), row.max_score) for arm in scores.by_arm}
    grades = {arm: [grade for _, grade in scores.grades(arm, row)] for arm in scores.by_arm}
    unscored = {arm: sum(grade.is_missing for grade in found) for arm, found in grades.items()}
    return ScenarioRowFigures(
        row=row,
        awarded=awarded[plan.focus],
        trial_awards=[mean_of(scores.by_case(plan.focus, row, repeat), row.max_score) for repeat in range(plan.trials)],
        values=scores.by_case(plan.focus, row),
        counts=row.name not in plan.unscored_rows,
        awarded_by_arm=awarded,
        unscored_by_arm={arm: number for arm, number in unscored.items() if number},
        never_passed=scores.never_passed(row),
        disagreements=sum(1 for found in grades.values() for grade in found if grade.disagreement),
    )


def overall_pct(rows: Sequence[RowFigures]) -> float | None:
    """The checklist score: the points awarded, in percent of those that the scored rows offer."""
    scored = [each for each in rows if each.awarded is not None and each.counts]
    possible = sum(each.row.max_score for each in scored)
    return round(100 * sum(each.awarded or 0 for each in scored) / possible, 1) if possible else None


def overall_bounds(rows: Sequence[RowFigures], bounds: Mapping[str, Bounds]) -> tuple[float, float] | None:
    """The checklist score with Unknown grades counted as failed and as passed; None if that makes no difference.

    `bounds` has the rows with Unknown grades, by name.
    """
    low = _overall_pct_with(rows, {name: each.low for name, each in bounds.items()})
    high = _overall_pct_with(rows, {name: each.high for name, each in bounds.items()})
    if low is None or high is None or low == high:
        return None
    return low, high


def _overall_pct_with(rows: Sequence[RowFigures], values: Mapping[str, ScoresByCase]) -> float | None:
    """The checklist score if the rows that `values` names had those values."""
    changed = []
    for each in rows:
        if each.row.name in values:
            each = replace(each, awarded=mean_of(values[each.row.name], each.row.max_score))
        changed.append(each)
    return overall_pct(changed)
