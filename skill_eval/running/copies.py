"""Large fixtures: each is written and indexed by git once, and trials get it without reading it again.

A trial that has only file tools gets hard links, and a file of its own just before it edits one. A trial that can run
programs gets a real copy, which is afterwards put back as it was and lent to the next.
"""

import os
import shutil
import stat
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from skill_eval.system.disk import remove_tree

Stamps = dict[str, tuple[int, ...]]


class Copies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._idle: dict[str, list[tuple[Path, Stamps]]] = defaultdict(list)
        self._lent: dict[Path, tuple[str, Stamps]] = {}

    def lend(self, key: str, target: Path, build: Callable[[Path], None], linked: bool) -> None:
        """`build` makes the original, the first time that `key` is asked for."""
        original, spare = self._folder / key, None
        with self._locks[key]:
            if not original.exists():
                self._folder.mkdir(exist_ok=True)
                draft = Path(tempfile.mkdtemp(dir=self._folder))
                build(draft)
                draft.rename(original)
            if not linked and self._idle[key]:
                spare = self._idle[key].pop()
        if linked:
            shutil.copytree(original, target, symlinks=True, copy_function=_link)
            return
        if spare:
            spare[0].rename(target)
            _restore(target, spare[1], original)
        else:
            shutil.copytree(original, target, symlinks=True)
        self._lent[target] = key, dict(_stamps(target))

    def take_back(self, target: Path) -> None:
        if lent := self._lent.pop(target, None):
            key, stamps = lent
            with suppress(OSError):
                if stat.S_ISDIR(mode := target.lstat().st_mode) and mode & stat.S_IRWXU == stat.S_IRWXU:
                    self._idle[key].append((target.rename(Path(tempfile.mkdtemp(dir=self._folder), "idle")), stamps))


def unshare(path: Path) -> None:
    """Gives the file at a resolved path content of its own. Its time stays, or Claude Code takes it for edited."""
    if path.is_file() and path.stat().st_nlink > 1:
        handle, draft = tempfile.mkstemp(dir=path.parent)
        os.close(handle)
        Path(shutil.copy2(path, draft)).replace(path)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copy2(source, target)


def _stamp(info: os.stat_result) -> tuple[int, ...]:
    return (
        (info.st_mode,) if stat.S_ISDIR(info.st_mode) else (info.st_mode, info.st_size, info.st_ctime_ns, info.st_ino)
    )


def _stamps(root: Path, prefix: str = "") -> Iterator[tuple[str, tuple[int, ...]]]:
    """A folder comes before what is in it. One that the caller removes meanwhile is not entered."""
    for entry in list(os.scandir(root / prefix)):
        name = prefix + entry.name
        yield name, _stamp(entry.stat(follow_symlinks=False))
        if entry.is_dir(follow_symlinks=False) and (root / name).exists():
            yield from _stamps(root, f"{name}/")


def _restore(copy: Path, then: Stamps, original: Path) -> None:
    """A program can set a file's modification time back, but not its change time."""
    for name, now in _stamps(copy):
        if now == then.get(name):
            continue
        if stat.S_ISDIR(now[0]):
            remove_tree(copy / name)
        else:
            (copy / name).unlink()
    for name, (mode, *_) in then.items():
        if os.path.lexists(copy / name):
            continue
        if stat.S_ISDIR(mode):
            (copy / name).mkdir()
        else:
            shutil.copy2(original / name, copy / name, follow_symlinks=False)
