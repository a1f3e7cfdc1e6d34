"""The text that a pattern or the judge is pointed at."""

from pathlib import PurePosixPath
from typing import Protocol

from skill_eval.checks.context import GradingContext
from skill_eval.content.speech import passages
from skill_eval.core.check import Source
from skill_eval.core.grade import Grade
from skill_eval.core.record import compact

NAMES = {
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


def place_of(check: ReadsText) -> str:
    return str(PurePosixPath(check.file.replace("\\", "/"))) if check.file else NAMES[check.target]


def text_of(check: ReadsText, context: GradingContext) -> str | Grade:
    """Where there is no such text, the grade that follows from that."""
    transcript = context.transcript
    if check.file:
        path = place_of(check)
        content = context.final(path)
        if not content and (unread := context.first_unread([path])):
            return Grade(status="unknown", reason=unread)
        return Grade.of(False, f"{path} does not exist.") if content is None else content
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
            calls = transcript.mock_calls
            return Grade.of(False, "No mock was active.") if calls is None else "\n".join(calls)
        case "work":
            inputs = (compact(call.input) for call in transcript.calls)
            files = (context.final(path) or "" for path in transcript.changes)
            return "\n".join([*(passage.text for passage in passages(transcript)), *inputs, *files])
    return transcript.answer or transcript.said
