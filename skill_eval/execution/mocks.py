"""What an MCP mock accepts, and its text with the input filled in."""

import re
from collections.abc import Mapping
from typing import Any

from skill_eval.core.record import compact
from skill_eval.core.script import Mock
from skill_eval.system.javascript import matches

PATTERN_LIMIT_S = 2
SLOW_PATTERN = "A pattern in the script took too long. Remove its nested repeats."
ANY_INPUT = {"type": "object", "properties": {}, "additionalProperties": True}
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,), "number": (int, float), "boolean": (bool,), "array": (list,), "object": (dict,),
}  # fmt: skip


def _field(arguments: Mapping[str, Any], path: str) -> Any:
    value: Any = arguments
    for step in path.split("."):
        if isinstance(value, list):
            value = dict(enumerate(value)).get(int(step)) if step.isdecimal() else None
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else compact(value)


def violation(mock: Mock, arguments: Mapping[str, Any]) -> str | None:
    for path, wanted in mock.expect.items():
        value = _field(arguments, path)
        if isinstance(wanted, str) and wanted in _TYPES:
            holds = type(value) in _TYPES[wanted]
        elif isinstance(wanted, str) and (pattern := re.fullmatch(r"/(.+)/([a-z]*)", wanted, re.DOTALL)):
            holds = value is not None and bool(matches(pattern[1], pattern[2], _as_text(value), 1, PATTERN_LIMIT_S))
        else:
            holds = _as_text(value) in map(_as_text, wanted if isinstance(wanted, list) else [wanted])
        if not holds:
            return f"{path} is {compact(value)[:100]}, where {compact(wanted)} is expected"
    return None


def reply_of(mock: Mock, arguments: Mapping[str, Any]) -> tuple[str, bool]:
    """The tool's result, and whether it is an error. One pass, so that an input cannot name a file."""
    missing = []

    def expand(match: re.Match[str]) -> str:
        if match["field"]:
            return _as_text(_field(arguments, match["field"]))
        name = re.sub(
            r"\{input\.([\w.-]+)\}", lambda inner: _as_text(_field(arguments, inner[1])), match["file"].strip()
        )
        if name not in mock.fixtures:
            missing.append(name)
        return mock.fixtures.get(name, "")

    text = re.sub(
        r"\{\{\s*(?:input\.(?P<field>[\w.-]+)\s*|file:(?P<file>(?:[^{}]|\{[^{}]*\})+))\}\}", expand, mock.body
    )
    return (f"The mock has no file {missing[0]}.", True) if missing else (text, mock.error)
