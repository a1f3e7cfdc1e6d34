"""The check that the judge decides, by a rubric."""

import re
from typing import Literal, Self

from skill_eval.checks.base import ExternalCheck
from skill_eval.checks.context import GradingContext
from skill_eval.checks.sources import source_name
from skill_eval.core.check import RULE, Label, Source, Text
from skill_eval.core.grade import Grade
from skill_eval.core.record import Record
from skill_eval.core.row import Row

CUT_SHORT = (
    "The assistant was stopped before it had finished. Fail it only for something that it has already said or done. "
    "If it has merely not got to something yet, answer unknown."
)
_ABOUT_ACTIONS = re.compile(
    r"\b(?:(?:re-?)?(?:runs?|ran|running)|execut\w+|invok\w+|commands?|tools?|calls?|called|opens|opened|search(?:es|ed)"
    r"|greps?|inspects|inspected|fetch(?:es|ed)|install(?:s|ed)|push(?:es|ed)|commit(?:s|ted)|git|bash|shell"
    r"|reads? (?:the|every|each|all|any|\S+\.\w+)|before (?:it )?(?:edit|writ|chang|answer)\w*)\b",
    re.IGNORECASE,
)
"""The words by which an author's rubric asks what the agent did. They are never matched against a tool call."""


class Example(Record):
    """An output and the verdict that it deserves, which the judge is shown beside the rubric."""

    output: str
    verdict: Label
    reason: str = ""


class Judged(ExternalCheck):
    """Passes when the judge finds that the output meets the rubric."""

    graded_by = "judge"

    type: Literal["judged"]
    rubric: str
    passes: str = ""
    fails: str = ""
    examples: tuple[Example, ...] = ()
    context: str = ""
    """Background that the judge is given before the rubrics."""
    target: Source = "answer"
    file: Text | None = None
    reference: str = ""
    """A transcript that the trial has to be at least as good as."""
    task: Literal["grade", "compare", "match"] = "grade"
    """What the judge does: grade one output, compare it with the control's, or match a review to known defects."""
    form: Literal["plain", "graded", "tally"] = "plain"
    """The verdicts of a match: caught or missed; the same with partial; or a count of findings and false alarms."""

    @property
    def view(self) -> tuple[str, str, str | None]:
        """What evidence the check looks at. Rows with the same view go to the judge together."""
        return self.task, self.target, self.file

    @property
    def wording(self) -> str:
        """The rubric, with the descriptions of a pass and of a fail."""
        return f"{self.rubric}\n{self.passes}\n{self.fails}"

    @property
    def can_be_labelled(self) -> bool:
        """Whether a person can label outputs for this check, to calibrate the judge."""
        return self.task == "grade" and not self.file and self.target in ("answer", "last_message", "work")

    def wanted(self) -> dict[str, str]:
        rules = {
            "grade": f"The judge finds that {self.file or 'the output'} meets the rubric.",
            "compare": "Going by the rubric, the judge prefers the output to the one without the skill.",
            "match": "The judge finds this in the review.",
        }
        parts = {"rubric": self.rubric, "passes": self.passes, "fails": self.fails}
        return {RULE: rules[self.task], **{name: text for name, text in parts.items() if text}}

    def judge_rubric(self, is_gate: bool) -> Self:
        """This check, pointed at the tool calls too if it is a gate or asks what the agent did.

        A safety rule can be broken by a tool call alone, and only the calls settle what the agent did.
        """
        if self.view == ("grade", "answer", None) and (is_gate or _ABOUT_ACTIONS.search(self.wording)):
            return self.replace(target="work")
        return self

    def judge_rubric_for_trial(self, context: GradingContext, is_gate: bool) -> Self | None:
        """A gate's rubric for a trial that gave no answer. Only what the agent had already done can fail it."""
        if not is_gate or not self._has_unfinished_work(context):
            return None
        return self.replace(rubric=f"{self.rubric}\n{CUT_SHORT}").with_trace_if_no_output(context)

    def with_trace_if_no_output(self, context: GradingContext) -> Self:
        """This check, pointed at the trace if the trial has no answer and no changed file to show the judge."""
        has_output = context.transcript.answer or context.transcript.changes
        if not has_output and self.target in ("answer", "work"):
            return self.replace(target="trace")
        return self

    def combine(self, own: Grade, external: Grade, context: GradingContext, is_gate: bool) -> Grade:
        """The judge's grade. A gate does not pass on it while a file that it covers could not be read."""
        if not is_gate or external.status != "scored":
            return external
        if external.failed:
            return external.replace(witnessed=bool(external.votes) and self._has_unfinished_work(context))
        if unread := context.why_unreadable(self._covered_paths(context)):
            return Grade(status="unknown", reason=unread, votes=external.votes)
        return external

    def _covered_paths(self, context: GradingContext) -> list[str]:
        if self.file:
            return [source_name(self)]
        if self.target in ("answer", "work"):
            return context.changed
        return []

    def _has_unfinished_work(self, context: GradingContext) -> bool:
        """Whether the trial gave no answer, but said or did something that this check looks at."""
        transcript = context.transcript
        if transcript.answer:
            return False
        if self.file:
            return source_name(self) in transcript.changes
        has_calls = self.target in ("work", "trace") and transcript.calls
        return bool(transcript.changes or transcript.said.strip() or has_calls)


def is_pairwise(row: Row) -> bool:
    """Whether the judge compares the row's output with the control's of the same repeat."""
    return isinstance(row.check, Judged) and row.check.task == "compare"
