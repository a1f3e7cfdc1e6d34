"""One trial of a scenario as a reader sees it: its score, its outcome in words, and the text that failed it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from skill_eval.core.evidence import TrialEvidence
from skill_eval.core.grade import Grade
from skill_eval.core.results import TrialAddress, TrialScore
from skill_eval.report.addresses import anchor_of

ENDINGS = {
    "max_turns": "ran out of turns",
    "refused": "refused",
    "output_limit": "hit the output limit",
    "too_long": "outgrew its context",
    "outage": "lost to an outage",
    "timeout": "timed out",
    "fatal": "could not run",
    "contaminated": "contaminated",
    "bad_prompt": "never reached the model",
    "aborted": "aborted by a mock",
    "unanswered": "asked what the script does not answer",
    "stopped": "stopped",
    "not_run": "not run",
    "obstructed": "not scored, because of an obstacle",
}
_NOT_IN_A_LINK = r"(?!\d|[^\[\]\n]{0,200}\]\()"
_NO_EVIDENCE = Grade.of(False, "It failed. The reason is in the transcript, which is not on this machine.")
_NOT_COUNTED = "This grade does not count."


@dataclass(frozen=True)
class TrialView:
    """One trial of one arm."""

    address: TrialAddress
    arm_words: str
    score: TrialScore
    evidence: TrialEvidence | None
    """What the agent did; None when the transcripts are not in this machine's store."""
    offending: re.Pattern[str] | None
    """Finds the text that the failed grades quote."""
    broken_gates: Sequence[str]
    """The failed rows that are gates, and so no part of the score."""
    further_faults: Sequence[str]
    may_be_unscored: bool
    """Without evidence: whether this arm has Unknown grades, which may be this trial's."""
    is_worst: bool = False
    """Whether it is the scenario's worst trial of the arm under test, and did not pass."""

    @property
    def arm(self) -> str:
        return self.address.arm

    @property
    def anchor(self) -> str:
        return anchor_of(self.address)

    @cached_property
    def grades(self) -> dict[str, Grade]:
        """Each row's grade as the scores count it, with the failed ones first."""
        if self.evidence is None:
            return dict.fromkeys(self.score.failed, _NO_EVIDENCE)
        counted = {row: self._as_counted(row, grade) for row, grade in self.evidence.grades.items()}
        return dict(sorted(counted.items(), key=lambda item: (not item[1].failed, item[0] not in self.broken_gates)))

    @property
    def is_partly_scored(self) -> bool:
        return any(grade.is_missing for grade in self.grades.values())

    @property
    def state(self) -> str:
        """PASS, FAIL or UNKNOWN."""
        if self.score.failed or self.further_faults:
            return "FAIL"
        return "UNKNOWN" if self.is_partly_scored or self.score.status != "ok" else "PASS"

    @property
    def points(self) -> str:
        """The score out of 100; empty if there is none. Rounding never turns a miss into 100 or a hit into 0."""
        if (score := self.score.score) is None:
            return ""
        return str(min(99, max(1, round(score))) if 0 < score < 100 else round(score))

    @property
    def in_brief(self) -> str:
        """The score in a few characters. It has a cross if it leaves out a failure. A sign stands for a partial one."""
        if self.is_partly_scored or not self.points:
            return {"PASS": "✓", "FAIL": "✕", "UNKNOWN": "?"}[self.state]
        if self.broken_gates or self.further_faults or (self.state == "FAIL" and self.points == "100"):
            return f"✕ {self.points}"
        return self.points

    @property
    def score_words(self) -> str:
        """Such as 'score 67, gates aside'; empty if there is no score."""
        if not self.points:
            return ""
        if self.is_partly_scored:
            return f"score {self.points} on the rows that were graded"
        if self.broken_gates:
            return f"score {self.points}, gates aside"
        return f"score {self.points}"

    @property
    def outcome(self) -> str:
        """How the trial went, in a few words."""
        parts = [*self.further_faults]
        if self.score.status in ENDINGS:
            parts.append(ENDINGS[self.score.status])
        if self.score.failed:
            parts.append(f"failed {', '.join(self.score.failed)}")
        if parts:
            return "; ".join(parts)
        if self.state != "PASS":
            return "partly unscored"
        return "failed no row" if self.may_be_unscored else "passed every row"

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text, cut so that each offending span is a piece marked True."""
        parts = self.offending.split(text) if self.offending else [text]
        return ((part, bool(number % 2)) for number, part in enumerate(parts) if part)

    def offends_in(self, *texts: str) -> bool:
        """Whether any of these texts has a span that a failed grade quotes."""
        return any(self.offending and self.offending.search(text) for text in texts)

    def blames(self, path: str) -> bool:
        """Whether the reason of a failed grade names this file."""
        return any(grade.failed and path in grade.reason for grade in self.grades.values())

    def _as_counted(self, row: str, grade: Grade) -> Grade:
        """A failure that the scores set aside, as they do a distrusted judge's, is shown as Unknown."""
        if grade.failed and row not in self.score.failed:
            return grade.replace(status="unknown", value=None, reason=f"{_NOT_COUNTED} {grade.reason}")
        return grade


def offending_text(trial: TrialEvidence | None, link_rows: set[str]) -> re.Pattern[str] | None:
    """The pattern that finds what a trial's failed grades quote; None if they quote nothing."""
    if trial is None:
        return None
    patterns: set[str] = set()
    for row, grade in trial.grades.items():
        if grade.failed:
            # The same reference may also stand in a link, where it is no fault.
            suffix = _NOT_IN_A_LINK if row in link_rows else ""
            patterns.update(re.escape(quote) + suffix for quote in grade.quotes if quote.strip())
    if not patterns:
        return None
    longest_first = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))
    return re.compile(f"({'|'.join(longest_first)})")
