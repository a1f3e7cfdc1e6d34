"""Lists a repository's files as git does, or those of a plain folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from skill_eval.system.git import git, split_paths
from skill_eval.system.snapshot import LINK_MODE, is_exported

MAX_WALKED_FOLDERS = 20_000
_NOT_WALKED = {".git", ".venv", "venv", "node_modules", "site-packages", "__pycache__", ".cache", ".tox"}


@dataclass(frozen=True)
class FileList:
    """The files below a folder, by relative path."""

    top: Path
    names: list[str]
    links: list[str]
    """Those of the names that are symbolic links."""

    @classmethod
    def of_modes(cls, top: Path, modes: dict[str, str]) -> "FileList":
        """The files of git's index, from their modes by path."""
        return cls(top, list(modes), [name for name, mode in modes.items() if mode == LINK_MODE])


def list_files(top: Path) -> FileList:
    """The tracked files, and the untracked ones that git does not ignore. Outside git, whatever is on disk."""
    tracked = None if is_exported(top) else git(top, "ls-files", "-z", "--stage")
    if tracked is None:
        return _walked(top)
    index = FileList.of_modes(top, {entry.partition("\t")[2]: entry[:6] for entry in split_paths(tracked)})
    untracked = split_paths(git(top, "ls-files", "-z", "--others", "--exclude-standard"))
    links = [name for name in untracked if (top / name).is_symlink()]
    return FileList(top, index.names + untracked, index.links + links)


def _walked(top: Path) -> FileList:
    """The files nearest to the top, until the limit. As git does, it stays out of other repositories."""
    found, prefixes = FileList(top, [], []), [""]
    for prefix in prefixes:
        try:
            entries = list(os.scandir(top / prefix))
        except OSError:
            continue
        if prefix and any(entry.name == ".git" for entry in entries):
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                found.names.append(prefix + entry.name)
                if entry.is_symlink():
                    found.links.append(prefix + entry.name)
            elif entry.name not in _NOT_WALKED and len(prefixes) < MAX_WALKED_FOLDERS:
                prefixes.append(f"{prefix}{entry.name}/")
    return found
