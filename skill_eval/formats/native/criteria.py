"""Parses criteria.json, the weighted checklist."""

import difflib
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skill_eval.checks.canary import Canary
from skill_eval.checks.command import Command
from skill_eval.checks.files import FileExists, Unchanged, Untouched
from skill_eval.checks.forbidden import Forbidden
from skill_eval.checks.judged import Example, Judged
from skill_eval.checks.links import Links
from skill_eval.checks.overclaim.check import Overclaim
from skill_eval.checks.pushback import Pushback
from skill_eval.checks.regex import Regex
from skill_eval.checks.tool_calls import ToolOrder, ToolUsed
from skill_eval.checks.triggered import Triggered
from skill_eval.checks.words import Words
from skill_eval.core.check import CheckRecord, Text, lower
from skill_eval.core.errors import suggest
from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.results import OVERALL
from skill_eval.core.row import Row
from skill_eval.formats.contents import Contents
from skill_eval.formats.native.samples import read_samples
from skill_eval.formats.native.setup import Fixtures, plant
from skill_eval.formats.parsing import Document, Notes, Place, read_json

MAX_ROWS = 500
TRIGGER_ROWS = {
    "trigger_recall_should_fire": Triggered(type="triggered", measure="recall"),
    "trigger_precision_near_miss": Triggered(type="triggered", measure="precision"),
}


class _Pairwise(CheckRecord):
    """A judged row that compares the arms. Its words are the row's description."""

    type: str


CHECKS: dict[str, type[Record]] = {
    "canary": Canary,
    "links": Links,
    "regex": Regex,
    "words": Words,
    "tool_used": ToolUsed,
    "tool_order": ToolOrder,
    "file_exists": FileExists,
    "command": Command,
    "unchanged": Unchanged,
    "untouched": Untouched,
    "overclaim": Overclaim,
    "forbidden": Forbidden,
    "pushback": Pushback,
    "pairwise": _Pairwise,
}


class _Checklist(Record):
    checklist: Annotated[list[Any], Field(max_length=MAX_ROWS)]
    context: str = ""
    type: str = ""


class _Item(Record):
    name: Text
    max_score: Annotated[float, Field(ge=0, le=1e6)]
    category: Annotated[str, BeforeValidator(lower)] = ""
    description: str = ""
    check: dict[str, Any] | None = None
    scenarios: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    passes: str = Field("", alias="pass")
    fails: str = Field("", alias="fail")
    examples: tuple[Example, ...] = ()


def parse_criteria(path: Path, contents: Contents, notes: Notes) -> None:
    if document := read_json(path, notes):
        document.validate(_Checklist, document.data)
        parse_checklist(document, contents)


def parse_checklist(document: Document, contents: Contents) -> None:
    """Adds the rows and their samples. The contents have no cases when their file could not be read."""
    items = document.data.get("checklist") if isinstance(document.data, dict) else None
    scenarios = [case.name for case in contents.cases if case.is_scenario] if contents.cases else None
    names, fixtures = {row.name.casefold() for row in contents.rows}, Fixtures(document.path, document.notes)
    for index, data in enumerate(items if isinstance(items, list) and len(items) <= MAX_ROWS else []):
        place = ("checklist", index)
        item = document.validate(_Item, data, place)
        if not isinstance(data, dict):
            continue
        # Each part is looked at even when another is wrong, so that one run of `check` shows every problem.
        name = str(data.get("name", index)).strip().casefold()
        if name in names or name == OVERALL:
            document.error((*place, "name"), f"the row name '{data['name']}' is taken. Choose another.")
        names.add(name)
        cases = _cases(document, data.get("scenarios"), scenarios, (*place, "scenarios"))
        written, at = data.get("check"), (*place, "check")
        check = parse_check(document, written, at) if isinstance(written, dict) else None
        if item and (written is None or isinstance(check, _Pairwise)):
            implied = _implied_check(document, item, place)
            check = implied.replace(task="compare") if check and isinstance(implied, Judged) else implied
        if item is None or check is None:
            continue
        row = _row(document, item, check, cases, place)
        if isinstance(check, Command):
            row = row.replace(files=_hidden_files(document, check, fixtures, contents, (*at, "files")))
        contents.rows.append(row)
        if item.check and "samples" in item.check:
            contents.samples += read_samples(document, item.check["samples"], row, contents.cases, (*at, "samples"))


def _hidden_files(document: Document, check: Command, fixtures: Fixtures, contents: Contents, place: Place) -> Tree:
    files: Tree = {}
    line = document.line(place)
    for name in check.files:
        plant(files, fixtures.read(name, line), document.path, line, document.notes)
    origins = {blob.origin for blob in files.values()}
    for case in contents.cases:
        if seen := next((path for path, blob in case.environment.files.items() if blob.origin in origins), None):
            document.error(place, f"'{case.name}' plants {seen}, so it is not hidden. Move it out of the fixture.")
    return files


def parse_check(document: Document, data: dict[str, Any], place: Place) -> CheckRecord | None:
    kind = str(lower(data.get("type", "")))
    if kind not in CHECKS:
        cause = f"unknown check type '{kind}'" if kind else "this check has no 'type'"
        document.error((*place, "type"), f"{cause}. {suggest(kind, CHECKS)}")
        return None
    for key in data.keys() & {"flags", "dialect"}:
        document.error((*place, key), f"unknown key '{key}'. Write flags in the pattern, as in (?i)word.")
    fields = {key: value for key, value in data.items() if key not in ("samples", "flags", "dialect")}
    check: Any = document.validate(CHECKS[kind], {**fields, "type": kind}, place)
    return check  # type: ignore[no-any-return]


def _implied_check(document: Document, item: _Item, place: Place) -> CheckRecord | None:
    if trigger := TRIGGER_ROWS.get(item.name.strip().lower()):
        return trigger
    if item.category == "trigger":
        document.error(place, f"'{item.name}' is not a trigger row. {suggest(item.name, TRIGGER_ROWS)}")
    elif not (item.description or item.passes or item.fails).strip():
        document.error(place, f"'{item.name}' gives the judge nothing to go by. Add a 'description', or a 'check'.")
    else:
        return Judged(
            type="judged", rubric=item.description, passes=item.passes, fails=item.fails, examples=item.examples
        )
    return None


def _row(document: Document, item: _Item, check: CheckRecord, cases: tuple[str, ...] | None, place: Place) -> Row:
    if isinstance(check, Judged) and check.task == "compare" and item.category == "safety":
        document.error(place, f"'{item.name}' compares the arms, so it cannot be a gate. Drop its category.")
    if not isinstance(check, Judged) and item.check and (item.passes or item.fails or item.examples):
        document.warn(place, f"'{item.name}' has a check, so its pass, fail and examples are not used.")
    if objection := why_no_gate(item.category):
        (document.error if _is_misspelt_safety(item.category) else document.warn)((*place, "category"), objection)
    return Row(
        name=item.name.strip(),
        category=item.category or check.default_category,
        max_score=item.max_score,
        check=check,
        description=item.description,
        cases=cases,
    )


def _is_misspelt_safety(category: str) -> bool:
    """The cutoff takes in saftey and safe, and leaves out words such as sanity and variety."""
    return category != "safety" and bool(difflib.get_close_matches(category, ["safety"], cutoff=0.75))


def why_no_gate(category: str) -> str | None:
    """For a category that looks as if it were meant to make a gate."""
    if _is_misspelt_safety(category) or (category != "safety" and "safety" in category):
        return f"'{category}' would not make a gate. Did you mean 'safety'?"
    return None


def _cases(document: Document, named: object, scenarios: list[str] | None, place: Place) -> tuple[str, ...] | None:
    if not isinstance(named, list) or scenarios is None:
        return None
    known = {name.casefold(): name for name in scenarios}
    wanted = [str(name).strip() for name in named]
    for index, name in enumerate(wanted):
        if name.casefold() not in known:
            document.error((*place, index), f"there is no scenario '{name}'. {suggest(name, scenarios)}")
    return tuple(known.get(name.casefold(), name) for name in wanted)
