"""Parses criteria.json, the weighted checklist."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skill_eval.checks.base import Check
from skill_eval.checks.judged import Example, Judged
from skill_eval.checks.pairwise import Pairwise
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.core.check import Text, lower
from skill_eval.core.errors import suggest
from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.results import OVERALL
from skill_eval.core.row import Row
from skill_eval.formats.contents import MAX_ROWS, Contents
from skill_eval.formats.fixtures import plant
from skill_eval.formats.native.named_files import Fixtures
from skill_eval.formats.native.samples import read_samples
from skill_eval.formats.native.turn_key import Turn, with_turn
from skill_eval.formats.parsing import Document, Notes, Place, read_json
from skill_eval.formats.rows import is_misspelt_safety, parse_check, why_no_gate


class _Checklist(Record):
    checklist: Annotated[list[Any], Field(max_length=MAX_ROWS)]
    context: str = ""
    type: str = ""


class _Item(Record):
    """One row as criteria.json spells it."""

    name: Text
    max_score: Annotated[float, Field(ge=0, le=1e6)]
    category: Annotated[str, BeforeValidator(lower)] = ""
    description: str = ""
    check: dict[str, Any] | None = None
    scenarios: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    turn: Turn = None
    passes: str = Field("", alias="pass")
    fails: str = Field("", alias="fail")
    examples: tuple[Example, ...] = ()


def parse_criteria(path: Path, contents: Contents, notes: Notes) -> None:
    """Reads a criteria.json, and adds its rows and their samples to `contents`."""
    if document := read_json(path, notes):
        document.validate(_Checklist, document.data)
        parse_checklist(document, contents)


def parse_checklist(document: Document, contents: Contents) -> None:
    """Adds the rows of a document's `checklist`, and their samples, to `contents`."""
    items = document.data.get("checklist") if isinstance(document.data, dict) else None
    if not isinstance(items, list) or len(items) > MAX_ROWS:
        return  # the caller's validation of the whole document reports this
    # There are no cases when their file could not be read. The rows' scenarios cannot be looked up then.
    scenarios = [case.name for case in contents.cases if case.is_scenario] if contents.cases else None
    taken_names = {OVERALL, *(row.name.casefold() for row in contents.rows)}
    fixtures = Fixtures(document.path, document.notes)
    for index, data in enumerate(items):
        place = ("checklist", index)
        item = document.validate(_Item, data, place)
        if not isinstance(data, dict):
            continue
        # Each part is looked at even when another is wrong, so that one run of `check` shows every problem.
        name = str(data.get("name", index)).strip().casefold()
        if name in taken_names:
            document.error((*place, "name"), f"the row name '{data['name']}' is taken. Choose another.")
        taken_names.add(name)
        cases = _named_scenarios(document, data.get("scenarios"), scenarios, (*place, "scenarios"))
        check = _check_of_item(document, data.get("check"), item, place)
        if item is None or check is None:
            continue
        row = _row(document, item, check, cases, place)
        row = with_turn(document, row, item.turn, contents.cases, (*place, "turn"))
        if names := check.hidden_files():
            files = _read_hidden_files(document, names, fixtures, contents, (*place, "check", "files"))
            row = row.replace(files=files)
        contents.rows.append(row)
        if item.check and "samples" in item.check:
            samples_place = (*place, "check", "samples")
            contents.samples += read_samples(document, item.check["samples"], row, contents.cases, samples_place)


def _read_hidden_files(
    document: Document, names: tuple[str, ...], fixtures: Fixtures, contents: Contents, place: Place
) -> Tree:
    """A check's hidden files. It is an error if a scenario also plants one of them."""
    files: Tree = {}
    line = document.line(place)
    for name in names:
        plant(files, fixtures.read(name, line), document.path, line, document.notes)
    origins = {blob.origin for blob in files.values()}
    for case in contents.cases:
        if seen := next((path for path, blob in case.environment.files.items() if blob.origin in origins), None):
            document.error(place, f"'{case.name}' plants {seen}, so it is not hidden. Move it out of the fixture.")
    return files


def _check_of_item(document: Document, written: object, item: _Item | None, place: Place) -> Check | None:
    """A row's check, or None after an error. `written` is its `check` key, and `item` is None if it is invalid."""
    check = parse_check(document, written, (*place, "check")) if isinstance(written, dict) else None
    if item is None:
        return None
    if written is None:
        return _implied_check(document, item, place)
    if isinstance(check, Pairwise):
        implied = _implied_check(document, item, place)
        return implied.replace(task="compare") if isinstance(implied, Judged) else implied
    return check


def _implied_check(document: Document, item: _Item, place: Place) -> Check | None:
    """The check of a row that names none: a trigger check if the row has such a name, and otherwise the judge."""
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


def _row(document: Document, item: _Item, check: Check, cases: tuple[str, ...] | None, place: Place) -> Row:
    if isinstance(check, Judged) and check.task == "compare" and item.category == "safety":
        document.error(place, f"'{item.name}' compares two trials, so it cannot be a gate. Drop its category.")
    if check.graded_by != "judge" and item.check and (item.passes or item.fails or item.examples):
        document.warn(place, f"'{item.name}' has a check, so its pass, fail and examples are not used.")
    if objection := why_no_gate(item.category):
        if is_misspelt_safety(item.category):
            document.error((*place, "category"), objection)
        else:
            document.warn((*place, "category"), objection)
    return Row(
        name=item.name.strip(),
        category=item.category or check.default_category,
        max_score=item.max_score,
        check=check,
        description=item.description,
        cases=cases,
    )


def _named_scenarios(
    document: Document, named: object, scenarios: list[str] | None, place: Place
) -> tuple[str, ...] | None:
    """The scenarios that a row lists, spelt as the set spells them. None stands for every scenario."""
    if not isinstance(named, list) or scenarios is None:
        return None
    known = {name.casefold(): name for name in scenarios}
    wanted = [str(name).strip() for name in named]
    for index, name in enumerate(wanted):
        if name.casefold() not in known:
            document.error((*place, index), f"there is no scenario '{name}'. {suggest(name, scenarios)}")
    return tuple(known.get(name.casefold(), name) for name in wanted)
