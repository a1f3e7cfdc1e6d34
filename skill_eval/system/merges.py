"""The conflicts of a merge, a rebase or a cherry-pick: what git's index holds of them, and the markers in a text."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from skill_eval.system.git import git, repository_of, split_paths

_OURS, _THEIRS = "2", "3"
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_HUNK = re.compile(
    rb"^<{7,}(?: [^\n]*)?\r?\n(?P<ours>.*?)(?:^\|{7,}[^\n]*\n.*?)??^={7,}\r?\n(?P<theirs>.*?)^>{7,}[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Conflict:
    """A file that git could not merge."""

    repository: Path
    is_added: bool
    """Whether `git add` has marked it as resolved since."""
    objects: dict[str, str] = field(default_factory=dict)
    """The id of its content, by git's number for each stage."""

    def sides(self) -> list[bytes]:
        """Its content on our side and on theirs. A side that deleted it is left out."""
        names = (self.objects[stage] for stage in (_OURS, _THEIRS) if stage in self.objects)
        contents = (git(self.repository, "cat-file", "blob", name) for name in names)
        return [content for content in contents if content is not None]


def conflicts_around(path: Path) -> Mapping[Path, Conflict]:
    """The conflicts in the path's repository, by resolved path. Those that were added count until the merge is over."""
    if (repository := repository_of(path.resolve())) is None:
        return {}
    try:
        folder = _git_folder(repository)
        index = (folder / "index").stat()
    except OSError:
        return {}
    is_under_way = any((folder / name).exists() for name in _UNDER_WAY)
    return _listed(repository, is_under_way, (index.st_ino, index.st_size, index.st_mtime_ns))


def conflict_of(path: Path) -> Conflict | None:
    return conflicts_around(path).get(path.resolve())


def _git_folder(repository: Path) -> Path:
    """In a worktree or a submodule, .git is a file that names the folder."""
    entry = repository / ".git"
    if entry.is_dir():
        return entry
    return repository / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()


@lru_cache(maxsize=8)
def _listed(repository: Path, with_added: bool, index_version: tuple[int, ...]) -> Mapping[Path, Conflict]:
    """`index_version` is only for the cache, which lets one call of git serve a catalogue of many skills."""
    options = ("--unmerged", "--resolve-undo") if with_added else ("--unmerged",)
    found: dict[Path, Conflict] = {}
    for entry in split_paths(git(repository, "ls-files", "-z", "-t", *options)):
        details, _, name = entry.partition("\t")
        tag, _, content_id, stage = details.split()
        conflict = found.setdefault(repository / name, Conflict(repository, is_added=tag == "U"))
        conflict.objects.setdefault(stage, content_id)
    return found


def marker_lines(content: bytes) -> list[int]:
    """The number of the line on which each conflict in a text starts."""
    return [content.count(b"\n", 0, hunk.start()) + 1 for hunk in _hunks(content)]


def marked_sides(content: bytes) -> list[bytes]:
    """The text with our side of each conflict, and with theirs. Both have what git merged by itself. Empty without one."""
    if not _hunks(content):
        return []
    return [_HUNK.sub(rb"\g<ours>", content), _HUNK.sub(rb"\g<theirs>", content)]


def without_markers(content: bytes) -> bytes:
    """The text with both sides of each conflict, one after the other."""
    return _HUNK.sub(rb"\g<ours>\g<theirs>", content) if _hunks(content) else content


def _hunks(content: bytes) -> list[re.Match[bytes]]:
    return list(_HUNK.finditer(content)) if b"\n>>>>>>>" in content else []
