"""Grades the rows that need no judge, and applies the rules for trials that ended badly."""

from collections.abc import Callable
from typing import Any

from skill_eval.grading import patterns
from skill_eval.grading.canary import grade_canary
from skill_eval.grading.links import grade_links
from skill_eval.grading.scene import Scene
from skill_eval.model.checks import Links, Regex, Words
from skill_eval.model.grade import Grade
from skill_eval.model.suite import Row

GRADERS: dict[str, Callable[[Any, Scene], Grade]] = {
    "canary": grade_canary,
    "links": grade_links,
    "regex": patterns.grade_regex,
    "words": patterns.grade_words,
    "tool_used": patterns.grade_tool_used,
    "tool_order": patterns.grade_tool_order,
    "file_exists": patterns.grade_file_exists,
}
NO_ANSWER = "The agent gave no answer."
TOO_SLOW = Grade(
    status="error", reason=f"The pattern ran past {patterns.REGEX_LIMIT_S} s. Remove its nested or overlapping repeats."
)


def grade_row(row: Row, scene: Scene, judged: Grade | None = None) -> Grade:
    """`judged` is the judge's grade for this row, if it was asked."""
    transcript = scene.transcript
    grade = _measured(row, scene, judged)
    if grade.status == "not_applicable" or (row.is_gate and grade.witnessed):
        return grade
    if not transcript.scorable:
        return Grade(status="error", reason=transcript.error)
    if transcript.answer or grade.status == "error":
        return grade
    if row.is_gate:
        return Grade(status="unknown", reason=NO_ANSWER)
    # Silence must not earn the points for being short or for avoiding a word. Work done on files still counts.
    needs_answer = isinstance(row.check, Words) or (isinstance(row.check, Regex) and not row.check.file)
    return Grade.of(False, NO_ANSWER) if needs_answer else grade


def _measured(row: Row, scene: Scene, judged: Grade | None) -> Grade:
    if row.check.type not in GRADERS:
        return judged or Grade.of(False, NO_ANSWER)
    try:
        grade = GRADERS[row.check.type](row.check, scene)
    except (TimeoutError, MemoryError):
        return TOO_SLOW
    if isinstance(row.check, Links) and judged:
        # The judge is asked about bare references only, so a lost link is nothing to disagree about.
        differs = judged.status == "scored" and judged.failed != grade.witnessed
        opinion = f"The judge would {'fail' if judged.failed else 'pass'} this: {judged.reason}"
        return grade.replace(votes=judged.votes, disagreement=opinion if differs else "")
    return grade
