"""A row's result on a transcript."""

from typing import Literal, Self

from pydantic import Field

from skill_eval.core.record import Record
from skill_eval.core.transcript import Transcript, Usage

PICTURES = "pictures"
"""The key in a grade's `counts` for the pictures that its check could not search."""


class Vote(Record):
    """One answer of the judge on one row."""

    verdict: str
    evidence: str = ""
    reason: str = ""
    counts: dict[str, int] = {}


class Grade(Record):
    """The result of one row on one trial. Grades are stored, so their fields keep their names."""

    status: Literal["scored", "unknown", "not_applicable", "error"]
    value: float | None = None
    """From 0 to 1; None unless scored."""
    reason: str = ""
    quotes: tuple[str, ...] = ()
    """The pieces of the output that decided the grade."""
    witnessed: bool = False
    """Whether the failure is something that the agent did, not left out. It then stands even if the trial broke."""
    votes: tuple[Vote, ...] = ()
    disagreement: str = ""
    """The judge's second opinion, when it differs from the check's own grade."""
    output: str = ""
    """The end of what a command printed."""
    label: str = ""
    """A word for what was found, such as a review's verdict."""
    counts: dict[str, int] = {}
    not_shown: tuple[str, ...] = ()
    """What had to be left out of the judge's prompt, in words."""
    is_output_cut: bool = False
    """Whether some of the agent's work was left out of the judge's prompt. A gate cannot pass on the rest."""
    tie: bool = False
    """Whether a comparison ended in a tie, which earns half the points and is no failure."""
    by_turn: dict[int, "Grade"] = Field(default={}, exclude=True)
    """The judge's or a command's grade of each turn, on its way to `grade_row`. It is never stored."""

    @classmethod
    def of(cls, passed: bool, reason: str, *quotes: str, witnessed: bool = False) -> Self:
        """A scored pass or fail. `witnessed` applies only to a fail."""
        return cls(
            status="scored", value=float(passed), reason=reason, quotes=quotes, witnessed=witnessed and not passed
        )

    @classmethod
    def tied(cls, reason: str) -> Self:
        """The grade of a comparison that neither side won."""
        return cls(status="scored", value=0.5, reason=reason, tie=True)

    @property
    def is_missing(self) -> bool:
        """Whether the grade should have a value, and has none."""
        return self.status in ("unknown", "error")

    @property
    def failed(self) -> bool:
        """Whether the grade was scored below full points, other than by a tie."""
        return self.value is not None and self.value < 1 and not self.tie


class Outcome(Record):
    """One case, arm and repeat, run and graded."""

    case: str
    arm: str
    repeat: int
    transcript: Transcript
    grades: dict[str, Grade] = {}
    reused: bool = False
    reused_grades: int = 0
    judge_usage: Usage = Usage()
    loaded: bool | None = None
    """Whether the agent loaded the installed skill; None when there was none to load."""
