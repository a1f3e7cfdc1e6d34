"""Tells which files below a folder have changed, without reading them."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    """What the file system knows of a file. It differs after any write."""

    mode: int
    size: int
    modified_ns: int
    changed_ns: int
    """The change time. Unlike the modification time, a program cannot set it back."""
    inode: int

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file_or_link(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


def stamps(root: Path, skip: Callable[[str], bool] = lambda name: False) -> Iterator[tuple[str, Stamp]]:
    """Everything below `root`, by relative path, with each folder before its content. Links are not followed.

    What is removed during the walk, by the caller or by anyone else, is left out.
    """
    return _walk(root, "", skip)


def _walk(folder: Path | str, prefix: str, skip: Callable[[str], bool]) -> Iterator[tuple[str, Stamp]]:
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if skip(name):
            continue
        with suppress(FileNotFoundError):
            info = entry.stat(follow_symlinks=False)
            stamp = Stamp(info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)
            yield name, stamp
            if stamp.is_folder:
                yield from _walk(entry.path, f"{name}/", skip)
