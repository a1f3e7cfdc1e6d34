"""Runs the programs that draw a document. A file can crash or hang them, so each has a process and a time limit."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from skill_eval.content.documents.content import Unreadable

TIME_LIMIT_S = 90
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR")


def run_in(folder: Path, command: Sequence[str], program: str, home: Path | None = None) -> None:
    """Runs a command in a folder of its own, with none of the user's credentials. `program` names it in errors."""
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    variables["HOME"] = str(home or folder)
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, cwd=folder, env=variables, stdin=quiet, stdout=quiet, stderr=quiet)
    except OSError as error:
        raise Unreadable(f"{program} could not be started: {error.strerror}") from error
    try:
        process.wait(TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"{program} took more than {TIME_LIMIT_S} s") from None
    finally:
        if process.poll() is None:
            from skill_eval.system.processes import kill_tree  # psutil is slow to import

            kill_tree(process.pid)
            process.wait()
