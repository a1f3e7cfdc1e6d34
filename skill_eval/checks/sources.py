"""The text that a pattern or the judge is pointed at."""

from pathlib import PurePosixPath
from typing import Protocol

from skill_eval.checks.context import GradingContext
from skill_eval.content.speech import passages
from skill_eval.core.check import Source
from skill_eval.core.grade import Grade
from skill_eval.core.record import compact

_NAMES = {
    "answer": "the answer",
    "reply": "the answer",
    "last_message": "the last message",
    "trace": "the trace",
    "files": "the list of created files",
    "mock_calls": "the mock calls",
    "work": "what the agent said, its tool calls and changed files",
}


class ReadsText(Protocol):
    """A check that is pointed at a file, or at some part of the transcript."""

    @property
    def target(self) -> Source: ...

    @property
    def file(self) -> str | None: ...


def source_name(check: ReadsText) -> str:
    """The path of the file that a check reads, or else the words for its part of the transcript."""
    if check.file:
        return str(PurePosixPath(check.file.replace("\\", "/")))
    return _NAMES[check.target]


def source_text(check: ReadsText, context: GradingContext) -> str | Grade:
    """The text that a check reads; or, where there is no such text, the grade that follows from that."""
    if check.file:
        return _file_text(source_name(check), context)
    transcript = context.transcript
    match check.target:
        case "last_message":
            return transcript.last_message
        case "reply":
            return transcript.answer
        case "trace":
            return "\n".join(transcript.trace)
        case "files":
            return "\n".join(context.created)
        case "mock_calls":
            if transcript.mock_calls is None:
                return Grade.of(False, "No mock was active.")
            return "\n".join(transcript.mock_calls)
        case "work":
            inputs = (compact(call.input) for call in transcript.calls)
            files = (context.final_text(path) or "" for path in transcript.changes)
            return "\n".join([*(passage.text for passage in passages(transcript)), *inputs, *files])
    return transcript.answer or transcript.said


def _file_text(path: str, context: GradingContext) -> str | Grade:
    text = context.final_text(path)
    if not text and (unread := context.why_unreadable([path])):
        return Grade(status="unknown", reason=unread)
    if text is None:
        return Grade.of(False, f"{path} does not exist.")
    return text
