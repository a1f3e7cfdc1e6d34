"""The keys of a setup block, and the forms in which each may be written."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from skill_eval.core.check import Text, text_as_list
from skill_eval.core.record import Record
from skill_eval.core.script import Answer, Approval, SimulatedUser
from skill_eval.formats.tool_names import tool_name

_RESERVED_VARIABLES = re.compile(r"HOME|TMPDIR|(HTTPS?|NO)_PROXY|SKILL_EVAL_\w+", re.IGNORECASE)
_HOST = re.compile(r"(\*\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?")


def _as_list(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_answers(value: object) -> object:
    """`answers` as a list of objects. A bare answer is for any question."""
    answers = []
    for each in value if isinstance(value, list) else [value]:
        fields = each if isinstance(each, dict) else {"answer": each}
        answers.append({key: _as_text(part) for key, part in fields.items()})
    return answers


def _as_text(value: object) -> object:
    """The text that was meant where YAML read a bare yes, no or number."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, int | float):
        return str(value)
    return value


def _as_obstacles(value: object) -> object:
    """The text that was meant where YAML read a bare `kind: what` as an object."""
    if not isinstance(value, list | dict):
        return value
    obstacles = []
    for each in value if isinstance(value, list) else [value]:
        obstacles += [f"{kind}: {what}" for kind, what in each.items()] if isinstance(each, dict) else [each]
    return obstacles


def _as_variables(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {name: _as_variable(each) for name, each in value.items()}


def _as_variable(value: object) -> object:
    """The text that was meant where YAML read a bare true, false or number."""
    if isinstance(value, bool | date):
        return str(value).lower()
    return "" if value is None else _as_text(value)


def _settable(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in value:
            raise ValueError(f"'{name}' cannot be a variable; use letters, digits and _, as in {{REGION: eu}}")
        if name.upper() == "PATH":
            raise ValueError("PATH cannot be set; name folders of the set under 'path', or programs under 'requires'")
        if _RESERVED_VARIABLES.fullmatch(name):
            raise ValueError(f"{name} is set by the trial itself; remove it")
    return variables


def _host(text: str) -> str:
    if not _HOST.fullmatch(host := text.strip().lower()):
        raise ValueError(f"'{text}' is not a host; write it without scheme, port or path, as in api.example.com")
    return host


def _program(text: str) -> str:
    if not re.fullmatch(r"[\w][\w.+-]*", text):
        raise ValueError(f"'{text}' is not a program's name; write the name that you type, as in soffice")
    return text


Names = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


class Setup(Record):
    files: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    tools: Annotated[tuple[Annotated[str, AfterValidator(tool_name)], ...] | None, BeforeValidator(_as_list)] = None
    max_turns: Annotated[int, Field(ge=1, le=1000)] | None = None
    timeout_s: Annotated[float, Field(gt=0, le=7200)] | None = None
    tags: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    answers: Annotated[tuple[Answer, ...], BeforeValidator(_as_answers)] = ()
    approvals: tuple[Approval, ...] = ()
    user: SimulatedUser | None = None
    run: Annotated[str | None, BeforeValidator(_as_variable)] = None
    env: Annotated[dict[str, str], BeforeValidator(_as_variables), AfterValidator(_settable)] = {}
    path: Names = ()
    python: Annotated[tuple[Text, ...], BeforeValidator(text_as_list)] = ()
    node: Annotated[tuple[Text, ...], BeforeValidator(text_as_list)] = ()
    requires: Annotated[tuple[Annotated[str, AfterValidator(_program)], ...], BeforeValidator(_as_list)] = ()
    skills: Names = ()
    mcp: Text | dict[str, Any] | None = None
    network: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], BeforeValidator(_as_list)] = ()
    expect_obstacles: Annotated[Names, BeforeValidator(_as_obstacles)] = ()

    @field_validator("approvals")
    @classmethod
    def _known_tools(cls, approvals: tuple[Approval, ...]) -> tuple[Approval, ...]:
        return tuple(
            each if each.tool.startswith("mcp__") else each.replace(tool=tool_name(each.tool)) for each in approvals
        )
