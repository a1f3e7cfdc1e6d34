"""Collects files from the user's disk, and keeps planted paths inside the workspace."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath

from skill_eval.core.files import Blob, Tree

MAX_FILES = 100_000
MAX_BYTES = 1_000_000_000
# Claude Code would obey these: they can run commands outside the sandbox or send the API key elsewhere.
_SETTINGS = {".claude/settings.json", ".claude/settings.local.json"}


class BadPath(ValueError):
    """A path that cannot be read or planted. The message says what is wrong and how to mend it."""


@dataclass(frozen=True)
class Listing:
    """A fixture as it was found on disk."""

    files: Tree
    left_out: list[Path]
    """The paths that git ignores, and that are not planted."""
    unshared: list[Path]
    """The paths that git ignores, and that are planted all the same."""
    unplantable: list[Path]
    """Empty folders and .git folders, which git cannot carry."""


@lru_cache(maxsize=MAX_FILES)
def planted_path(path: str) -> str:
    """The normal form of a path in the workspace. Raises BadPath if no file may be planted there."""
    posix = PurePosixPath(path.replace("\\", "/"))
    if posix.is_absolute() or PureWindowsPath(path).drive or ".." in posix.parts or path.startswith("~/"):
        raise BadPath(f"'{path}' leaves the workspace. Use a relative path without '..'.")
    if not posix.parts or path.endswith("/") or not path.isprintable():
        raise BadPath(f"{path!r} is not a file name. Name the file, as in file=notes.txt.")
    if len(path) > 1000 or any(len(part.encode()) > 255 for part in posix.parts):
        raise BadPath(f"'{path[:40]}...' is too long for a file system. Shorten it.")
    if ".git" in (part.lower() for part in posix.parts) or str(posix).lower() in _SETTINGS:
        raise BadPath(f"'{path}' would reconfigure git or Claude Code inside the trial. Remove or rename it.")
    return str(posix)


def real_path(folder: Path, name: str) -> Path:
    """The resolved path for a name in a user's file.

    A name that no file system could hold gives a path that does not exist, and raises no error.
    """
    parts = name.replace("\\", "/").replace("\0", "?").split("/")
    possible = "/".join(part if len(part.encode()) <= 255 else f"{part[:40]}..." for part in parts)
    return Path(os.path.realpath(folder / (possible if len(possible) <= 1000 else f"{possible[:40]}...")))


def file_folder_clashes(paths: Collection[str]) -> list[str]:
    """The paths of files that another of the paths needs as a folder."""
    folders = {path.rpartition("/")[0] for path in paths}
    above = {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    return sorted((folders | above) & set(paths))


def read_tree(root: Path, boundary: Path | None, skip: Collection[Path], is_left_out: Callable[[Path], bool]) -> Tree:
    """The files below `root`. Links are followed while they stay inside `boundary` and out of `skip`."""
    paths: list[Path] = []
    size = 0
    try:
        for path in _walk(root, boundary, set(skip), is_left_out, (root.resolve(),)):
            paths.append(path)
            size += path.stat().st_size
            if len(paths) > MAX_FILES or size > MAX_BYTES:
                raise BadPath(f"'{root.name}' is over the limit of {MAX_FILES:,} files or 1 GB. Make it smaller.")
        if root.is_file():
            return {root.name: Blob.from_file(root)}
        return {path.relative_to(root).as_posix(): Blob.from_file(path) for path in paths}
    except OSError as error:
        raise BadPath(f"'{error.filename}' cannot be read ({error.strerror}). Mend or remove it.") from error


def _walk(
    path: Path, boundary: Path | None, skip: set[Path], is_left_out: Callable[[Path], bool], above: tuple[Path, ...]
) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if child in skip or is_left_out(child):
                continue
            if os.fsencode(child.name).decode(errors="replace") != child.name:
                raise BadPath(f"the name {os.fsencode(child.name)!r} is not UTF-8. Rename the file.")
            real = above[-1] / child.name
            if child.is_symlink():
                real = Path(os.path.realpath(child))
                if any(real.is_relative_to(hidden) for hidden in skip):
                    continue
                if (boundary and not real.is_relative_to(boundary)) or not real.exists() or real in above:
                    raise BadPath(f"the link '{child.name}' leads outside, nowhere or in a circle. Copy the file in.")
            yield from _walk(child, boundary, skip, is_left_out, (*above, real))
