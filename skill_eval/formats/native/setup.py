"""A scenario's setup block, and the fixture files that it copies into the workspace."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from skill_eval.core.case import Case
from skill_eval.core.errors import Problem
from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.script import Answer, Approval
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.parsing import Notes
from skill_eval.formats.registry import answer_files
from skill_eval.formats.tool_names import tool_name
from skill_eval.formats.trees import BadPath, real_path

# Never planted from a set's folder, nor are the answer files of any format.
_OWN_FILES = {
    "scenarios.md",
    "calibration.jsonl",
    "calibration.json",
    "results.json",
    "skill-eval.json",
    "history.jsonl",
    "results.md",
    "report.html",
    "aggregate-result.json",
}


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


class Setup(Record):
    """The keys of a scenario's setup block."""

    files: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    tools: Annotated[tuple[Annotated[str, AfterValidator(tool_name)], ...] | None, BeforeValidator(_as_list)] = None
    max_turns: Annotated[int, Field(ge=1, le=1000)] | None = None
    timeout_s: Annotated[float, Field(gt=0, le=7200)] | None = None
    tags: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    answers: Annotated[tuple[Answer, ...], BeforeValidator(_as_answers)] = ()
    approvals: tuple[Approval, ...] = ()

    @field_validator("approvals")
    @classmethod
    def _known_tools(cls, approvals: tuple[Approval, ...]) -> tuple[Approval, ...]:
        return tuple(
            each if each.tool.startswith("mcp__") else each.replace(tool=tool_name(each.tool)) for each in approvals
        )

    def applied_to(self, case: Case) -> Case:
        """The case with every key that was given, apart from `files`."""
        if "tags" in self.model_fields_set:
            case = case.replace(tags=self.tags)
        if self.tools is not None:
            case = case.replace(tools=case.tools.replace(offered=self.tools))
        limits = self._given("max_turns", "timeout_s")
        return case.with_conversation(**self._given("answers", "approvals")).replace(
            limits=case.limits.replace(**limits)
        )

    def _given(self, *keys: str) -> dict[str, Any]:
        return {key: value for key, value in self if key in keys and key in self.model_fields_set and value is not None}


@dataclass
class Fixtures:
    """Reads the fixtures that one file of a set names, and reports problems in that file."""

    file: Path
    notes: Notes

    def read(self, name: str, line: int) -> Tree:
        """A fixture folder's contents, or one fixture file under its own name. Empty if it cannot be planted."""
        folder = self.file.parent
        path, withheld = real_path(folder, name), _OWN_FILES.union(answer_files())
        if not path.is_relative_to(folder):
            self.notes.error(
                self.file, line, f"'{name}' is outside {folder.name}/. Copy it into {folder.name}/fixtures/."
            )
        elif path == folder or (path.parent == folder and path.name.lower() in withheld):
            self.notes.error(self.file, line, f"'{name}' would hand the agent the answers. Name a fixture instead.")
        elif not os.path.lexists(path):
            self.notes.absent.append(Problem(self.file, line, f"'{name}' does not exist. Add it to {folder.name}/."))
        else:
            try:
                return read_fixture(path, folder, self.notes, [folder / each for each in sorted(withheld)])
            except BadPath as error:
                self.notes.error(self.file, line, f"in '{name}', {error}")
        return {}
