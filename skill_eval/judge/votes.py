"""The judge's vote: twice on every row, and a third time on the rows that split."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from statistics import median_low

from skill_eval.checks.judged import Judged
from skill_eval.core.arm_names import arm_words
from skill_eval.core.check import lower
from skill_eval.core.grade import Grade, Vote
from skill_eval.core.question import Question, Reply
from skill_eval.core.suite import CONTROL
from skill_eval.core.transcript import Usage
from skill_eval.core.wording import count
from skill_eval.judge.material import Material
from skill_eval.judge.prompt import COUNTS, question, row_ids, verdicts_for

ATTEMPTS = 3
ROWS_PER_CALL = 12
UNREADABLE = f"The judge's reply could not be read, {ATTEMPTS} times."
VALUES = {"pass": 1, "caught": 1, "partial": 0.5, "fail": 0, "missed": 0}
WITHOUT_THE_SKILL = arm_words(CONTROL, "skill")
Ask = Callable[[Question], Awaitable[Reply]]


@dataclass
class JudgeVotes:
    """Asks the judge about the rows of one trial, turns its votes into grades, and adds up what that cost."""

    ask: Ask
    shown: Material
    once: bool = False
    """Whether one vote is enough, because the judge answers the same question in the same way every time."""
    without: str = WITHOUT_THE_SKILL
    """What the reason of a comparison calls the control."""
    usage: Usage = field(default_factory=Usage)

    async def grade(self, checks: Mapping[str, Judged]) -> dict[str, Grade]:
        """The judge's grade on each check, by the row's name."""
        items = list(checks.items())
        batches = [dict(items[start : start + ROWS_PER_CALL]) for start in range(0, len(items), ROWS_PER_CALL)]
        grades: dict[str, Grade] = {}
        for batch_grades in await asyncio.gather(*map(self._grade_batch, batches)):
            grades |= batch_grades
        return grades

    async def _grade_batch(self, checks: dict[str, Judged]) -> dict[str, Grade]:
        answers = await asyncio.gather(*(self._ask_for_votes(checks, shown) for shown in self._first_requests()))
        votes: dict[str, list[Vote]] = {row: [] for row in checks}
        for answer in answers:
            if isinstance(answer, str):
                return dict.fromkeys(checks, _error_grade(answer))
            for row, vote in answer.items():
                votes[row].append(vote)
        if self.shown.swapped:
            return {row: _comparison(votes[row][0], votes[row][1], self.without) for row in checks}
        grades = {row: _majority(*votes[row]) for row in checks}
        if split := {row: check for row, check in checks.items() if votes[row][0].verdict != votes[row][-1].verdict}:
            third = await self._ask_for_votes(split, self.shown)
            for row in split:
                if isinstance(third, str):
                    grades[row] = _error_grade(third)
                else:
                    grades[row] = _majority(*votes[row], third[row])
        return grades

    def _first_requests(self) -> list[Material]:
        """What the judge is shown in each of the requests that are always made."""
        if self.shown.swapped:
            return [self.shown, self.shown.in_other_order]
        if self.once:
            return [self.shown]
        return [self.shown, self.shown]

    async def _ask_for_votes(self, checks: dict[str, Judged], shown: Material) -> dict[str, Vote] | str:
        """One vote on each row, or a sentence on why there is none. An unreadable reply is asked for again."""
        rubric = list(checks.values())
        for _ in range(ATTEMPTS):
            reply = await self.ask(question(rubric, shown))
            self.usage += reply.usage
            if reply.outage or reply.fatal:
                break
            try:
                return {
                    row: _parse_vote(reply.value[key], checks[row])
                    for row, key in zip(checks, row_ids(rubric), strict=True)
                }
            except (TypeError, KeyError, ValueError):
                continue
        return reply.error or UNREADABLE


def _error_grade(reason: str) -> Grade:
    label = "unreadable" if reason == UNREADABLE else ""
    return Grade(status="error", reason=reason, label=label)


def _parse_vote(value: dict[str, object], check: Judged) -> Vote:
    """The vote in the judge's answer on one row. Raises TypeError, KeyError or ValueError if it is not valid."""
    if check.form == "tally":
        counts = {name: value[name] for name in COUNTS}
        vote = Vote.model_validate({**value, "verdict": "", "counts": counts}, extra="ignore")
        false_alarms = vote.counts["false_alarms"]
        if not 0 <= false_alarms <= vote.counts["findings"]:
            raise ValueError(false_alarms)
        return vote.replace(verdict=count(false_alarms, "false alarm"))
    if (verdict := lower(value["verdict"])) not in verdicts_for(check):
        raise ValueError(verdict)
    return Vote.model_validate({**value, "verdict": verdict}, extra="ignore")


def _comparison(ours_first: Vote, ours_second: Vote, without: str) -> Grade:
    """The grade from the votes on the two orders of a comparison. Only a preference that survives the swap counts."""
    votes = (_as_better_or_worse(ours_first, "first"), _as_better_or_worse(ours_second, "second"))
    verdicts = {vote.verdict for vote in votes}
    if "unknown" in verdicts:
        return Grade(status="unknown", reason="The judge could not tell.", votes=votes)
    if verdicts in ({"better"}, {"worse"}):
        reason = f"{votes[0].verdict.capitalize()} than {without} in both orders. {votes[0].reason}"
        return Grade.of("better" in verdicts, reason).replace(votes=votes)
    if verdicts == {"tie"}:
        return Grade.tied("A tie in both orders.").replace(votes=votes)
    return Grade.tied("The judge's choice changed with the order, so it is a tie.").replace(votes=votes)


def _as_better_or_worse(vote: Vote, our_position: str) -> Vote:
    """A vote for the first or second attempt, reworded as a verdict on ours."""
    if vote.verdict not in ("first", "second"):
        return vote
    return vote.replace(verdict="better" if vote.verdict == our_position else "worse")


def _majority(*votes: Vote) -> Grade:
    """The grade that most votes give. Votes that are counts give their median."""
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
