"""Loads a native eval set: scenarios.md and criteria.json."""

from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.command import Command
from skill_eval.formats.contents import Contents
from skill_eval.formats.native.criteria import parse_criteria
from skill_eval.formats.native.scenarios import parse_scenarios
from skill_eval.formats.parsing import Notes, find, read_text

PLACEHOLDER = "EDIT-ME:"


def load_native(folder: Path, notes: Notes, init_command: Command | None = None) -> Contents:
    missing = (
        f"this file is missing. Write a starter: {init_command}" if init_command else "this file is missing. Add it."
    )
    source, criteria = find(folder, "scenarios.md"), find(folder, "criteria.json")
    if source is None:
        notes.error(folder / "scenarios.md", None, missing)
    text = read_text(source, notes) if source else None
    for path in filter(None, (source, criteria)):
        _refuse_placeholders(path, notes)
    cases: list[Case] = []
    if source and text is not None:
        cases = [case for found in parse_scenarios(source, text, notes).values() for case in found]
        if not cases and not notes.errors:
            notes.error(source, 1, "there are no cases. Add a '## Triggers' or '## Scenarios' section.")
    scenarios = [case for case in cases if case.is_scenario]
    if criteria is None:
        if scenarios:
            notes.error(folder / "criteria.json", None, missing)
        return Contents(cases)
    contents = Contents(cases)
    parse_criteria(criteria, contents, notes)
    if scenarios and not notes.errors and all(row.is_trigger for row in contents.rows):
        notes.error(criteria, 1, "no row scores the scenarios. Add one to 'checklist'.")
    return contents


def _refuse_placeholders(path: Path, notes: Notes) -> None:
    for number, line in enumerate((read_text(path, notes) or "").split("\n"), start=1):
        if PLACEHOLDER in line:
            notes.error(path, number, "this is still the starter's placeholder. Write your own text in its place.")
