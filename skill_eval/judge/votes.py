"""The judge's vote: twice on every row, and a third time on the rows that split."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from statistics import median_low

from skill_eval.checks.judged import Judged
from skill_eval.core.check import lower
from skill_eval.core.grade import Grade, Vote
from skill_eval.core.question import Question, Reply
from skill_eval.core.transcript import Usage
from skill_eval.core.wording import count
from skill_eval.judge.material import Material
from skill_eval.judge.prompt import COUNTS, question, row_ids, verdicts_for

ATTEMPTS = 3
ROWS_PER_CALL = 12
UNREADABLE = f"The judge's reply could not be read, {ATTEMPTS} times."
VALUES = {"pass": 1, "caught": 1, "partial": 0.5, "fail": 0, "missed": 0}
Ask = Callable[[Question], Awaitable[Reply]]


@dataclass
class JudgeVotes:
    """The judging of one outcome."""

    ask: Ask
    shown: Material
    once: bool = False
    """For a judge that answers the same question in the same way every time."""
    usage: Usage = field(default_factory=Usage)

    async def grade(self, checks: Mapping[str, Judged]) -> dict[str, Grade]:
        items = list(checks.items())
        batches = [dict(items[start : start + ROWS_PER_CALL]) for start in range(0, len(items), ROWS_PER_CALL)]
        return {row: grade for done in await asyncio.gather(*map(self._batch, batches)) for row, grade in done.items()}

    async def _batch(self, checks: dict[str, Judged]) -> dict[str, Grade]:
        showings = [self.shown, Material(self.shown.swapped)] if self.shown.swapped else [self.shown] * (2 - self.once)
        ballots = await asyncio.gather(*(self._ballot(checks, shown) for shown in showings))
        first, second = ballots[0], ballots[-1]
        if isinstance(first, str) or isinstance(second, str):
            return dict.fromkeys(checks, _lost(first if isinstance(first, str) else str(second)))
        if self.shown.swapped:
            return {row: _comparison(first[row], second[row]) for row in checks}
        grades = {row: _majority(*(first[row], second[row])[: len(ballots)]) for row in checks}
        if split := {row: check for row, check in checks.items() if first[row].verdict != second[row].verdict}:
            third = await self._ballot(split, self.shown)
            for row in split:
                if isinstance(third, str):
                    grades[row] = _lost(third)
                else:
                    grades[row] = _majority(first[row], second[row], third[row])
        return grades

    async def _ballot(self, checks: dict[str, Judged], shown: Material) -> dict[str, Vote] | str:
        """One vote on each row, or why there is none."""
        rubric = list(checks.values())
        for _ in range(ATTEMPTS):
            reply = await self.ask(question(rubric, shown))
            self.usage += reply.usage
            if reply.outage or reply.fatal:
                break
            try:
                return {
                    row: _vote(reply.value[key], checks[row]) for row, key in zip(checks, row_ids(rubric), strict=True)
                }
            except (TypeError, KeyError, ValueError):
                continue
        return reply.error or UNREADABLE


def _lost(reason: str) -> Grade:
    return Grade(status="error", reason=reason, label="unreadable" * (reason == UNREADABLE))


def _vote(value: dict[str, object], check: Judged) -> Vote:
    if check.form == "tally":
        vote = Vote.model_validate(
            {**value, "verdict": "", "counts": {name: value[name] for name in COUNTS}}, extra="ignore"
        )
        if not 0 <= (alarms := vote.counts["false_alarms"]) <= vote.counts["findings"]:
            raise ValueError(alarms)
        return vote.replace(verdict=count(alarms, "false alarm"))
    if (verdict := lower(value["verdict"])) not in verdicts_for(check):
        raise ValueError(verdict)
    return Vote.model_validate({**value, "verdict": verdict}, extra="ignore")


def _comparison(ours_first: Vote, ours_second: Vote) -> Grade:
    """Only a preference that survives the swap counts."""
    votes = (
        ours_first.replace(verdict={"first": "better", "second": "worse"}.get(ours_first.verdict, ours_first.verdict)),
        ours_second.replace(
            verdict={"first": "worse", "second": "better"}.get(ours_second.verdict, ours_second.verdict)
        ),
    )
    verdicts = {vote.verdict for vote in votes}
    if "unknown" in verdicts:
        return Grade(status="unknown", reason="The judge could not tell.", votes=votes)
    if verdicts in ({"better"}, {"worse"}):
        reason = f"{votes[0].verdict.capitalize()} than the control in both orders. {votes[0].reason}"
        return Grade.of("better" in verdicts, reason).replace(votes=votes)
    reason = (
        "A tie in both orders." if len(verdicts) == 1 else "The judge's choice changed with the order, so it is a tie."
    )
    return Grade.tied(reason).replace(votes=votes)


def _majority(*votes: Vote) -> Grade:
    if votes[0].counts:
        counts = {name: median_low(vote.counts[name] for vote in votes) for name in COUNTS}
        reason = f"{count(counts['false_alarms'], 'false alarm')} in {count(counts['findings'], 'finding')}."
        return Grade.of(not counts["false_alarms"], reason).replace(votes=votes, counts=counts)
    verdict, times = Counter(vote.verdict for vote in votes).most_common(1)[0]
    if times * 2 <= len(votes):
        if all(vote.verdict != "partial" for vote in votes):
            return Grade(status="unknown", reason="The judge's votes all differed.", votes=votes)
        verdict = "partial"  # it lies between the other two
    winner = next(vote for vote in votes if vote.verdict == verdict)
    if verdict == "unknown":
        return Grade(status="unknown", reason=winner.reason or "The judge could not tell.", votes=votes)
    quotes = (winner.evidence,) if winner.evidence.strip() else ()
    return Grade(status="scored", value=VALUES[verdict], reason=winner.reason, quotes=quotes, votes=votes)
