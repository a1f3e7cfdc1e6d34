"""skill-eval.json: native rows and setup laid over a set in another tool's format, which that tool ignores."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from skill_eval.core.case import Case
from skill_eval.core.check import Text
from skill_eval.core.errors import suggest
from skill_eval.core.record import Record
from skill_eval.formats.contents import MAX_ROWS, Contents
from skill_eval.formats.fixtures import plant
from skill_eval.formats.native.criteria import parse_checklist
from skill_eval.formats.native.setup import SetupBlock
from skill_eval.formats.native.setup_keys import Setup
from skill_eval.formats.parsing import Notes, read_json


class _Setup(Setup):
    turns: tuple[Text, ...] = ()
    """What the user says next."""


class _Extras(Record):
    checklist: Annotated[list[Any], Field(max_length=MAX_ROWS)] = []
    setup: dict[str, _Setup] = {}
    """Setup blocks, by a scenario's name or a glob of names."""


def add_extras(path: Path, contents: Contents, notes: Notes) -> None:
    """Applies the setup blocks of skill-eval.json to the cases in `contents`, and adds its rows."""
    document = read_json(path, notes)
    if document is None or (extras := document.validate(_Extras, document.data)) is None:
        return
    names = [case.name for case in contents.cases if case.is_scenario]
    for glob, setup in extras.setup.items():
        chosen = {name for name in names if name == glob or fnmatchcase(name.casefold(), glob.casefold())}
        if not chosen:
            document.error(("setup", glob), f"there is no scenario '{glob}'. {suggest(glob, names)}")
        block = SetupBlock(setup, document, ("setup", glob))
        for index, case in enumerate(contents.cases):
            if case.name in chosen:
                contents.cases[index] = _with_setup(case, block, setup.turns)
    parse_checklist(document, contents)


def _with_setup(case: Case, block: SetupBlock, turns: tuple[str, ...]) -> Case:
    files = dict(case.environment.files)
    plant(files, block.files, block.document.path, block.line("files"), block.document.notes)
    adds_rules = any(name.endswith("CLAUDE.md") for name in files.keys() - case.environment.files.keys())
    case = block.applied_to(case.with_environment(files=files)).with_conversation(
        prompts=(*case.conversation.prompts, *turns)
    )
    return case.with_environment(loads_rules=case.environment.loads_rules or adds_rules)
