"""Loads Tessl scenarios: folders that hold task.md and criteria.json."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, ConfigDict, Field

from skill_eval.checks.judged import Judged
from skill_eval.core.case import Case, Conversation, Environment
from skill_eval.core.errors import Problem
from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.wording import listed
from skill_eval.formats.case_defaults import TASK_LIMITS, TASK_TOOLS
from skill_eval.formats.contents import MAX_CASES, MAX_ROWS, Contents, unused_name
from skill_eval.formats.fixtures import plant, read_fixture
from skill_eval.formats.parsing import Document, Notes, find, read_json, read_text
from skill_eval.formats.rows import why_no_gate
from skill_eval.formats.tessl.recognition import scenario_folders
from skill_eval.formats.trees import BadPath, planted_path, real_path
from skill_eval.storage.agent_folders import is_agents_folder

_FILE_MARKER = re.compile(r"^={5,} *(?:FILE: *(.+?)|END(?: OF)? FILE.*?) *={5,} *\n?", re.MULTILINE)
_SECTION = re.compile(r"^(#{1,2} +.+\n)", re.MULTILINE)
_ANSWER_HEADING = re.compile(r"expected behaviou?r|success criteria|failure (conditions|modes)|what this eval")
_ANSWER_FILES = ("criteria.json", "task.md", "scenario.json")
_NOT_AN_INPUT = re.compile(
    r"(?i)(?:criteria|scenario|results|skill-eval)\.json|(?:task|answers|readme|results)\.md|capability\.txt"
    r"|history\.jsonl|report\.html|calibration\.jsonl?|calibration-images|partial|local|by-model|\..*"
)


class _Lenient(Record):
    """A record that keeps unknown keys, so that a warning can name them."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class _Item(_Lenient):
    name: str = Field("", validation_alias=AliasChoices("name", "criterion", "id"))
    description: str = ""
    max_score: float = Field(ge=0, le=1e6, validation_alias=AliasChoices("max_score", "weight"))
    category: str = "quality"


class _Criteria(_Lenient):
    checklist: list[_Item] = Field(
        min_length=1, max_length=MAX_ROWS, validation_alias=AliasChoices("checklist", "criteria")
    )
    context: str = ""
    type: str = ""
    name: str = ""
    total: float | None = None


class _Scenario(_Lenient):
    description: str = ""
    include: Annotated[list[str], Field(max_length=1000)] = []


def load_tessl(source: Path, notes: Notes) -> Contents:
    contents, folders = Contents(), scenario_folders(source)
    if len(folders) > MAX_CASES:
        notes.error(source, None, f"over the limit of {MAX_CASES:,} cases. Split the set.")
        return contents
    for folder in folders:
        name = folder.name if folder == source else folder.relative_to(source).as_posix()
        _add_scenario(folder, name, contents, notes)
    for orphan in (child for child in source.iterdir() if find(child, "criteria.json") and not find(child, "task.md")):
        notes.error(orphan / "task.md", None, "this file is missing. Add it, or remove criteria.json.")
    if stray := [path.name for path in sorted(source.glob("scenario*.md"))]:
        notes.warn(
            source / stray[0],
            None,
            f"{listed(stray)} will not run. A scenario is a folder with task.md and criteria.json.",
        )
    return contents


def _add_scenario(folder: Path, name: str, contents: Contents, notes: Notes) -> None:
    task, criteria = find(folder, "task.md"), find(folder, "criteria.json")
    assert task
    text = read_text(task, notes)
    if criteria is None:
        notes.error(folder / "criteria.json", None, "this file is missing. Add it, or remove task.md.")
        return
    if text is not None and not text.strip():
        notes.error(task, 1, "the task is empty. Write it.")
        return
    document = read_json(criteria, notes)
    if document is None or text is None:
        return
    blockers: list[Problem] = []
    files = _embedded_files(text) | _included_files(folder, blockers, notes)
    case = Case(
        name=name,
        conversation=Conversation(prompts=(_prompt(task, text, notes),)),
        environment=Environment(files=files),
        tools=TASK_TOOLS,
        limits=TASK_LIMITS,
        blockers=tuple(map(str, blockers)),
    )
    contents.cases.append(case)
    contents.rows += _rows(document, name)
    if answers := find(folder, "answers.md"):
        notes.warn(answers, None, "this file is not used. Script the user's `answers` in skill-eval.json.")
    _report_unplanted(folder, files, notes)


def _report_unplanted(folder: Path, files: Tree, notes: Notes) -> None:
    origins = [blob.origin for blob in files.values() if isinstance(blob.origin, Path)]
    others = (
        path for path in sorted(folder.iterdir()) if not (_NOT_AN_INPUT.fullmatch(path.name) or is_agents_folder(path))
    )
    if unused := [path.name for path in others if not any(origin.is_relative_to(path) for origin in origins)]:
        fix = 'List what the agent needs under "include" in scenario.json.'
        notes.warn(folder, None, f"neither planted nor run: {listed(unused)}. {fix}")


def _rows(document: Document, case: str) -> list[Row]:
    if (criteria := document.validate(_Criteria, document.data)) is None:
        return []
    _report_unused(document, criteria, *criteria.checklist)
    rows, taken = [], set[str]()
    for index, item in enumerate(criteria.checklist):
        if not (rubric := ": ".join(filter(None, [item.name.strip(), item.description.strip()]))):
            document.error(("checklist", index), "this item gives the judge nothing to go by. Add a 'description'.")
        name = unused_name(item.name.strip()[:80] or str(index + 1), taken)
        taken.add(name.casefold())
        if objection := why_no_gate(item.category.strip().lower()):
            document.warn(("checklist", index, "category"), objection)
        check = Judged(type="judged", rubric=rubric, context=criteria.context, target="work")
        fields: dict[str, Any] = {"category": item.category.strip().lower(), "description": item.description}
        rows.append(Row(name=f"{case}/{name}", max_score=item.max_score, check=check, cases=(case,), **fields))
    return rows


def _report_unused(document: Document, *records: _Lenient) -> None:
    if keys := dict.fromkeys(key for record in records for key in record.model_extra or ()):
        document.warn((), f"these fields have no effect here: {', '.join(keys)}.")


def _prompt(task: Path, text: str, notes: Notes) -> str:
    """The text of task.md. If it has a "User prompt" section, the sections that spell out the answer are cut."""
    top, *parts = _SECTION.split(text)
    sections = [
        (heading.strip("# \n").lower(), heading + body) for heading, body in zip(parts[::2], parts[1::2], strict=True)
    ]
    kept = [section for title, section in sections if not _ANSWER_HEADING.match(title)]
    if len(kept) == len(sections) or not any(title.startswith("user prompt") for title, _ in sections):
        return text.strip()
    notes.warn(
        task, None, "its sections on expected behaviour and criteria are not sent, since they give the answer away."
    )
    return "".join([top, *kept]).strip()


def _embedded_files(text: str) -> Tree:
    """The files written out in the task's text. One whose path cannot be planted is left for the agent to extract."""
    _, *parts = _FILE_MARKER.split(text)
    files: Tree = {}
    for name, content in zip(parts[::2], parts[1::2], strict=True):
        if name:  # an END FILE marker has none
            with suppress(BadPath):
                files[planted_path(name)] = Blob.of(content.strip("\n") + "\n")
    return files


def _included_files(folder: Path, blockers: list[Problem], notes: Notes) -> Tree:
    """The files that scenario.json lists under `include`, or else the contents of the scenario's fixture/."""
    path = find(folder, "scenario.json")
    document = read_json(path, notes) if path else None
    scenario = document.validate(_Scenario, document.data) if document else None
    if document and scenario:
        _report_unused(document, scenario)
    wanted = {name: name for name in scenario.include} if scenario else {}
    if not wanted and (fixture := find(folder, "fixture")):
        wanted = {fixture.name: "."}
    files: Tree = {}
    for name, destination in wanted.items():
        source, file = real_path(folder, name), path or folder
        try:
            if not source.is_relative_to(folder) or not source.exists() or source.name.lower() in _ANSWER_FILES:
                raise BadPath("is not an input in the scenario's folder. Add it there.")
            found = read_fixture(source, folder, notes, [folder / answer for answer in _ANSWER_FILES])
        except BadPath as error:
            blockers.append(Problem(file, document.line(["include"]) if document else None, f"'{name}' {error}"))
            continue
        placed = {f"{destination}/{inner}" if source.is_dir() else destination: blob for inner, blob in found.items()}
        plant(files, placed, file, None, notes)
    return files
