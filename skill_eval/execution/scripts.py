"""Runs a set's own scripts: scaffolds before the trials, and hidden tests after them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import Blob, Tree, as_text
from skill_eval.core.grade import Grade
from skill_eval.core.text import quoted
from skill_eval.core.transcript import WORKSPACE, Transcript
from skill_eval.execution.processes import TRIAL_VARIABLE, kill_marked, kill_tree
from skill_eval.execution.variables import system_variables
from skill_eval.system.disk import exact_tree, remove_tree, write_tree
from skill_eval.system.git import GIT_IDENTITY

SCAFFOLD_LIMIT_S = 600
SHOWN_BYTES = 1200
_STARTED = "started"


def _run(command: Sequence[str], folder: Path, limit_s: float, env: Mapping[str, str]) -> tuple[int | None, str]:
    """The exit code, or None past the limit, and the end of the output. Nothing that it started lives on."""
    for name in ("home", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    private = {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp"), TRIAL_VARIABLE: str(folder)}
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


def scaffolded(case: Case, folder: Path) -> Case:
    """The case with what its scaffold script built. It runs once, so that every trial starts from the same files in `folder`."""
    assert case.environment.scaffold
    (folder / "workspace").mkdir(parents=True)
    bash = shutil.which("bash") or "bash"
    code, output = _run(
        [bash, str(case.environment.scaffold.path)], folder, SCAFFOLD_LIMIT_S, system_variables() | GIT_IDENTITY
    )
    if code != 0:
        ending = f"ran for over {SCAFFOLD_LIMIT_S} s" if code is None else f"exited with {code}"
        raise UsageError(
            f"{short_path(case.environment.scaffold.path)}: the script {ending}. Mend it.\n{quoted(output[-SHOWN_BYTES:])}"
        )
    made = exact_tree(folder / "workspace")
    repository = {name: blob for name, blob in made.items() if name.startswith(".git/")}
    files = {name: blob for name, blob in made.items() if name not in repository}
    refs = {name: blob.digest for name, blob in repository.items() if name.startswith(".git/refs/")}
    return case.with_environment(
        files=files | case.environment.files,
        repository=repository,
        repository_key=case.environment.scaffold.digest + json.dumps(refs),
    )


def final_tree(case: Case, transcript: Transcript) -> Tree:
    """The workspace as the trial left it. A link that the agent made is a plain file here."""
    changed = {
        name: Blob.of(content).replace(executable=name in transcript.executable)
        for name, content in transcript.changes.items()
        if content is not None
    }
    return laid_over(
        {name: blob for name, blob in case.environment.files.items() if name not in transcript.changes}, changed
    )


def laid_over(lower: Tree, upper: Tree) -> Tree:
    """Both trees as one. Where one has a file and the other a folder, the upper one wins."""
    folders = {parent.as_posix() for name in upper for parent in Path(name).parents}
    kept = (
        name for name in lower if name not in folders and not any(p.as_posix() in upper for p in Path(name).parents)
    )
    return {name: lower[name] for name in kept} | upper


def run_command(script: str, timeout_s: float, tree: Tree, hidden: Collection[Path] | None) -> Grade:
    """Grades a command check by running it in `tree`. `hidden` is what the sandbox hides; None runs without one."""
    folder = Path(tempfile.mkdtemp(prefix="check-")).resolve()
    try:
        (folder / "workspace").mkdir()
        write_tree(folder / "workspace", tree)
        env = system_variables()
        env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        # The marker tells a command that failed from a sandbox that never started it.
        bash = shutil.which("bash") or "sh"
        shell = [bash, "-c", f': > ../{_STARTED}; exec "$0" -c "$1"', bash, script]
        command = shell if hidden is None else [*_sandbox(folder, hidden), *shell]
        code, output = _run(command, folder, timeout_s, env)
        started = (folder / _STARTED).exists()
    except OSError as error:
        return Grade(status="error", reason=f"The command could not be run: {error.strerror}.")
    finally:
        remove_tree(folder)
    last_line = output.rpartition("\n")[2][:300]
    program = script.split()[0] if script.split() else ""
    # A program that the agent should have written is the agent's to miss; one that this machine lacks is not.
    if not started or (code == 127 and "/" not in program and last_line.endswith("not found")):
        return Grade(status="error", reason=f"The command could not be run: {last_line}")
    ending = f"ran past its limit of {timeout_s:g} s" if code is None else f"exited with {code}"
    return Grade.of(code == 0, f"The command {ending}.").replace(output=output)


def _sandbox(folder: Path, hidden: Collection[Path]) -> list[str]:
    """The words that start a command in a sandbox: no network, no writes outside `folder`, and `hidden` out of sight.

    This Python stays readable.
    """
    kept = [Path(prefix).resolve() for prefix in {sys.prefix, sys.base_prefix}]
    kept = [prefix for prefix in kept if not any(place.is_relative_to(prefix) for place in hidden)]
    if sys.platform == "darwin":
        rules = ['(version 1)(allow default)(deny network*)(deny file-write*)(allow file-write* (subpath "/dev"))']
        rules += [f"(deny file-read-data (subpath {json.dumps(str(path), ensure_ascii=False)}))" for path in hidden]
        rules += [f"(allow file-read* (subpath {json.dumps(str(path), ensure_ascii=False)}))" for path in kept]
        rules += [f"(allow file* (subpath {json.dumps(str(folder), ensure_ascii=False)}))"]
        return ["sandbox-exec", "-p", "".join(rules)]
    command = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--cap-drop", "ALL"]
    command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"]
    command += [word for path in (*hidden, Path("/run")) if path.is_dir() for word in ("--tmpfs", str(path))]
    command += [word for path in kept for word in ("--ro-bind", str(path), str(path))]
    return [*command, "--bind", str(folder), str(folder), "--chdir", str(folder / "workspace")]
