"""Builds a case's workspace with its scaffold script and its `run` command."""

import os
import shutil
import stat
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval.core.case import Case, Environment
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import Blob, Tree
from skill_eval.core.text import quoted
from skill_eval.execution.equipment import equip
from skill_eval.execution.packages import packages_folder
from skill_eval.execution.repository import history_in, history_key, plant, settle
from skill_eval.execution.scripts import SHOWN_BYTES, private_home, run_script
from skill_eval.execution.variables import system_variables
from skill_eval.system.disk import exact_tree
from skill_eval.system.git import GIT_IDENTITY

LIMIT_S = 600
_USUAL_MODES = (0o644, 0o664, 0o755, 0o775)
_FIXED_DATES = {name: value for name, value in GIT_IDENTITY.items() if name.endswith("_DATE")}


def scaffolded(case: Case, folder: Path) -> Environment:
    """The case's environment with what its scaffold script builds from nothing. The files stay in `folder`."""
    environment = case.environment
    assert environment.scaffold
    (root := folder / "trial/workspace").mkdir(parents=True)
    script = environment.scaffold.path
    _run([str(script)], f"{short_path(script)}: the script", environment, folder, GIT_IDENTITY)
    files, history = _made_in(root)
    key = environment.scaffold.digest + history_key(root, history)
    return environment.replace(files=files | environment.files, repository=history, repository_key=key)


def set_up(case: Case, folder: Path) -> Environment:
    """The case's environment as its `run` command leaves it. The files stay in `folder`."""
    environment = case.environment
    command = environment.setup_command
    assert command
    root, started_s = folder / "trial/workspace", time.time()
    plant(root, environment.files, environment.repository, commits=True)
    settle(root, environment.repository)
    variables = _FIXED_DATES | environment.variables | {"SKILL_EVAL_SET": str(command.folder)}
    # With -e, a step that fails in the middle cannot leave a workspace that only looks right.
    what = f"{short_path(command.folder)}: the `run` command of '{case.name}'"
    _run(["-e", "-c", command.script], what, environment, folder, variables)
    files, history = _made_in(root)
    files = {name: _with_mode_and_time(blob, root / name, started_s) for name, blob in files.items()}
    return environment.replace(files=files, repository=history, repository_key=history_key(root, history))


def _run(
    arguments: Sequence[str], what: str, environment: Environment, folder: Path, variables: Mapping[str, str]
) -> None:
    equipment = equip(environment.toolbox, folder / "trial", folder, packages_folder(), private=())
    env = system_variables() | private_home(folder / "home") | equipment.variables | dict(variables)
    code, output = run_script([shutil.which("bash") or "bash", *arguments], folder / "trial", LIMIT_S, env)
    if code != 0:
        ending = f"ran for over {LIMIT_S} s" if code is None else f"exited with {code}"
        raise UsageError(f"{what} {ending}. Mend it.\n{quoted(output[-SHOWN_BYTES:])}")


def _with_mode_and_time(blob: Blob, path: Path, started_s: float) -> Blob:
    """Keeps what the command set on purpose, as with `chmod 600` or `touch -d`."""
    if blob.kind != "file":
        return blob
    info = path.stat()
    mode, is_dated = stat.S_IMODE(info.st_mode), not started_s - 60 < info.st_mtime < time.time() + 60
    return blob.replace(
        mode=None if mode in _USUAL_MODES or os.name != "posix" else mode,
        modified_s=int(info.st_mtime) if is_dated else None,
    )


def _made_in(root: Path) -> tuple[Tree, Tree]:
    """The workspace's files, and the rest: git's own, and what lies beside the workspace."""
    beside = exact_tree(root.parent, skip=(root.name, "node_modules"))
    made = exact_tree(root) | {f"../{name}": blob for name, blob in beside.items() if name != "tmp"}
    history = history_in(made, root.parent)
    return {name: blob for name, blob in made.items() if name not in history}, history
