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
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skill_eval.system.disk import remove_tree
from skill_eval.system.stamps import Stamp, stamps

Stamps = dict[str, Stamp]


class FixtureCopies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._idle: dict[str, list[tuple[Path, Stamps]]] = defaultdict(list)
        self._lent: dict[Path, tuple[str, Stamps]] = {}

    def lend(self, key: str, target: Path, build: Callable[[Path], None], linked: bool) -> None:
        """Puts a copy of the fixture at `target`. `build` makes the original, the first time that `key` is asked for."""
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
        self._lent[target] = key, dict(stamps(target))

    def take_back(self, target: Path) -> None:
        """Keeps a real copy for the next trial, unless the trial has removed or locked it."""
        if lent := self._lent.pop(target, None):
            key, before = lent
            with suppress(OSError):
                if stat.S_ISDIR(mode := target.lstat().st_mode) and mode & stat.S_IRWXU == stat.S_IRWXU:
                    self._idle[key].append((target.rename(Path(tempfile.mkdtemp(dir=self._folder), "idle")), before))


def unshare(path: Path) -> None:
    """Gives the file at a resolved path content of its own. Its time stays, or the agent takes it for edited."""
    if path.is_file() and path.stat().st_nlink > 1:
        handle, draft = tempfile.mkstemp(dir=path.parent)
        os.close(handle)
        Path(shutil.copy2(path, draft)).replace(path)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copy2(source, target)


def _is_unchanged(now: Stamp, then: Stamp | None) -> bool:
    """A folder's times move with its content, which is compared by itself."""
    if then is None:
        return False
    return now.mode == then.mode if now.is_folder else now == then


def _restore(copy: Path, before: Stamps, original: Path) -> None:
    """Puts a used copy back as it was, and copies only the files that differ."""
    for name, now in stamps(copy):
        if _is_unchanged(now, before.get(name)):
            continue
        if now.is_folder:
            remove_tree(copy / name)
        else:
            (copy / name).unlink()
    for name, then in before.items():
        if os.path.lexists(copy / name):
            continue
        if then.is_folder:
            (copy / name).mkdir()
        else:
            shutil.copy2(original / name, copy / name, follow_symlinks=False)
