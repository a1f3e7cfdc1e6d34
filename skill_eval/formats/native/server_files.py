"""Collects the files that a stdio server's definition names, so that it runs on any machine and counts in the key."""

import os
import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any, Self

from skill_eval.core.errors import Problem
from skill_eval.core.files import Tree
from skill_eval.core.servers import (
    COPIES,
    PATH_IN_FOLDER,
    PLUGIN_ROOT,
    PROJECT_FOLDER,
    SET_FOLDER,
    is_script,
    with_texts_changed,
)
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.ignored import without_caches
from skill_eval.formats.parsing import Document, Notes, Place, find
from skill_eval.formats.subjects.eval_files import eval_material
from skill_eval.formats.subjects.owners import folders_above
from skill_eval.formats.subjects.plugin import MANIFEST, plugin_name
from skill_eval.formats.trees import BadPath, real_path
from skill_eval.system.git import repository_of

_INSTALLED = ("node_modules", ".venv", "venv")
_NEVER_COPIED = (*_INSTALLED, "evals", "graders", "mocks", "SKILL.md", "scenarios.md", "prompt.md", "case.yaml")
_PACKAGE_FILES = ("package.json", "pyproject.toml")
_FOLDER_FLAGS = ("--directory", "--project", "--prefix", "--cwd", "--from")
_WITHOUT_BRACES = re.compile(rf"\$({'|'.join(COPIES)})\b")
_WHOLE_FOLDER = re.compile(rf"\$\{{({SET_FOLDER}|{PLUGIN_ROOT})\}}(?!\"?/[^\s\"';:])")


@dataclass(frozen=True)
class SourceFolders:
    """The folders from which a set's servers may take files."""

    eval_set: Path
    plugin: Path | None
    project: Path

    @classmethod
    def around(cls, eval_set: Path) -> Self:
        above = folders_above(eval_set)
        plugin = next((folder for folder in above if (folder / MANIFEST).is_file()), None)
        marked = (folder for folder in above if (folder / ".mcp.json").is_file() or (folder / ".claude").is_dir())
        return cls(eval_set, plugin, repository_of(eval_set) or plugin or next(marked, eval_set.parent))

    @property
    def plugin_name(self) -> str:
        return plugin_name(self.plugin) if self.plugin else ""


@dataclass
class ServerFiles:
    folders: SourceFolders
    document: Document
    """The file that holds the definition. Relative paths start at its folder."""
    place: Place
    found: Tree = field(default_factory=dict)
    _listings: Notes = field(default_factory=Notes)
    """Kept apart from the set's notes, whose warnings are about planted files."""

    @property
    def ignored(self) -> list[Path]:
        """What git ignores in the copied folders, and the server therefore lacks."""
        read = {path for path, _, _ in self._listings.fixtures} | {self.folders.eval_set}
        paths = {path for listing in self._listings.fixtures.values() for path in listing.left_out} - read
        missed = (path for path in paths if path.name not in _NEVER_COPIED and path.parent != self.folders.eval_set)
        return without_caches(sorted(missed))

    def portable(self, definition: dict[str, Any]) -> dict[str, Any]:
        """The definition with each path written from one of the folder variables. Its files are added to `found`."""
        changed: dict[str, Any] = with_texts_changed(definition, lambda text: _WITHOUT_BRACES.sub(r"${\1}", text))
        changed["command"] = self._word(changed["command"], is_code=True)
        if "args" in changed:
            pairs = pairwise(["", *changed["args"]])
            changed["args"] = [self._argument(word, before) for before, word in pairs]
        if "cwd" in changed:
            changed["cwd"] = self._word(changed["cwd"], is_code=True, takes_folder=True)
        if "env" in changed:
            changed["env"] = {name: self._word(value) for name, value in changed["env"].items()}
        return changed

    def _argument(self, word: str, before: str) -> str:
        if word.startswith("--") and "=" in word:
            flag, _, value = word.partition("=")
            return f"{flag}={self._argument(value, flag)}"
        return self._word(word, is_code=before in _FOLDER_FLAGS, takes_folder=before in _FOLDER_FLAGS)

    def _word(self, word: str, is_code: bool = False, takes_folder: bool = False) -> str:
        """`is_code` says that the word names a program, and `takes_folder` that it can only be a folder."""
        if "${" not in word:
            return self._plain_path(word, is_code, takes_folder)
        variable, slash, rest = word.removeprefix("${").partition("}/")
        root = self._root(variable) if variable in COPIES and slash else None
        if root and rest and os.path.lexists(real_path(root, rest)):  # it may hold spaces
            return self._copied(_joined(root, rest), rest, is_code)
        if takes_folder and word == f"${{{PROJECT_FOLDER}}}":
            return self._copied(self.folders.project, word, is_code)
        for name in _WHOLE_FOLDER.findall(word):
            if folder := self._root(name):
                self._copied(folder, f"${{{name}}}", is_code)
        return PATH_IN_FOLDER.sub(self._path_in_text, word)

    def _plain_path(self, word: str, is_code: bool, takes_folder: bool) -> str:
        """A word is taken for a path only if it looks like one: `run` may also be the name of a folder."""
        path = _joined(self.document.path.parent, word)
        is_path = takes_folder or is_script(word) or (bool(re.search(r"[./\\]", word)) and word.strip("./") != "")
        is_in_project = path.is_relative_to(self.folders.project) and not Path(word).is_absolute()
        if not (is_path and is_in_project and os.path.lexists(path)):
            return word
        return self._copied(path, word, is_code)

    def _path_in_text(self, match: re.Match[str]) -> str:
        variable, name = match["variable"], match["path"]
        if (root := self._root(variable)) is None:
            return match[0]
        if os.path.lexists(path := _joined(root, name)):
            portable = self._copied(path, name, is_code=False)
            return portable.replace("}/", '}"/', 1) if '}"/' in match[0] else portable
        if variable == SET_FOLDER or is_script(name):
            message = f"'{name}' does not exist in {root.name}/. Add it, or mend the path."
            self.document.notes.absent.append(Problem(self.document.path, self.document.line(self.place), message))
        return match[0]

    def _root(self, variable: str) -> Path | None:
        folders = self.folders
        root = {SET_FOLDER: folders.eval_set, PLUGIN_ROOT: folders.plugin, PROJECT_FOLDER: folders.project}[variable]
        if root is None:
            self._error(f"${{{PLUGIN_ROOT}}} has no value, as the set is in no plugin. Write ${SET_FOLDER}/PATH.")
        return root

    def _copied(self, path: Path, written: str, is_code: bool) -> str:
        """Adds the file or folder to `found`, a script together with the folder that it is in. Returns its new path."""
        folders = self.folders
        roots = {SET_FOLDER: folders.eval_set, PLUGIN_ROOT: folders.plugin, PROJECT_FOLDER: folders.project}
        holders = [(variable, root) for variable, root in roots.items() if root and path.is_relative_to(root)]
        if holders and set(_INSTALLED).intersection(path.relative_to(holders[-1][1]).parts):
            fix = "Name the program alone, and list its packages under 'python' or 'node'."
            self._error(f"'{written}' is installed on this machine only. {fix}")
        elif not holders or not path.resolve().is_relative_to(folders.project):
            self._error(f"'{written}' is outside the project. Copy it into {folders.eval_set.name}/.")
        else:
            variable, root = holders[0]
            inner = path.relative_to(root).as_posix()
            for part in self._parts(path, root, is_code):
                self._add(part, root, COPIES[variable])
            name = PurePosixPath(COPIES[variable], inner).as_posix()
            if not any(f"{found}/".startswith(f"{name}/") for found in self.found):
                self._error(f"'{written}' is empty, or would hand the server the answers. Name its own files.")
            return f"${{{variable}}}" if inner == "." and variable != PROJECT_FOLDER else f"${{{variable}}}/{inner}"
        return written

    def _parts(self, path: Path, root: Path, is_code: bool) -> list[Path]:
        """What is copied for a path. A script that lies at the top of the set or the project comes alone."""
        if path == self.folders.eval_set:
            return []
        if path.is_dir() or not (is_code or is_script(path.name)):
            return [path]
        above = [folder for folder in path.parents if folder.is_relative_to(root)]
        package_files = [folder / name for folder in above for name in _PACKAGE_FILES if (folder / name).is_file()]
        whole = [path.parent, *(file.parent for file in package_files[:1])]
        tops = (self.folders.eval_set, self.folders.project)
        return [
            *(folder for folder in whole if folder not in tops or folder == self.folders.plugin),
            path,
            *package_files[:1],
        ]

    def _add(self, path: Path, root: Path, prefix: str) -> None:
        skip = [self.folders.eval_set, *filter(None, (find(path, name) for name in (*_NEVER_COPIED, ".git")))]
        skip = [each for each in skip if not path.is_relative_to(each)]
        try:
            files = read_fixture(path, self.folders.project, self._listings, skip)
        except BadPath as error:
            self._error(f"in '{path.name}', {error}")
            return
        answers = tuple(eval_material(files))
        folder = (path if path.is_dir() else path.parent).relative_to(root)
        for name, blob in files.items():
            is_answer = name in answers or name.startswith(tuple(each for each in answers if each.endswith("/")))
            if not is_answer and not set(_NEVER_COPIED).intersection(name.split("/")):
                self.found[PurePosixPath(prefix, folder.as_posix(), name).as_posix()] = blob

    def _error(self, message: str) -> None:
        self.document.error(self.place, message)


def _joined(folder: Path, name: str) -> Path:
    """The path without `..`. Its last link is not followed: a virtual environment's python is one."""
    parent, _, last = name.replace("\\", "/").rstrip("/").rpartition("/")
    if last in ("", ".", "..") or len(last) > 60:
        return real_path(folder, name)
    return real_path(folder, parent) / last
