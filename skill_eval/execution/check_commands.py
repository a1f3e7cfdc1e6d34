"""Runs a `command` check in a copy of the workspace as the trial left it."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.files import Tree
from skill_eval.core.grade import Grade
from skill_eval.core.transcript import Said, Transcript
from skill_eval.execution.equipment import equip
from skill_eval.execution.final_workspace import rebuild
from skill_eval.execution.packages import installed, packages_folder
from skill_eval.execution.sandbox import Sandbox, hidden_roots
from skill_eval.execution.scripts import private_home, run_script
from skill_eval.execution.variables import system_variables
from skill_eval.system.disk import remove_tree

_STARTED = "started"
_GIT = re.compile(r"\bgit\b")
_SCRIPT_AT_THE_TOP = re.compile(r"([\w.-]+/)?([Mm]akefile|[Jj]ustfile|package\.json|[^/]+\.(sh|py|[cm]?js))")
_SEARCHED_FOR_GIT_BYTES = 200_000
_GIT_TOO_LARGE = Grade(status="unknown", reason="What the trial added to .git was too large to keep for the command.")


def run_command(
    script: str, timeout_s: float, own_files: Tree, case: Case, transcript: Transcript, private: Collection[Path] | None
) -> Grade:
    """Grades a command check. `own_files` are its hidden files. `private` is what the sandbox hides; None runs without one."""
    uses_git = _may_use_git(script, own_files, case)
    if uses_git and transcript.git_changes and transcript.git_changes[-1] is None:
        return _GIT_TOO_LARGE
    top = Path(tempfile.mkdtemp(prefix="check-")).resolve()
    folder = top / "trial"
    try:
        rebuild(folder / "workspace", case, transcript, own_files, with_git=uses_git)
        equipment = equip(installed(case.environment.toolbox), folder, top, packages_folder(), private or ())
        (transcript_file := top / "transcript.json").write_text(json.dumps(_as_json(case, transcript)), "utf-8")
        env = system_variables() | private_home(top / "home") | case.environment.variables | equipment.variables
        env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        env["SKILL_EVAL_TRANSCRIPT"] = str(transcript_file)
        # The marker tells a command that failed from a sandbox that never started it. Git runs only in the sandbox,
        # since the agent wrote its configuration.
        refresh = "git update-index -q --refresh >/dev/null 2>&1; " if uses_git else ""
        bash = shutil.which("bash") or "sh"
        command = [bash, "-c", f': > ../../{_STARTED}; {refresh}exec "$0" -c "$1"', bash, script]
        if private is not None:
            command = [*_sandbox(top, private, equipment.readable).command(), *command]
        code, output = run_script(command, folder, timeout_s, env)
        for path, name in (equipment.portable_names | {top: ""}).items():
            output = output.replace(str(path), name)
        started = (top / _STARTED).exists()
    except OSError as error:
        return Grade(status="error", reason=f"The command could not be run: {error.strerror}.")
    except UsageError as error:
        return Grade(status="error", reason=f"The command could not be run. {error}")
    finally:
        remove_tree(top)
    last_line = output.rpartition("\n")[2][:300]
    program = script.split()[0] if script.split() else ""
    # A program that the agent should have written is the agent's to miss; one that this machine lacks is not.
    if not started or (code == 127 and "/" not in program and last_line.endswith("not found")):
        return Grade(status="error", reason=f"The command could not be run: {last_line}")
    ending = f"ran past its limit of {timeout_s:g} s" if code is None else f"exited with {code}"
    return Grade.of(code == 0, f"The command {ending}.").replace(output=output)


def _may_use_git(script: str, own_files: Tree, case: Case) -> bool:
    """Any other command does better without .git, which `grep -r` and `find` would search."""
    environment = case.environment
    scripts = (blob for name, blob in environment.files.items() if _SCRIPT_AT_THE_TOP.fullmatch(name))
    texts = (blob.text(_SEARCHED_FOR_GIT_BYTES) for blob in (*own_files.values(), *scripts) if blob.kind == "file")
    return bool(environment.setup_command or _GIT.search(script) or any(map(_GIT.search, texts)))


def _sandbox(folder: Path, private: Collection[Path], needed: Collection[Path]) -> Sandbox:
    """A sandbox in which only `folder` can be changed. This Python stays readable."""
    hidden = hidden_roots(private)
    python = [Path(prefix).resolve() for prefix in {sys.prefix, sys.base_prefix}]
    python = [prefix for prefix in python if not any(place.is_relative_to(prefix) for place in hidden)]
    return Sandbox(hidden, writable=[folder], readable=[*python, *needed])


def _as_json(case: Case, transcript: Transcript) -> dict[str, object]:
    """The transcript as docs/checks.md describes it to a command."""
    steps = [
        {"type": "said" if isinstance(step, Said) else "call", **step.model_dump(mode="json")}
        for step in transcript.steps
    ]
    return {
        "scenario": case.name,
        "status": transcript.status,
        "prompts": [*case.conversation.prompts, *transcript.played_prompts],
        "replies": transcript.replies,
        "answer": transcript.answer,
        "steps": steps,
        "changed_files": sorted(transcript.changes),
        "usage": transcript.own_usage.model_dump(mode="json"),
    }
