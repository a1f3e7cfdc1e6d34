"""Runs one of a set's own scripts in a workspace."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval.core.files import as_text
from skill_eval.core.transcript import WORKSPACE
from skill_eval.execution.processes import TRIAL_VARIABLE, kill_marked
from skill_eval.execution.repository import GLOBAL_CONFIG
from skill_eval.system.processes import kill_tree

SHOWN_BYTES = 1200


def private_home(home: Path) -> dict[str, str]:
    """Makes an empty home folder in which git knows who the user is. Returns the variables that lead to it."""
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(GLOBAL_CONFIG, "utf-8")
    return {"HOME": str(home), "GIT_CONFIG_GLOBAL": str(home / ".gitconfig"), "GIT_CONFIG_NOSYSTEM": "1"}


def run_script(command: Sequence[str], folder: Path, limit_s: float, env: Mapping[str, str]) -> tuple[int | None, str]:
    """The exit code, or None past the limit, and the end of the output. Nothing that it started lives on."""
    (folder / "tmp").mkdir(exist_ok=True)
    private = {"TMPDIR": str(folder / "tmp"), TRIAL_VARIABLE: str(folder)}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder / "workspace",
            env={**env, **private},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            code: int | None = process.wait(limit_s)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            if process.poll() is None:
                kill_tree(process.pid)
            kill_marked(folder)
            process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - 100 * SHOWN_BYTES))
        return code, as_text(output.read()).replace(str(folder / "workspace"), WORKSPACE).strip()
