"""Loads skill-creator's and agentskills.io's evals.json and trigger sets, in their common dialects."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from skill_eval.checks.judged import Judged
from skill_eval.checks.triggered import TRIGGER_ROWS
from skill_eval.core.case import Case, Conversation, Environment
from skill_eval.core.errors import Problem
from skill_eval.core.files import Blob, Tree
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import names_skill
from skill_eval.formats.case_defaults import TASK_LIMITS, TASK_TOOLS, TRIGGER_LIMITS
from skill_eval.formats.contents import INPUT_FILES_LABEL, MAX_CASES, Contents, unused_name
from skill_eval.formats.evals_json.assertions import read_assertion
from skill_eval.formats.evals_json.recognition import LIST_KEYS, items_in
from skill_eval.formats.fixtures import plant, read_fixture
from skill_eval.formats.parsing import Document, Notes, Place, read_json
from skill_eval.formats.subjects.eval_files import PROMPT_KEYS
from skill_eval.formats.trees import BadPath
from skill_eval.system.git import repository_of

MAX_LISTED_FILES = 20
_CHECK_KEYS = ("expectations", "assertions", "expected_behavior", "expected_behaviors")
_EXPECTED_KEYS = ("expected_output", "ground_truth")
_TRIGGER_KEYS = ("should_trigger", "expected_trigger")
_SKILL_KEYS = ("skill", "expect_skill", "expected_skill")
_NAME_KEYS = ("name", "eval_name", "id")
_FOR_PEOPLE = ("description", "about", "notes", "why", "rationale", "version", "updated", "$schema")
_USED_BY_ALL = {*PROMPT_KEYS, *_NAME_KEYS, *_FOR_PEOPLE, "skill_name", "tags", "category", "files"}


def load_json_sets(paths: Sequence[Path], subject: Subject | None, notes: Notes) -> Contents:
    contents = Contents()
    for path in paths:
        if document := read_json(path, notes):
            _SetReader(document, subject, contents, paths).read()
    for name, check in TRIGGER_ROWS.items():
        scored_kind = "should_fire" if check.measure == "recall" else "should_not_fire"
        if any(case.kind == scored_kind for case in contents.cases):
            contents.rows.append(Row(name=name, category="trigger", max_score=1, check=check))
    return contents


def _first(item: dict[str, Any], keys: Sequence[str]) -> Any:
    """The value of the first of the keys that the item has and that is not empty."""
    return next((item[key] for key in keys if item.get(key) not in (None, "", [])), None)


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def _with_file_names(prompt: str, files: Tree) -> str:
    """The prompt, followed by a list of the input files that it does not mention."""
    unmentioned = [path for path in files if path not in prompt]
    if not unmentioned:
        return prompt
    shown = unmentioned[:MAX_LISTED_FILES]
    if len(unmentioned) > MAX_LISTED_FILES:
        shown.append("...")
    return prompt + INPUT_FILES_LABEL + ", ".join(shown)


@dataclass
class _SetReader:
    """Adds the cases and rows of one JSON file to `contents`."""

    document: Document
    subject: Subject | None
    contents: Contents
    set_files: Sequence[Path]
    """All the JSON files of the set. They hold the answers, so none may be an input."""
    ignored: dict[str, None] = field(default_factory=dict)
    """The keys that had no effect, in the order in which they were met."""

    def read(self) -> None:
        data, items = self.document.data, list(items_in(self.document.data))
        if not items:
            shape = 'Write {"evals": [{"prompt": ...}]}, or [{"query": ..., "should_trigger": true}].'
            self.document.error((), f"there are no cases. {shape}")
            return
        if len(items) + len(self.contents.cases) > MAX_CASES:
            self.document.error((), f"over the limit of {MAX_CASES:,} cases. Split the set.")
            return
        if isinstance(data, dict) and items[0][0]:
            self._ignore(
                data, {*LIST_KEYS, *_FOR_PEOPLE, "skill", "skill_name", "name", "should_trigger", "should_not_trigger"}
            )
        for place, item in items:
            prompt = _first(item, PROMPT_KEYS) if isinstance(item, dict) else None
            if not isinstance(prompt, str) or not prompt.strip():
                self.document.error(place, "this case has no prompt. Add 'prompt', as text.")
            elif item.keys() & _TRIGGER_KEYS and not _first(item, (*_CHECK_KEYS, *_EXPECTED_KEYS)):
                self._trigger(item, prompt, place)
            else:
                self._scenario(item, prompt, place)
        if self.ignored:
            self.document.warn((), f"these fields have no effect here: {', '.join(self.ignored)}.")

    def _ignore(self, item: dict[str, Any], used: set[str]) -> None:
        self.ignored |= dict.fromkeys(key for key in item if key not in used)

    def _case_fields(self, item: dict[str, Any], prompt: str, place: Place, fallback: str) -> dict[str, Any]:
        """The fields of a Case that scenarios and trigger prompts fill in the same way."""
        blockers: list[Problem] = []
        files = self._files(item.get("files"), (*place, "files"), blockers)
        return {
            "name": self.contents.unused_case_name(self._name(item, place, fallback)),
            "conversation": Conversation(prompts=(_with_file_names(prompt, files),)),
            "environment": Environment(files=files),
            "tags": tuple(str(tag) for key in ("tags", "category") for tag in _as_list(item.get(key))),
            "skill": self._skill(item, place, blockers),
            "blockers": tuple(map(str, blockers)),
        }

    def _name(self, item: dict[str, Any], place: Place, fallback: str) -> str:
        """A case's name. A case that is a whole file goes by its folder's name, and not by its id."""
        name = _first(item, _NAME_KEYS if place else ("name", "eval_name"))
        if not place and not name:
            name = self.document.path.parent.name
        number = str(name).removesuffix(".0")
        return f"eval-{number}" if number.isdecimal() else str(name or fallback).strip()

    def _skill(self, item: dict[str, Any], place: Place, blockers: list[Problem]) -> str | None:
        """Which of a plugin's skills the case says it is for. None if it names none, or the subject is no plugin."""
        key = next((key for key in _SKILL_KEYS if isinstance(item.get(key), str) and item[key]), None)
        if key is None or self.subject is None:
            return None
        found = next((name for name in self.subject.skill_names if names_skill(item[key], name)), None)
        if found is None and key == "skill":
            message = f"the case is for the skill '{item[key]}', which {self.subject.name} lacks. Add it. A run with --case can pick the other cases."
            blockers.append(Problem(self.document.path, self.document.line((*place, key)), message))
        elif found is None:
            self.ignored[key] = None
        return found if self.subject.kind == "plugin" else None

    def _trigger(self, item: dict[str, Any], prompt: str, place: Place) -> None:
        key = next(key for key in _TRIGGER_KEYS if key in item)
        if (wanted := {"true": True, "false": False}.get(str(item[key]).lower())) is None:
            self.document.error((*place, key), f"'{key}' must be true or false.")
            return
        self._ignore(item, {*_USED_BY_ALL, *_TRIGGER_KEYS, *_SKILL_KEYS})
        kind = "should_fire" if wanted else "should_not_fire"
        number = sum(case.kind == kind for case in self.contents.cases) + 1
        fields = self._case_fields(item, prompt, place, f"{kind.replace('_', '-')}-{number}")
        self.contents.cases.append(Case.model_validate({**fields, "limits": TRIGGER_LIMITS, "kind": kind}))

    def _scenario(self, item: dict[str, Any], prompt: str, place: Place) -> None:
        self._ignore(item, {*_USED_BY_ALL, *_CHECK_KEYS, *_EXPECTED_KEYS, *_SKILL_KEYS, "forbidden_behaviors"})
        fields = self._case_fields(item, prompt, place, f"eval-{len(self.contents.cases) + 1}")
        case = Case(**fields, tools=TASK_TOOLS, limits=TASK_LIMITS)
        self.contents.cases.append(case)
        self._add_rows(case, item, place)

    def _add_rows(self, case: Case, item: dict[str, Any], place: Place) -> None:
        """Adds a row for each assertion. The expected output is their context, or the one row if there is none."""
        expected = "\n".join(map(str, _as_list(_first(item, _EXPECTED_KEYS))))
        written: list[tuple[Place, Any]] = [
            ((*place, key, n), each) for key in _CHECK_KEYS for n, each in enumerate(_as_list(item.get(key)))
        ]
        written += [
            (place, f"The assistant does not do this: {text}") for text in _as_list(item.get("forbidden_behaviors"))
        ]
        context = f"What a good outcome looks like: {expected}" if expected and written else ""
        if expected and not written:
            written = [(place, {"name": "expected", "text": f"The outcome matches this description: {expected}"})]
        taken: set[str] = set()
        for number, (at, each) in enumerate(written, start=1):
            if (found := read_assertion(self.document, each, at, self.ignored)) is not None:
                label, text, check = found
                name = unused_name(label or str(number), taken)
                taken.add(name.casefold())
                check = check.replace(context=context) if isinstance(check, Judged) else check
                row = Row(name=f"{case.name}/{name}", max_score=1, check=check, description=text, cases=(case.name,))
                self.contents.rows.append(row)

    def _files(self, listed: object, place: Place, blockers: list[Problem]) -> Tree:
        files: Tree = {}
        entries = (
            [{"path": name, "content": text} for name, text in listed.items()]
            if isinstance(listed, dict)
            else _as_list(listed)
        )
        for index, entry in enumerate(entries):
            line = self.document.line((*place, index))
            name, content = (entry.get("path"), entry.get("content")) if isinstance(entry, dict) else (entry, None)
            if not isinstance(name, str) or not isinstance(content, str | None):
                self.document.error((*place, index), 'an input file is a path, or {"path": ..., "content": ...}.')
                continue
            try:
                found = self._from_disk(name) if content is None else {name: Blob.of(content)}
                plant(files, found, self.document.path, line, self.document.notes)
            except BadPath as error:
                blockers.append(Problem(self.document.path, line, f"the input file '{name}' {error}"))
        return files

    def _from_disk(self, name: str) -> Tree:
        """The files for an input's path, which starts at the skill's folder or, in some sets, at the set's own."""
        folder = self.document.path.parent
        roots = [*([self.subject.path] if self.subject else []), folder.parent, folder]
        relative = PurePosixPath(name.replace("\\", "/").replace("\0", ""))
        paths = (Path(os.path.realpath(root / relative)) for root in roots)
        if (path := next((path for path in paths if os.path.lexists(path)), None)) is None:
            raise BadPath("does not exist. Add it, with its path starting at the skill's folder.")
        boundary = next((root for root in (repository_of(folder), *roots) if root and path.is_relative_to(root)), None)
        if boundary is None or ".git" in path.relative_to(boundary).parts:
            raise BadPath("lies outside the project. Copy it beside the set.")
        if any(file.is_relative_to(path) for file in self.set_files):
            raise BadPath("would hand the agent the answers. Name only the inputs.")
        destination = PurePosixPath(relative.name) if ".." in relative.parts or relative.is_absolute() else relative
        found = read_fixture(path, boundary, self.document.notes)
        if path.is_dir():
            return {f"{destination}/{inner}": blob for inner, blob in found.items()}
        return {str(destination): blob for blob in found.values()}
