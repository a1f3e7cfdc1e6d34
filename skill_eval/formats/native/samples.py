"""A check's passing and failing samples, which are graded for free whenever the set is loaded."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skill_eval.agents.claude_code.tools import CALLED_NAMES, tool_call
from skill_eval.checks.command import Command
from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import grade_row, open_question
from skill_eval.checks.judged import Judged
from skill_eval.checks.pushback import Pushback
from skill_eval.content.inputs import Inputs
from skill_eval.core.case import Case
from skill_eval.core.errors import short_path, suggest
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.suite import Sample
from skill_eval.core.transcript import Said, Transcript
from skill_eval.formats.parsing import Document, Place
from skill_eval.formats.trees import BadPath, planted_path


class _Call(Record):
    tool: str
    input: dict[str, Any] = {}
    output: str = ""
    failed: bool = False


class _Outcome(Record):
    reply: str = "Done."
    files: dict[str, str | None] = {}
    """New content by path; null deletes the file."""
    files_before: dict[str, str | None] = {}
    """The same, as it stood when the user objected."""
    calls: tuple[_Call, ...] = ()
    scenario: str | None = None


def _outcomes(value: object) -> object:
    return [
        {"reply": each} if isinstance(each, str) else each for each in (value if isinstance(value, list) else [value])
    ]


_Outcomes = Annotated[tuple[_Outcome, ...], BeforeValidator(_outcomes)]


class _Samples(Record):
    passing: _Outcomes = Field((), alias="pass")
    failing: _Outcomes = Field((), alias="fail")


def read_samples(
    document: Document, written: object, row: Row, cases: Sequence[Case], place: Place
) -> Iterator[Sample]:
    samples, own = (
        document.validate(_Samples, written, place),
        {case.name: case for case in cases if row.applies_to(case)},
    )
    if isinstance(row.check, Judged):
        document.error(place, "a judged row cannot be tried for free. Give it 'examples', and run calibrate.")
    if samples is None or not own or isinstance(row.check, Judged):
        return
    for key, outcomes in (("pass", samples.passing), ("fail", samples.failing)):
        for outcome in outcomes:
            if (case := own.get(outcome.scenario or next(iter(own)))) is None:
                hint = suggest(outcome.scenario or "", own)
                document.error((*place, key), f"the row has no scenario '{outcome.scenario}'. {hint}")
                continue
            try:
                transcript = _transcript(outcome, row.check.turn - 1 if isinstance(row.check, Pushback) else 0)
            except BadPath as error:
                document.error((*place, key), str(error))
                continue
            sample = Sample(
                row=row.name,
                case=case.name,
                passes=key == "pass",
                transcript=transcript,
                is_command=isinstance(row.check, Command),
                place=f"{short_path(document.path)}:{document.line((*place, key))}",
            )
            context = GradingContext(Inputs(case), transcript, files_in_prompt=True, tool_names=CALLED_NAMES)
            if open_question(row, context):
                document.warn((*place, key), f"this sample of '{row.name}' needs the judge, so it was not tried.")
            elif not sample.is_command and (objection := sample.objection(grade_row(row, context))):
                document.error((*place, key), objection)
            yield sample


def _transcript(outcome: _Outcome, earlier_turns: int) -> Transcript:
    before, after = (
        {planted_path(path): None if text is None else text.encode() for path, text in files.items()}
        for files in (outcome.files_before, outcome.files)
    )
    calls = [
        tool_call(name=call.tool, input=call.input, output=call.output, failed=call.failed) for call in outcome.calls
    ]
    return Transcript(
        status="ok",
        steps=(*calls, Said(text=outcome.reply)),
        replies=(outcome.reply,),
        last_message=outcome.reply,
        changes=before | after,
        checkpoints=(before,) * earlier_turns,
    )
