"""The six graders of `claude plugin eval`, as rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from skill_eval.checks.files import FileExists
from skill_eval.checks.judged import Judged
from skill_eval.checks.regex import Regex
from skill_eval.checks.tool_calls import ToolOrder, ToolPattern, ToolUsed
from skill_eval.core.check import CheckRecord, Count, Text
from skill_eval.core.errors import suggest
from skill_eval.core.row import Row
from skill_eval.core.script import Mock
from skill_eval.formats.parsing import Document, Notes, Place, find, read_markdown, read_text
from skill_eval.formats.plugin_eval.baseline import baseline_reference
from skill_eval.formats.plugin_eval.case_keys import StrictRecord
from skill_eval.formats.trees import real_path
from skill_eval.system.javascript import why_invalid

_SOURCES = ("last_message", "trace", "files", "mock_calls")


def _named_source(value: object) -> object:
    if isinstance(value, str) and value not in _SOURCES:
        raise ValueError(f"use one of {', '.join(_SOURCES)}, or {{source: file, path: NAME}}")
    return {"source": value} if isinstance(value, str) else value


class _Source(StrictRecord):
    source: Literal["last_message", "trace", "files", "mock_calls", "file"] = "last_message"
    path: str | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """The fields with which a check reads this source."""
        if self.source == "file":
            return {"target": "last_message", "file": self.path or "."}
        return {"target": self.source}


class _Tool(StrictRecord):
    tool: Text
    input_match: str | None = None


class _Grader(StrictRecord):
    type: str
    name: Text
    weight: Annotated[float, Field(gt=0)] = 1
    arm: Literal["with-only", "both"] | None = None


class _Regex(_Grader):
    pattern: str
    flags: str = ""
    match: Annotated[str, Field(pattern=r"^(contains|not_contains|count:\d{1,9})$")] = "contains"
    target: Annotated[_Source, BeforeValidator(_named_source)] = _Source()


class _ToolUsed(_Grader, _Tool):
    min: Count = 1
    max: Count | None = None


_ToolRef = Annotated[_Tool, BeforeValidator(lambda value: {"tool": value} if isinstance(value, str) else value)]


class _ToolOrder(_Grader):
    before: _ToolRef
    after: _ToolRef


class _FileExists(_Grader):
    path: Text
    exists: bool = True


class _Llm(_Grader):
    criteria: Text
    focus: Annotated[_Source, BeforeValidator(_named_source)] = _Source()


class _Baseline(_Grader):
    criteria: Text
    baseline_file: Text


_GRADERS: dict[str, type[_Grader]] = {
    "regex": _Regex, "tool_used": _ToolUsed, "tool_order": _ToolOrder,
    "file_exists": _FileExists, "llm": _Llm, "baseline": _Baseline,
}  # fmt: skip
_BODY_KEYS = {"regex": "pattern", "llm": "criteria", "baseline": "criteria"}


def read_graders(
    folder: Path,
    definition: Document | None,
    case: str,
    mocks: Sequence[Mock],
    unmocked: Sequence[str],
    blocked: Notes,
    notes: Notes,
) -> tuple[list[Row], list[dict[str, Any]]]:
    """A case's graders as rows, and each grader as aggregate-result.json describes it.

    `unmocked` names the plugins' servers that have no mock, and that a flag may start.
    `blocked` takes the problems that stop only this case from running, and `notes` those that make the set invalid.
    """
    rows: dict[str, Row] = {}
    described, errors = [], len(notes.errors)
    for document, data, place in _written_graders(folder, definition, notes):
        kind = str(data.get("type", ""))
        if kind not in _GRADERS:
            cause = f"unknown grader type '{kind}'" if kind else "this grader has no 'type'"
            document.error((*place, "type"), f"{cause}. {suggest(kind, _GRADERS)}")
        elif (grader := document.validate(_GRADERS[kind], data, place)) is None:
            continue
        elif grader.name in rows:
            document.error(place, f"the case has two graders named '{grader.name}'. Rename one.")
        else:
            problems = Document(document.path, document.text, None, blocked, document.first_line)
            check = _check(grader, folder, problems, place)
            _warn_if_never_passes(grader, mocks, unmocked, problems, place)
            rows[grader.name] = Row.model_construct(
                name=f"{case}/{grader.name}",
                max_score=grader.weight,
                check=check,
                description=check.rubric if isinstance(check, Judged) else "",
                cases=(case,),
                with_only=_is_with_only(grader, check, mocks),
            )
            usual = {"target": "last_message", "flags": "", "match": "contains"} if kind == "regex" else {}
            config = usual | {key: value for key, value in data.items() if key not in ("type", "name", "weight")}
            described.append({"name": grader.name, "type": kind, "weight": grader.weight, "config": config})
    if not rows and len(notes.errors) == errors:
        notes.error(folder, None, "the case has no grader. Add graders/NAME.md, with a 'type' in its frontmatter.")
    if all(row.with_only for row in rows.values()):
        return [row.replace(with_only=False) for row in rows.values()], described
    return list(rows.values()), described


def _written_graders(
    folder: Path, definition: Document | None, notes: Notes
) -> Iterator[tuple[Document, dict[str, Any], Place]]:
    """Each grader's document, keys and place: first those in case.yaml, then those in graders/."""
    if definition:
        yield from _listed_graders(definition)
    yield from _grader_files(folder, notes)


def _listed_graders(definition: Document) -> Iterator[tuple[Document, dict[str, Any], Place]]:
    listed = definition.data.get("graders") or []
    for index, data in enumerate(listed if isinstance(listed, list) else [None]):
        if isinstance(data, dict):
            yield definition, data, ("graders", index)
        else:
            definition.error(("graders", index), "'graders' must be a list of graders, each with a name and a type.")


def _grader_files(folder: Path, notes: Notes) -> Iterator[tuple[Document, dict[str, Any], Place]]:
    graders = find(folder, "graders")
    files = [path for path in graders.iterdir() if path.suffix.lower() == ".md"] if graders and graders.is_dir() else []
    for path in sorted(files, key=lambda path: path.name):
        errors = len(notes.errors)
        document, body = read_markdown(path, notes) or (None, "")
        if document is None:
            if len(notes.errors) == errors:
                notes.warn(
                    path, 1, "this file has no frontmatter, so it is no grader. Add '---', 'type: llm' and '---'."
                )
        elif isinstance(data := document.data or {}, dict):
            key = _BODY_KEYS.get(str(data.get("type")))
            yield document, {"name": path.stem, **({key: body} if key and body else {}), **data}, ()
        else:
            document.error((), "the frontmatter must be a set of keys and values, such as 'type: llm'.")


def _check(grader: _Grader, folder: Path, problems: Document, place: Place) -> CheckRecord:
    """The check for a grader. It is built without validation, which would hold its patterns to Python's syntax."""

    def pattern(text: str | None, key: str, flags: str = "") -> str | None:
        if text is not None and (why := why_invalid(text, flags)):
            problems.error((*place, key), f"'{grader.name}' could never pass: {why}")
        return text

    def tool(named: _Tool) -> dict[str, Any]:
        return {"tool": named.tool, "input_match": pattern(named.input_match, "input_match"), "dialect": "plugin"}

    match grader:
        case _Regex():
            pattern(grader.pattern, "pattern", grader.flags)
            written = grader.model_dump(include={"pattern", "flags", "match"})
            return Regex.model_construct(type="regex", dialect="plugin", **written, **grader.target.fields)
        case _ToolUsed():
            return ToolUsed.model_construct(type="tool_used", min=grader.min, max=grader.max, **tool(grader))
        case _ToolOrder():
            before, after = (ToolPattern.model_construct(**tool(named)) for named in (grader.before, grader.after))
            return ToolOrder.model_construct(type="tool_order", before=before, after=after)
        case _FileExists():
            return FileExists(
                type="file_exists", path=grader.path, exists=grader.exists, created=True, dialect="plugin"
            )
        case _Llm():
            return Judged(type="judged", rubric=grader.criteria, **grader.focus.fields)
    assert isinstance(grader, _Baseline)
    path = real_path(folder, grader.baseline_file)
    text = None
    if path.is_file() and path.is_relative_to(folder):
        text = read_text(path, problems.notes)
    else:
        problems.error((*place, "baseline_file"), f"'{grader.baseline_file}' is not in the case's folder. Add it.")
    return Judged(type="judged", rubric=grader.criteria, target="trace", reference=baseline_reference(text or ""))


def _warn_if_never_passes(
    grader: _Grader, mocks: Sequence[Mock], unmocked: Sequence[str], problems: Document, place: Place
) -> None:
    if isinstance(grader, _ToolUsed) and grader.max is not None and grader.min > grader.max:
        problems.warn(place, f"'{grader.name}' can never pass, as 'min' is {grader.min}. For 'never', add min: 0.")
    elif isinstance(grader, _ToolUsed) and grader.min and grader.tool.startswith("mcp__"):
        may_be_real = grader.tool.startswith(tuple(f"mcp__{name}__" for name in unmocked))
        if not may_be_real and all(mock.name != grader.tool for mock in mocks):
            problems.warn(place, f"'{grader.name}' wants {grader.tool}, which none of the case's mocks offers.")
    elif isinstance(grader, _FileExists) and grader.path.startswith("./"):
        problems.warn(place, f"the path of '{grader.name}' never matches. Drop its leading './'.")


def _is_with_only(grader: _Grader, check: CheckRecord, mocks: Sequence[Mock]) -> bool:
    """Whether only the arm with the plugin can pass the grader."""
    if grader.arm:
        return grader.arm == "with-only"
    if isinstance(check, Regex | Judged) and check.target == "mock_calls":
        return bool(mocks) and all(mock.of_plugin for mock in mocks)
    return isinstance(check, ToolUsed) and check.tool == "Skill"
