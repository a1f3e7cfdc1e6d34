"""Files as a commit or the index has them, written to a temporary folder. The checkout is never touched."""

import os
import re
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path
from skill_eval.system.git import git, git_line, repository_of, split_paths

PLAIN_MODE, EXECUTABLE_MODE, LINK_MODE = "100644", "100755", "120000"
_open_snapshots: dict[Path, "Snapshot"] = {}


@dataclass(eq=False)
class Snapshot:
    repository: Path
    root: Path
    env: Mapping[str, str]

    @cached_property
    def modes(self) -> dict[str, str]:
        """Git's file mode by path."""
        entries = split_paths(git(self.repository, "ls-files", "--stage", "-z", env=self.env))
        return {entry.partition("\t")[2]: entry[:6] for entry in entries}

    @cached_property
    def staged_changes(self) -> dict[str, tuple[str, str]]:
        """Each path that differs from HEAD, with its file mode there and here."""
        command = ("diff-index", "--cached", "--raw", "--no-renames", "-z", "HEAD", "--")
        fields = split_paths(git(self.repository, *command, env=self.env))
        return {name: (entry[1:7], entry[8:14]) for entry, name in zip(fields[::2], fields[1::2], strict=True)}

    @cached_property
    def children(self) -> dict[str, set[str]]:
        """The names in each folder. The top folder is "."."""
        found: dict[str, set[str]] = {}
        for name in self.modes:
            while name:
                name, _, last = name.rpartition("/")
                if (folder := name or ".") in found:
                    found[folder].add(last)
                    break  # the folders above it are known too
                found[folder] = {last}
        return found

    def reveal(self, path: Path) -> None:
        """Makes a path exist on disk if the snapshot has it. A folder is made without its files."""
        name = ""
        for step in path.relative_to(self.root).parts if path.is_relative_to(self.root) else ():
            name = f"{name}/{step}" if name else step
            if name in self.children:
                (self.root / name).mkdir(exist_ok=True)
            elif name not in self.modes:
                return
            elif not os.path.lexists(self.root / name):
                self.export(name)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self.modes)

    def below(self, folder: str) -> list[str]:
        if folder == "." or folder in self.modes:
            return list(self.modes) if folder == "." else [folder]
        # "0" is the character after the slash.
        return self._names[bisect_left(self._names, f"{folder}/") : bisect_left(self._names, f"{folder}0")]

    def linked_from(self, folder: str) -> list[str]:
        """The paths in the repository that links in this folder point to."""
        links = [name for name in self.below(folder) if self.modes[name] == LINK_MODE]
        targets = ((name, git_line(self.repository, "cat-file", "blob", f":0:{name}", env=self.env)) for name in links)
        return [Path(os.path.normpath(Path(name).parent / target)).as_posix() for name, target in targets if target]

    def export(self, path: str) -> Path:
        """Writes a file or folder, with whatever its links point to."""
        self.export_all([path])
        return self.root / path

    def export_all(self, paths: Iterable[str]) -> None:
        """Exports several files and folders with one call of git."""
        unwritten = {name: path for path in paths for name in self.below(path) if not os.path.lexists(self.root / name)}
        if not unwritten:
            return
        command = (
            "checkout-index",
            "--ignore-skip-worktree-bits",
            f"--prefix={self.root.as_posix()}/",
            "-z",
            "--stdin",
        )
        output = git(self.repository, *command, env=self.env, stdin=b"\0".join(map(os.fsencode, unwritten)))
        # Git writes the other files even if one fails.
        written = {path: None for name, path in unwritten.items() if os.path.lexists(self.root / name)}
        self.export_all(target for path in written for target in self.linked_from(path))
        if output is None:
            failed = (path for name, path in unwritten.items() if not os.path.lexists(self.root / name))
            path = next(failed, min(unwritten.values()))
            raise UsageError(f"git could not read {path}. If it has a merge conflict, resolve that first.")


@contextmanager
def snapshot(repository: Path, commit: str | None = None, env: Mapping[str, str] | None = None) -> Iterator[Snapshot]:
    """The files of a commit, or else of the index. Each is written to disk when it is exported."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        (root / ".git").mkdir()  # links may lead anywhere within a repository
        if commit:
            env = {"GIT_INDEX_FILE": str(root / ".git/index")}
            git(repository, "read-tree", commit, env=env)
        _open_snapshots[root] = Snapshot(repository, root, env or {})
        try:
            yield _open_snapshots[root]
        except UsageError as error:
            error.args = (_without_root(str(error), root, f"{commit[:7]}:" if commit else ""),)
            raise
        finally:
            del _open_snapshots[root]


def without_temporary_paths(message: str) -> str:
    """The message with each path into an open snapshot as it is written from the top of the repository."""
    for root in list(_open_snapshots):
        message = _without_root(message, root)
    return message


def _without_root(message: str, root: Path, prefix: str = "") -> str:
    forms = rf"(?:{re.escape(str(root))}|(?:\./)?{re.escape(short_path(root))})"
    return re.sub(rf"{forms}([\\/])?", lambda found: prefix if found[1] else f"{prefix}.", message)


def snapshot_holding(path: Path) -> Snapshot | None:
    """The open snapshot that a path lies in. Whoever reads a skill there can ask it for the files around the skill."""
    return next((each for root, each in list(_open_snapshots.items()) if path.is_relative_to(root)), None)


def is_exported(path: Path) -> bool:
    """Whether the path lies in a snapshot, where every file is a tracked one."""
    root = repository_of(path)
    return root is not None and (root / ".git").is_dir() and not (root / ".git/HEAD").exists()


def has_file_modes(folder: Path) -> bool:
    """Whether the executable bit means anything here. On Windows and on some mounts it does not."""
    if os.name == "nt":
        return False
    return is_exported(folder) or git_line(folder, "config", "--local", "--type=bool", "core.fileMode") != "false"


def commit_of(repository: Path | None, ref: str) -> str | None:
    if repository is None or not ref or "\0" in ref:
        return None
    return git_line(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
