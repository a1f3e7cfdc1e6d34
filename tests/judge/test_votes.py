import asyncio

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.core.question import Reply
from skill_eval.judge.material import Material
from skill_eval.judge.votes import JudgeVotes

ROWS = {name: Judged(type="judged", rubric=f"Rubric {name}") for name in "ab"}
SHOWN = Material("shown")


def hear(*ballots, shown=SHOWN, rows=ROWS):
    """A ballot is its verdicts in the order asked, or a whole Reply."""
    left, asked = list(ballots), []

    async def ask(question):
        asked.append(question)
        if isinstance(ballot := left.pop(0), Reply):
            return ballot
        return Reply(value={f"criterion_{n}": {"verdict": word} for n, word in enumerate(ballot.split(), start=1)})

    grades = asyncio.run(JudgeVotes(ask, shown).grade(rows))
    assert not left
    return [grade.status if grade.value is None else grade.value for grade in grades.values()], asked


@pytest.mark.parametrize(
    ("ballots", "expected"),
    [
        (["pass fail", "PASS fail"], [1, 0]),
        (["pass pass", "pass fail", "fail"], [1, 0]),
        (["pass unknown", "fail unknown", "unknown"], ["unknown", "unknown"]),
        (["maybe maybe", "pass pass", "pass pass"], [1, 1]),
        ([Reply()] * 3 + ["pass pass"], ["error", "error"]),
        (["pass pass", "pass fail", Reply(error="down", outage=True)], [1, "error"]),
    ],
)
def test_majority_of_three(ballots, expected):
    assert hear(*ballots)[0] == expected


def test_the_third_vote_is_only_on_the_row_that_split():
    *_, third = hear("pass pass", "pass fail", "pass")[1]
    assert "Rubric b" in third.system and "Rubric a" not in third.system


@pytest.mark.parametrize(
    ("ballots", "value"),
    [(["first", "second"], 1), (["second", "first"], 0), (["first", "first"], 0.5), (["tie", "unknown"], "unknown")],
)
def test_a_preference_counts_only_if_it_survives_the_swap(ballots, value):
    rows = {"a": Judged(type="judged", rubric="Clearer.", task="compare")}
    values, asked = hear(*ballots, shown=Material("A B", swapped="B A"), rows=rows)
    assert values == [value] and [question.prompt for question in asked] == ["A B", "B A"]
