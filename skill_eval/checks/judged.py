"""The check that the judge decides, by a rubric."""

from typing import Literal

from skill_eval.core.check import CheckRecord, Label, Source, Text
from skill_eval.core.record import Record


class Example(Record):
    output: str
    verdict: Label
    reason: str = ""


class Judged(CheckRecord):
    type: Literal["judged"]
    rubric: str
    passes: str = ""
    fails: str = ""
    examples: tuple[Example, ...] = ()
    context: str = ""
    target: Source = "answer"
    file: Text | None = None
    reference: str = ""
    """A transcript that the trial has to be at least as good as."""
    task: Literal["grade", "compare", "match"] = "grade"
    form: Literal["plain", "graded", "tally"] = "plain"
    """Of a match: caught or missed; the same with partial; or a count of findings and false alarms."""

    @property
    def view(self) -> tuple[str, str, str | None]:
        """Rows with the same view look at the same evidence, and go to the judge together."""
        return self.task, self.target, self.file

    @property
    def can_be_labelled(self) -> bool:
        return self.task == "grade" and not self.file and self.target in ("answer", "last_message", "work")
