"""The judge check: answers whose verdict is known without labels, and what the judge made of them."""

from typing import Literal

from skill_eval.core.check import Label
from skill_eval.core.record import Record

AnswerKind = Literal["example", "nothing", "dont_know", "off_topic"]
AnswerSource = Literal["last_run", "example", "sample", "fixed"]
CheckStatus = Literal["PASS", "WARN", "INCOMPLETE"]
Verdict = Literal["pass", "fail", "tie", "unknown"]


class KnownAnswer(Record):
    """An answer on which one row is tried, in one scenario."""

    kind: AnswerKind
    row: str
    scenario: str
    turn: int | None = None
    """The turn that the row grades; None for the whole conversation."""
    text: str
    expected: Label | None
    """The right verdict. None if either is right, as for a gate on an answer that does nothing."""
    source: AnswerSource = "fixed"
    source_scenario: str | None = None
    """The scenario that an off-topic answer was written for; None for the fixed text."""
    compared_with: str | None = None
    """For a pairwise row: the example that stands in for the control's answer."""


class GradedAnswer(KnownAnswer):
    verdict: Verdict
    reason: str
    is_judged: bool
    """False if the grade needed no judge, as that of an empty answer."""

    @property
    def is_wrong(self) -> bool:
        """Whether it should have got another verdict. A tie earns points, and Unknown costs none, so both count."""
        return self.expected is not None and self.verdict != self.expected


class CheckedRow(Record):
    """How one judged row did."""

    name: str
    is_gate: bool
    is_pairwise: bool
    state: Literal["right", "wrong", "untested"]
    """Untested means that the judge decided no answer whose verdict is known."""
    examples_not_tried: int
    answers: list[GradedAnswer]


class DoNothingScore(Record):
    """The checklist score of an agent that says nothing and touches nothing, without the trigger rows."""

    overall_pct: float | None
    """None if no row was scored, or if some grades are in `rows_not_graded`."""
    overall_bounds: tuple[float, float] | None
    """With Unknown grades counted as failed and as passed; None if that makes no difference."""
    awarded: dict[str, float]
    """The points that it earns, for each row on which it earns any."""
    unknown_rows: list[str]
    """The rows that have an Unknown grade."""
    rows_not_graded: list[str]
    """Those of them that needed a command, a script or an input that was not at hand."""


class JudgeCheck(Record):
    """What `calibrate --json` prints for a set without labels. It is never saved."""

    kind: Literal["judge_check"] = "judge_check"
    is_calibration: Literal[False] = False
    status: CheckStatus
    note: str
    judge_model: str
    rows: list[CheckedRow]
    """Empty if the check is incomplete."""
    do_nothing: DoNothingScore | None
    """None if the check is incomplete."""
    drafted: list[str]
    """The cases that a model drafted and that nobody has reviewed yet."""
    warnings: list[str]
    next_step: str
    requests: int
    estimated_cost_usd: float | None
    """This and the next are None for a judge that has no prices."""
    spent_usd: float | None
