"""Ends a process together with those that it started."""

from contextlib import suppress

import psutil


def kill_tree(pid: int, including_root: bool = True) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        children = root.children(recursive=True)
        for process in [root, *children] if including_root else children:
            with suppress(psutil.Error):
                process.kill()
