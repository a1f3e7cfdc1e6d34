"""Finds the processes of a run."""

from contextlib import suppress

import psutil


def process_behind(request):
    """The oldest in that folder: while Claude Code starts git, the fork is there too."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == request.cwd:
                found.append(process)
    return min(found, key=lambda process: (process.create_time(), process.pid))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == "zombie"
    return True
