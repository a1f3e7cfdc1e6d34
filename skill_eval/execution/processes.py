"""Ends the processes that trials started, including those that left their parent."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

TRIAL_VARIABLE = "SKILL_EVAL_TRIAL"
"""Holds the trial's folder in every process that the trial starts."""


def kill_marked(folder: Path) -> None:
    """Kills what was started by the trials in or below `folder`, and nothing else."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            mark = process.environ().get(TRIAL_VARIABLE)
            if mark and Path(mark).is_relative_to(folder):
                process.kill()


def launcher_tied_to_parent(binary: Path, scratch: Path) -> Path | None:
    """A launcher that has Linux kill the program when the worker dies, however it dies. None where that cannot be had."""
    setpriv = shutil.which("setpriv")
    if not setpriv or not binary.is_file() or os.system(f"{shlex.quote(setpriv)} --pdeathsig KILL true 2>/dev/null"):
        return None
    launcher = scratch / binary.name
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([setpriv, "--pdeathsig", "KILL", str(binary)])} "$@"\n', "utf-8")
    launcher.chmod(0o700)
    return launcher if os.access(launcher, os.X_OK) else None
