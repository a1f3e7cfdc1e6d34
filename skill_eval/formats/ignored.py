"""What git ignores and tracks among a user's files, and how to name those files in a warning."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from skill_eval.core.wording import listed
from skill_eval.system.git import git, repository_of, split_paths
from skill_eval.system.snapshot import is_exported

MAX_NAMED = 10
# Made again wherever the files are used, so nobody misses them.
_CACHES = re.compile(r"__pycache__|\.DS_Store|\.\w+_cache|.*\.pyc|\..*\.sw[a-p]")


def ignored_in(path: Path, but_for: Sequence[str] = ()) -> list[Path]:
    """The untracked files and folders at or below `path` that git ignores. `but_for` are patterns that do not count."""
    if is_exported(path):
        return []
    options = ("-z", "--others", "--ignored", "--exclude-standard", *(f"--exclude=!{rule}" for rule in but_for))
    if not path.is_dir():
        return [path] if git(path.parent, "--literal-pathspecs", "ls-files", *options, "--", path.name) else []
    output = git(path, "ls-files", *options, "--directory")
    if output is None:  # git fails, in some versions, in a folder below an ignored one
        return [path] if git(path.parent, "check-ignore", "--", f"./{path.name}") else []
    # Git also lists a folder that merely holds nothing but ignored files.
    found = [path / name for name in split_paths(output)]
    holders = {each.parent for each in found} - {path}
    return [each for each in found if each not in holders]


def is_tracked(path: Path) -> bool:
    """Whether git tracks the file, or any file in the folder."""
    return is_exported(path) or bool(git(path.parent, "--literal-pathspecs", "ls-files", "--", path.name))


def without_caches(paths: Sequence[Path]) -> list[Path]:
    """The paths that are worth naming in a warning: all but caches and swap files."""
    return [path for path in paths if not _CACHES.fullmatch(path.name)]


def listed_paths(paths: Sequence[Path], folder: Path) -> str:
    """The paths as a list in a sentence. Each is relative to `folder`, and a folder's ends in a slash."""
    names = []
    for path in paths:
        name = _printable(os.path.relpath(path, folder))
        names.append(f"{name}/" if path.is_dir() else name)
    return listed(names, MAX_NAMED)


def git_add_command(paths: Sequence[Path]) -> str:
    """A command that tracks the first MAX_NAMED paths. It runs in any folder of their repository."""
    names = (_printable(os.path.relpath(path, repository_of(path))) for path in paths[:MAX_NAMED])
    specs = (f":(top,literal){name}" if re.search(r"[*?\[]|^[:!^]", name) else f":/{name}" for name in names)
    return shlex.join(["git", "add", "-f", *specs])


def _printable(name: str) -> str:
    return os.fsencode(Path(name).as_posix()).decode(errors="replace")
