"""The judge's vote: twice on every row, and a third time on the rows that split."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from skill_eval.grading.judge_prompt import question, row_ids
from skill_eval.grading.links import second_opinion
from skill_eval.model.checks import Judged, Links, lower
from skill_eval.model.grade import Grade, Vote
from skill_eval.model.suite import Row
from skill_eval.model.trial import Question, Reply, Usage

ATTEMPTS = 3
ROWS_PER_CALL = 12
TOO_LONG = Grade(status="unknown", reason="The output is too long to show the judge whole.")
Ask = Callable[[Question], Awaitable[Reply]]


def rubrics(rows: Iterable[Row]) -> dict[str, Judged]:
    """What the judge is asked about, by row."""
    asked = {}
    for row in rows:
        if isinstance(row.check, Judged):
            asked[row.name] = row.check
        elif isinstance(row.check, Links) and row.check.judge:
            asked[row.name] = second_opinion(row.check)
    return asked


@dataclass
class Hearing:
    """The judging of one outcome."""

    ask: Ask
    shown: str
    once: bool = False
    """For a judge that answers the same question in the same way every time."""
    usage: Usage = field(default_factory=Usage)

    async def grade(self, checks: Mapping[str, Judged]) -> dict[str, Grade]:
        items = list(checks.items())
        batches = [dict(items[start : start + ROWS_PER_CALL]) for start in range(0, len(items), ROWS_PER_CALL)]
        return {row: grade for done in await asyncio.gather(*map(self._batch, batches)) for row, grade in done.items()}

    async def _batch(self, checks: dict[str, Judged]) -> dict[str, Grade]:
        ballots = await asyncio.gather(*(self._ballot(checks) for _ in range(1 if self.once else 2)))
        first, second = ballots[0], ballots[-1]
        if isinstance(first, str) or isinstance(second, str):
            return dict.fromkeys(checks, Grade(status="error", reason=first if isinstance(first, str) else str(second)))
        grades = {row: _majority(*(first[row], second[row])[: len(ballots)]) for row in checks}
        if split := {row: check for row, check in checks.items() if first[row].verdict != second[row].verdict}:
            third = await self._ballot(split)
            for row in split:
                if isinstance(third, str):
                    grades[row] = Grade(status="error", reason=third)
                else:
                    grades[row] = _majority(first[row], second[row], third[row])
        return grades

    async def _ballot(self, checks: dict[str, Judged]) -> dict[str, Vote] | str:
        """One vote on each row, or why there is none."""
        rubric = list(checks.values())
        for _ in range(ATTEMPTS):
            reply = await self.ask(question(rubric, self.shown))
            self.usage += reply.usage
            if reply.outage or reply.fatal:
                break
            try:
                return {row: _vote(reply.value[key]) for row, key in zip(checks, row_ids(rubric), strict=True)}
            except (TypeError, KeyError, ValidationError):
                continue
        return reply.error or f"The judge's reply could not be read, {ATTEMPTS} times."


def _vote(value: dict[str, object]) -> Vote:
    return Vote.model_validate({**value, "verdict": lower(value["verdict"])}, extra="ignore")


def _majority(*votes: Vote) -> Grade:
    verdict, count = Counter(vote.verdict for vote in votes).most_common(1)[0]
    if count * 2 <= len(votes):
        return Grade(status="unknown", reason="The judge's votes all differed.", votes=votes)
    winner = next(vote for vote in votes if vote.verdict == verdict)
    if verdict == "unknown":
        return Grade(status="unknown", reason=winner.reason or "The judge could not tell.", votes=votes)
    quotes = [winner.evidence] if winner.evidence.strip() else []
    return Grade.of(verdict == "pass", winner.reason, *quotes).replace(votes=votes)
