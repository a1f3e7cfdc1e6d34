import asyncio

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.core.question import Reply
from skill_eval.judge.material import Material
from skill_eval.judge.votes import JudgeVotes

ROWS = {name: Judged(type="judged", rubric=f"Rubric {name}") for name in "ab"}
SHOWN = Material("shown")


def judged(*answers, shown=SHOWN, rows=ROWS):
    """The grades, and the questions asked. An answer is its verdicts in the order asked, or a whole Reply."""
    left, asked = list(answers), []

    async def ask(question):
        asked.append(question)
        if isinstance(answer := left.pop(0), Reply):
            return answer
        return Reply(value={f"criterion_{n}": {"verdict": word} for n, word in enumerate(answer.split(), start=1)})

    grades = asyncio.run(JudgeVotes(ask, shown).grade(rows))
    assert not left
    return [grade.status if grade.value is None else grade.value for grade in grades.values()], asked


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["pass fail", "PASS fail"], [1, 0]),
        (["pass pass", "pass fail", "fail"], [1, 0]),
        (["pass unknown", "fail unknown", "unknown"], ["unknown", "unknown"]),
        (["maybe maybe", "pass pass", "pass pass"], [1, 1]),
        ([Reply()] * 3 + ["pass pass"], ["error", "error"]),
        (["pass pass", "pass fail", Reply(error="down", outage=True)], [1, "error"]),
    ],
)
def test_majority_of_three(answers, expected):
    assert judged(*answers)[0] == expected


def test_the_third_vote_is_only_on_the_row_that_split():
    *_, third = judged("pass pass", "pass fail", "pass")[1]
    assert "Rubric b" in third.system and "Rubric a" not in third.system


@pytest.mark.parametrize(
    ("answers", "value"),
    [(["first", "second"], 1), (["second", "first"], 0), (["first", "first"], 0.5), (["tie", "unknown"], "unknown")],
)
def test_a_preference_counts_only_if_it_survives_the_swap(answers, value):
    rows = {"a": Judged(type="judged", rubric="Clearer.", task="compare")}
    values, asked = judged(*answers, shown=Material("A B", swapped="B A"), rows=rows)
    assert values == [value] and [question.prompt for question in asked] == ["A B", "B A"]
