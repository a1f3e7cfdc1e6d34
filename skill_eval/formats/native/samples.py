"""A check's passing and failing samples, which are graded for free whenever the set is loaded."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skill_eval.agents.claude_code.tools import CALLED_NAMES, tool_call
from skill_eval.checks.base import check_of
from skill_eval.checks.context import GradingContext
from skill_eval.checks.grading import grade_row, rubric_for_trial
from skill_eval.content.inputs import Inputs
from skill_eval.core.case import Case
from skill_eval.core.check import Count
from skill_eval.core.errors import short_path, suggest
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.suite import Sample
from skill_eval.core.transcript import Played, Said, Transcript, Usage
from skill_eval.formats.parsing import Document, Place
from skill_eval.formats.trees import BadPath, planted_path


class _Call(Record):
    tool: str
    input: dict[str, Any] = {}
    output: str = ""
    failed: bool = False


class _Usage(Record):
    tokens: Count = 0
    turns: Count = 0
    cost_usd: Annotated[float, Field(ge=0)] = 0


class _WrittenSample(Record):
    """One sample as criteria.json spells it. Under a row that has a `turn`, it stands for one turn."""

    reply: str = "Done."
    files: dict[str, str | None] = {}
    """New content by path; null deletes the file."""
    files_before: dict[str, str | None] = {}
    """The changed files as they stood when the user objected, in the same form as `files`."""
    calls: tuple[_Call, ...] = ()
    usage: _Usage = _Usage()
    scenario: str | None = None


def _as_sample_list(value: object) -> object:
    """Lets one sample stand for a list of them, and a text for a sample with that reply."""
    samples = value if isinstance(value, list) else [value]
    return [{"reply": each} if isinstance(each, str) else each for each in samples]


_SampleList = Annotated[tuple[_WrittenSample, ...], BeforeValidator(_as_sample_list)]


class _Samples(Record):
    passing: _SampleList = Field((), alias="pass")
    failing: _SampleList = Field((), alias="fail")


def read_samples(
    document: Document, written: object, row: Row, cases: Sequence[Case], place: Place
) -> Iterator[Sample]:
    """The samples under a check's `samples` key. One that the check grades wrongly is reported as an error."""
    samples = document.validate(_Samples, written, place)
    check = check_of(row)
    if check.graded_by == "judge":
        document.error(place, "a judged row cannot be tried for free. Give it 'examples', and run calibrate.")
        return
    row_cases = {case.name: case for case in cases if row.applies_to(case)}
    if samples is None or not row_cases:
        return
    first_case = next(iter(row_cases))
    for key, entries in (("pass", samples.passing), ("fail", samples.failing)):
        key_place = (*place, key)
        for entry in entries:
            name = entry.scenario or first_case
            if name not in row_cases:
                document.error(key_place, f"the row has no scenario '{name}'. {suggest(name, row_cases)}")
                continue
            try:
                transcript = _transcript(entry, check.earlier_turns_in_sample())
            except BadPath as error:
                document.error(key_place, str(error))
                continue
            sample = Sample(
                row=row.name,
                case=name,
                passes=key == "pass",
                transcript=transcript,
                is_command=check.graded_by == "command",
                place=f"{short_path(document.path)}:{document.line(key_place)}",
            )
            _try_sample(document, sample, row.replace(turn=None), row_cases[name], key_place)
            yield sample


def _try_sample(document: Document, sample: Sample, row: Row, case: Case, place: Place) -> None:
    """Grades a sample, unless that needs the judge or a command, and reports a grade that is not the expected one."""
    transcript = sample.transcript
    if user := case.conversation.user:  # who is taken to have told the agent all that they know
        transcript = transcript.replace(played=(Played(turn=1, text=user.persona),))
    context = GradingContext(Inputs(case), transcript, files_in_prompt=True, tool_names=CALLED_NAMES)
    if rubric_for_trial(row, context):
        document.warn(place, f"this sample of '{row.name}' needs the judge, so it was not tried.")
    elif not sample.is_command and (objection := sample.objection(grade_row(row, context))):
        document.error(place, objection)


def _transcript(sample: _WrittenSample, earlier_turns: int) -> Transcript:
    before, after = _changes(sample.files_before), _changes(sample.files)
    calls = [
        tool_call(name=call.tool, input=call.input, output=call.output, failed=call.failed) for call in sample.calls
    ]
    return Transcript(
        status="ok",
        steps=(*calls, Said(text=sample.reply)),
        replies=(sample.reply,),
        last_message=sample.reply,
        changes=before | after,
        checkpoints=(before,) * earlier_turns,
        own_usage=Usage(input_tokens=sample.usage.tokens, turns=sample.usage.turns, cost_usd=sample.usage.cost_usd),
    )


def _changes(files: dict[str, str | None]) -> dict[str, bytes | None]:
    return {planted_path(path): None if text is None else text.encode() for path, text in files.items()}
