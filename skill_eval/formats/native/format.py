"""The native format: scenarios.md and criteria.json in one folder."""

from pathlib import Path

from skill_eval.formats.base import Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.evals_json.format import EvalsJson
from skill_eval.formats.evals_json.recognition import json_sets
from skill_eval.formats.parsing import find


class Native(Format):
    description = "scenarios.md"
    file_names = ("scenarios.md", "criteria.json")
    answer_files = ("criteria.json",)
    takes_extras = False
    has_near_misses = True
    wins_over_inner_folders = True

    def recognises(self, source: Path) -> bool:
        return find(source, "scenarios.md") is not None

    def recognises_incomplete(self, source: Path) -> bool:
        return find(source, "criteria.json") is not None

    def read(self, request: ReadRequest) -> Contents:
        from skill_eval.formats.native.loader import load_native

        return load_native(request.source, request.notes, request.init_command)

    def is_second_set(self, other: Format, source: Path) -> bool:
        """Whether the `other` format has a set here. Folders that look like cases are taken for fixtures."""
        if isinstance(other, EvalsJson):
            return bool(json_sets(source))
        return any(find(source, name) for name in other.answer_files)

    def find_owner(self, source: Path) -> Path | None:
        return source.parent if find(source.parent, "SKILL.md") else None
