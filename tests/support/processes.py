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


def claude_codes_beside(request, flag="--output-format"):
    """The Claude Codes of that request's worker that were started with the flag, by the folder in which each runs."""
    found = {}
    for child in process_behind(request).parent().children():
        with suppress(psutil.Error):
            if flag in " ".join(child.cmdline()):
                found[child.cwd()] = child
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == "zombie"
    return True
