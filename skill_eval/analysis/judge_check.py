"""What the judge's grades on known answers show about each row, and what an agent that does nothing scores."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from skill_eval.analysis.rows import overall_bounds, overall_pct, scenario_row_figures
from skill_eval.analysis.scores import Scores
from skill_eval.checks.judged import is_pairwise
from skill_eval.core.grade import Grade
from skill_eval.core.judge_check import CheckedRow, DoNothingScore, GradedAnswer, KnownAnswer, Verdict
from skill_eval.core.row import Row
from skill_eval.judge.known_answers import distinct_examples

MAX_DO_NOTHING_PCT = 25
"""Some rows rightly pass an agent that leaves things alone, but they should not be most of a score."""


def graded_answer(answer: KnownAnswer, grade: Grade) -> GradedAnswer:
    """`grade` must not be an error."""
    return GradedAnswer(**dict(answer), verdict=_verdict(grade), reason=grade.reason, is_judged=bool(grade.votes))


def checked_rows(rows: Sequence[Row], answers: Iterable[GradedAnswer]) -> list[CheckedRow]:
    by_row = defaultdict(list)
    for answer in answers:
        by_row[answer.row].append(answer)
    return [_checked_row(row, by_row[row.name]) for row in rows]


def do_nothing_score(scores: Scores, not_graded: Collection[str]) -> DoNothingScore:
    """The checklist score as a run works it out. `not_graded` has the rows that a run would know more about."""
    arm = scores.plan.focus
    figures = [scenario_row_figures(row, scores) for row in scores.rows]
    counted = [each for each in figures if each.counts]
    bounds = {each.row.name: found for each in counted if (found := scores.values(arm, each.row).bounds)}
    open_rows = [name for name in bounds if name in not_graded]
    return DoNothingScore(
        overall_pct=None if open_rows else overall_pct(figures),
        overall_bounds=overall_bounds(figures, bounds),
        awarded={each.row.name: each.awarded for each in counted if each.awarded},
        unknown_rows=list(bounds),
        rows_not_graded=open_rows,
    )


def is_too_high(score: DoNothingScore) -> bool:
    """Whether doing nothing earns too much, even with every Unknown grade counted as failed."""
    lowest = score.overall_bounds[0] if score.overall_bounds else score.overall_pct
    return (lowest or 0) > MAX_DO_NOTHING_PCT


def _checked_row(row: Row, answers: list[GradedAnswer]) -> CheckedRow:
    checked = CheckedRow(
        name=row.name,
        is_gate=row.is_gate,
        is_pairwise=is_pairwise(row),
        state="right",
        examples_not_tried=len(distinct_examples(row)) - sum(answer.kind == "example" for answer in answers),
        answers=answers,
    )
    if any(answer.is_wrong for answer in answers):
        return checked.replace(state="wrong")
    if not any(answer.is_judged and answer.expected for answer in answers):
        return checked.replace(state="untested")
    return checked


def _verdict(grade: Grade) -> Verdict:
    if grade.value is None:
        return "unknown"
    if grade.tie:
        return "tie"
    return "fail" if grade.failed else "pass"
