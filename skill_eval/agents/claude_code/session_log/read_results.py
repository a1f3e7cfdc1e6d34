"""Gets a file's content back out of the result of a Read."""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic import Field, ValidationError

from skill_eval.agents.claude_code.session_log.calls import Call
from skill_eval.agents.claude_code.session_log.entries import Lenient, text_of
from skill_eval.agents.claude_code.session_log.turns import embedded

_NUMBERED = re.compile(r"^ *(\d{1,7})[\t→](.*)$", re.MULTILINE)
_DEFAULT_LINES = 2000
"""The most lines that some releases of Claude Code read when they are given no limit."""


@dataclass(frozen=True)
class Excerpt:
    """Some of a file's lines, by their numbers."""

    lines: dict[int, str]
    total: int | None


Reading = str | bytes | Excerpt | None
"""A whole text, a whole image or PDF, part of a text, or nothing that can be planted."""


class _Cell(Lenient):
    cell_type: str = "code"
    source: str = ""
    cell_id: str = ""


class _File(Lenient):
    content: str | None = None
    start_line: int = Field(1, le=10_000_000)
    total_lines: int | None = None
    base64: str | None = None
    cells: list[_Cell] | None = None


def reading_of(call: Call) -> Reading:
    if (found := reading_in(call.entry.tool_use_result)) is not None:
        return found
    if not call.argument("pages") and (media := next(filter(None, map(embedded, call.result.content)), None)):
        return media
    text = text_of(call.result.content)
    if "the file exists but the contents are empty" in text[:100]:
        return ""
    lines = {int(number): line for number, line in _NUMBERED.findall(text)}
    if not lines:
        return None
    limit = call.use.input.get("limit")
    reached_end = len(lines) < limit if isinstance(limit, int) else len(lines) != _DEFAULT_LINES
    is_whole = reached_end and list(lines) == list(range(1, len(lines) + 1))
    return "\n".join(lines.values()) if is_whole else Excerpt(lines, None)


def reading_in(result: dict[str, Any]) -> Reading:
    """The file in a result that is kept as data, as that of a Read or an @file is."""
    try:
        file = _File.model_validate(result.get("file"))
        if file.base64:
            return base64.b64decode(file.base64)
    except (ValidationError, ValueError):
        return None
    if file.cells is not None:
        return _notebook(file.cells)
    if file.content is None:
        return None
    lines = file.content.split("\n")
    if file.start_line <= 1 and len(lines) >= (file.total_lines or 0):
        return file.content
    return Excerpt(dict(enumerate(lines, start=max(1, file.start_line))) if file.content else {}, file.total_lines)


def _notebook(cells: list[_Cell]) -> str:
    written = []
    for number, cell in enumerate(cells):
        unrun: dict[str, object] = {"execution_count": None, "outputs": []} if cell.cell_type == "code" else {}
        name = cell.cell_id or f"cell-{number}"
        written.append({"cell_type": cell.cell_type, "id": name, "metadata": {}, "source": cell.source, **unrun})
    notebook = {"cells": written, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
