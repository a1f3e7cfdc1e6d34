"""Ends the processes that trials started, including those that left their parent."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from skill_eval.running.access import bundled_binary

TRIAL_VARIABLE = "SKILL_EVAL_TRIAL"
"""Holds the trial's folder in every process that the trial starts."""


def kill_tree(pid: int, including_root: bool = True) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [*([root] if including_root else []), *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def kill_marked(folder: Path) -> None:
    """Kills what was started by the trials in or below `folder`, and nothing else."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mark = process.environ().get(TRIAL_VARIABLE)
            if mark and Path(mark).is_relative_to(folder):
                process.kill()


def tethered_binary(scratch: Path) -> Path | None:
    """A launcher that has Linux kill Claude Code when the worker dies, however it dies."""
    setpriv, binary = shutil.which("setpriv"), bundled_binary()
    if not setpriv or not binary.is_file() or os.system(f"{shlex.quote(setpriv)} --pdeathsig KILL true 2>/dev/null"):
        return None
    launcher = scratch / "claude"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([setpriv, "--pdeathsig", "KILL", str(binary)])} "$@"\n', "utf-8")
    launcher.chmod(0o700)
    return launcher if os.access(launcher, os.X_OK) else None
