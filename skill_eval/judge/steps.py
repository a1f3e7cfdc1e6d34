"""A transcript's steps as text for the judge: one line of JSON for each."""

import re
from collections.abc import Iterable, Sequence

from skill_eval.core.record import compact
from skill_eval.core.transcript import Said, ToolCall

MAX_CALLS_CHARS = 60_000
MIN_PIECE_CHARS = 1000
_INSTALLED_PATH = re.compile(r"\.claude[/\\](?:skills|output-styles)[/\\][^/\\\s]+|(?<![\w./-])/plugins/[^/\\\s]+")


def step_line(step: Said | ToolCall, limit: int | None = None) -> str:
    """One step as a line of JSON. A call's input and its output are each cut to about `limit` characters."""
    if isinstance(step, Said):
        return compact({"said": step.text})
    arguments, output = (_shortened(text, limit) for text in _pieces(step))
    return compact({"tool": step.name, "input": arguments, "output": output, "failed": step.failed})


def piece_limit(calls: Sequence[ToolCall]) -> int | None:
    """The length to which the longest inputs and outputs are cut so that all calls fit; None if nothing is cut."""
    sizes = sorted(len(text) for call in calls for text in _pieces(call))
    room = MAX_CALLS_CHARS
    for index, size in enumerate(sizes):
        if size > (share := max(MIN_PIECE_CHARS, room // (len(sizes) - index))):
            return share
        room -= size
    return None


def reference_text(steps: Iterable[Said | ToolCall]) -> str:
    """A saved transcript as the text that trials are compared with.

    The text is part of its set's digest, so its form must not change.
    Whose skills it used is not known, so calls into any installed skill or plugin are left out.
    """
    lines = []
    for step in steps:
        if isinstance(step, Said):
            lines.append(step_line(Said(text=_INSTALLED_PATH.sub("docs", step.text))))
        elif step.action.kind != "load_skill" and not _INSTALLED_PATH.search(compact(step.input)):
            lines.append(_INSTALLED_PATH.sub("docs", step_line(step)))
    return "\n".join(lines)


def _pieces(call: ToolCall) -> tuple[str, str]:
    return compact(call.input), call.output or ""


def _shortened(text: str, limit: int | None) -> str:
    """A text with its middle cut out. The end is kept, since a command's result is usually in its last lines."""
    if limit is None or len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters are not shown] {text[-half:]}"
