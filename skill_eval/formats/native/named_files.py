"""Reads the files and folders that a set's own files name."""

import os
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import Problem
from skill_eval.core.files import Tree
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.parsing import Notes
from skill_eval.formats.registry import answer_files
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
