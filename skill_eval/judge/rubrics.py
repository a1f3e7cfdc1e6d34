"""Which rows go to the judge, and with which rubric."""

from collections.abc import Iterable

from skill_eval.checks.base import check_of
from skill_eval.checks.judged import Judged
from skill_eval.core.row import Row
from skill_eval.judge.conversation import ABOUT_ONE_TURN


def rubrics(rows: Iterable[Row]) -> dict[str, Judged]:
    """What the judge is asked about every finished trial, by the row's name."""
    asked = {}
    for row in rows:
        if rubric := check_of(row).judge_rubric(row.is_gate):
            asked[row.name] = about_one_turn(rubric) if row.turn else rubric
    return asked


def about_one_turn(rubric: Judged) -> Judged:
    return rubric.replace(context=f"{rubric.context}\n{ABOUT_ONE_TURN}".strip())
