"""The files around a skill that it may lead to. Nothing here raises an error for a name that no file could have."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob, is_binary
from skill_eval.system.git import git, repository_of, split_paths
from skill_eval.system.snapshot import is_exported, snapshot_holding

MAX_TEXT_BYTES = 300_000
MAX_LISTED = 2000
_NEVER_LISTED = re.compile(r"\.git|node_modules|\.?venv|__pycache__|\.DS_Store|\.\w+_cache|evals")


class ProjectFiles:
    """Reads the checkout, or a snapshot, whose files are written to disk as they are asked for."""

    def __init__(
        self,
        skill_folder: Path,
        project: Path | None,
        own_project: Path | None = None,
        is_listed: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        """`own_project` is the one that the skill lies in, if `project` only links to it.

        `is_listed` tells the files that git is already known not to ignore.
        """
        self.project, self._snapshot, self._is_listed = project, snapshot_holding(skill_folder), is_listed
        self._names: dict[Path, frozenset[str]] = {}
        self._below: dict[Path, tuple[Path, ...]] = {}
        self._roots = roots_around(skill_folder, project, own_project)

    def holds(self, path: Path) -> bool:
        """Whether the path lies within the project."""
        return any(map(path.is_relative_to, self._roots))

    def is_file(self, path: Path) -> bool:
        self._reveal(path)
        return _is(Path.is_file, path)

    def is_folder(self, path: Path) -> bool:
        self._reveal(path)
        return _is(Path.is_dir, path)

    def _reveal(self, path: Path) -> None:
        if self._snapshot:
            with suppress(UsageError):  # a file with a merge conflict counts as absent
                self._snapshot.reveal(path)

    def _name_in_snapshot(self, path: Path) -> str | None:
        if self._snapshot and path.is_relative_to(self._snapshot.root):
            return path.relative_to(self._snapshot.root).as_posix()
        return None

    def names_in(self, folder: Path) -> frozenset[str]:
        if folder not in self._names:
            self._reveal(folder)
            names: set[str] = set()
            with suppress(OSError):
                names.update(path.name for path in folder.iterdir())
            if self._snapshot and (name := self._name_in_snapshot(folder)):
                names.update(self._snapshot.children.get(name, ()))
            self._names[folder] = frozenset(names)
        return self._names[folder]

    def text(self, path: Path) -> str:
        """A file's text; empty if it is absent, large or binary."""
        try:
            if not self.is_file(path) or path.stat().st_size > MAX_TEXT_BYTES:
                return ""
            return searchable_text(Blob.of(path.read_bytes()))
        except OSError:
            return ""

    def below(self, folder: Path) -> list[Path]:
        """The first MAX_LISTED files in a folder, without eval sets, caches and installed packages."""
        if folder not in self._below:
            self._below[folder] = tuple(self._walk(folder))
        return list(self._below[folder])

    def _walk(self, folder: Path) -> list[Path]:
        if not self.is_folder(folder):
            return []
        if self._snapshot and (name := self._name_in_snapshot(folder)):
            with suppress(UsageError):
                self._snapshot.export(name)
        found: list[Path] = []
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if not _NEVER_LISTED.fullmatch(name))
            paths = (Path(parent, name) for name in sorted(names) if not _NEVER_LISTED.fullmatch(name))
            found += islice(filter(self.is_file, paths), MAX_LISTED - len(found))
            if len(found) == MAX_LISTED:
                break
        return found

    def main_file(self, folder: Path) -> Path | None:
        """The folder's SKILL.md, if it is a skill."""
        return next(filter(self.is_file, (folder / name for name in ("SKILL.md", "skill.md", "Skill.md"))), None)

    def skills_in(self, home: Path) -> list[Path]:
        """The skills directly in a folder of the project."""
        folders = [home / name for name in sorted(self.names_in(home))] if self.holds(home) else []
        if self._snapshot and (names := [self._name_in_snapshot(folder / "SKILL.md") for folder in folders]):
            with suppress(UsageError):  # one call of git for all, in place of one for each
                self._snapshot.export_all(filter(None, names))
        return list(filter(self.main_file, folders))

    @cached_property
    def all_skills(self) -> list[Path]:
        """The project's skills as git lists them, but for those that are some set's fixtures."""
        if not self.project:
            return []
        command = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(icase,glob)**/skill.md")
        if self._snapshot and (top := self._name_in_snapshot(self.project)):
            names = [os.path.relpath(name, top) for name in self._snapshot.below(top) if name.lower().endswith(".md")]
        else:
            names = split_paths(git(self.project, *command))
        folders = (Path(name).parent for name in names if Path(name).name.lower() == "skill.md")
        return sorted({self.project / folder for folder in folders if "evals" not in folder.parts})

    def ignored(self, paths: Sequence[Path]) -> set[Path]:
        """Those of the files that git ignores. They must lie in one repository, and behind no link."""
        paths = [path for path in paths if not self._is_listed(path)]
        repository = repository_of(paths[0]) if paths else None
        if repository is None or is_exported(repository):
            return set()
        names = b"\0".join(os.fsencode(path) for path in paths)
        return set(map(Path, split_paths(git(repository, "check-ignore", "-z", "--stdin", stdin=names))))


def roots_around(skill_folder: Path, project: Path | None, own_project: Path | None) -> tuple[Path, ...]:
    """The folders within which a skill may lead to files."""
    roots = tuple(filter(None, (project, own_project)))
    if project and skill_folder.is_relative_to(project):
        return roots
    # One of the user's own skills has the others beside it.
    return (*roots, skill_folder.parent if skill_folder.parent.name == "skills" else skill_folder)


def searchable_text(blob: Blob) -> str:
    """A file's text; empty if it is large or binary."""
    text = blob.text() if blob.size <= MAX_TEXT_BYTES else ""
    return "" if is_binary(text) else text.replace("\r\n", "\n")


def _is(test: Callable[[Path], bool], path: Path) -> bool:
    try:
        return test(path)
    except OSError:  # a word may be too long for a file's name
        return False
