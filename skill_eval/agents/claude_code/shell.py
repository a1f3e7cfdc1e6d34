"""How a trial's Bash commands start: with the scenario's variables, and on Linux in our own sandbox.

Claude Code's sandbox protects a user's real project. It makes .git/config, worktrees and hooks read-only, puts
placeholders over .claude/ and .vscode/, and tells the model so. A skill that uses those cannot be measured in it.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents.claude_code.access import config_folder
from skill_eval.agents.shared.network import proxy_for
from skill_eval.core.trial import Trial
from skill_eval.execution.command_sandbox import (
    blocked_line,
    proxy_socket,
    proxy_variables,
    start_script,
    system_program,
    trial_sandbox,
)
from skill_eval.execution.processes import TRIAL_VARIABLE
from skill_eval.execution.proxy import Proxy
from skill_eval.execution.scripts import private_home
from skill_eval.execution.variables import system_variables
from skill_eval.execution.workspace import Workspace

_FROM_CLAUDE_CODE = ("SHELL", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_EFFORT", "GIT_EDITOR", TRIAL_VARIABLE)
_IS_SANDBOXED = "SKILL_EVAL_SANDBOXED"
_NOT_SANDBOXED = "Sandbox is required but failed to initialize"
"""Claude Code's words for its own sandbox, which we use for ours too."""

# Claude Code also starts hooks and MCP servers through this script. Those are trusted, and run as they are. Where a
# managed setting has turned its own sandbox on, that one has already started.
_LAUNCHER = """#!{bash}
if [[ -n $SANDBOX_RUNTIME || ( -n $CLAUDE_PROJECT_DIR && $1 != *{is_sandboxed}* ) ]]; then
  {is_sandboxed}=$SANDBOX_RUNTIME exec "$BASH" -c "$1"
fi
{env} -i {variables} {sandbox} "$BASH" -c {start} "$BASH" "$1"
status=$?
if [[ -s {blocked} ]]; then
  printf '\\n<sandbox_violations>\\n%s\\n</sandbox_violations>\\n' "$(< {blocked})" >&2
  : > {blocked}
fi
exit $status
"""


def has_own_sandbox(trial: Trial) -> bool:
    """Elsewhere, Claude Code's sandbox is used."""
    return trial.runs_commands and trial.sandbox and sys.platform == "linux"


def why_sandbox_failed(command: str, error: str) -> str | None:
    """The cause, if a command's error is that of a sandbox which never started it."""
    error = re.sub(r"\AExit code \d+\s*", "", error)
    if error.startswith(_NOT_SANDBOXED):
        return error.partition(". ")[0].rstrip(".") + "."
    if error.startswith("bwrap: ") and "bwrap" not in command:
        return f"The sandbox did not start: {error.splitlines()[0].rstrip('.')}."
    return None


def long_outputs_folder(workspace: Workspace) -> Path:
    """Where Claude Code saves an output that is too long to show, for the model to search."""
    return config_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(workspace.path))


@dataclass
class Shell:
    workspace: Workspace
    hidden: Collection[Path]
    secret_variables: Collection[str]

    @asynccontextmanager
    async def prepared(self) -> AsyncIterator[dict[str, str]]:
        """Gives the variables that have Claude Code start its commands this way."""
        trial = self.workspace.trial
        if not trial.runs_commands:
            yield {}
            return
        variables = {"CLAUDE_ENV_FILE": str(self._write_variables())}
        if not has_own_sandbox(trial):
            yield variables
            return
        proxy = Proxy(trial.hosts, lambda url: proxy_for(url, os.environ), self._note_blocked)
        async with proxy.listening(proxy_socket(self.workspace)):
            readable = [long_outputs_folder(self.workspace)]
            sandbox = shlex.join(trial_sandbox(self.workspace, self.hidden, readable).command())
            variables["CLAUDE_CODE_SHELL"] = shutil.which("bash") or "bash"
            variables["CLAUDE_CODE_SHELL_PREFIX"] = str(self._write_launcher(sandbox))
            # Otherwise Claude Code may do the work of a simple `cat` itself, and so outside the sandbox.
            variables["CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS"] = "1"
            variables["PATH"] = f"{self._write_git(sandbox).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
            yield variables

    @property
    def _blocked(self) -> Path:
        return self.workspace.own / "blocked"

    def _note_blocked(self, address: str) -> None:
        """The launcher adds this to the command's output."""
        line = blocked_line(address)
        if not (self._blocked.exists() and line in self._blocked.read_text("utf-8")):
            with self._blocked.open("a", encoding="utf-8") as file:
                file.write(line)

    def _write_variables(self) -> Path:
        """Only commands get these. On Claude Code's own PATH, a set's fake `git` would run outside the sandbox."""
        workspace, trial = self.workspace, self.workspace.trial
        variables, lines = private_home(workspace.commands_home), []
        if not trial.sandbox:
            del variables["HOME"]
        if has_own_sandbox(trial):
            lines.append(f'[ -n "${_IS_SANDBOXED}" ] || {{ echo {shlex.quote(_NOT_SANDBOXED)} >&2; exit 126; }}')
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(workspace.commands_tmp)) | workspace.variables
        if has_own_sandbox(trial) or "PATH" in variables:
            # Claude Code adds each plugin's bin/, in a file that the sandbox hides and that ours would override.
            plugins = [str(workspace.folder / name / "bin") for name in trial.folders_in("plugins")]
            variables["PATH"] = os.pathsep.join([variables.get("PATH") or os.environ.get("PATH", os.defpath), *plugins])
        for name, value in variables.items():
            if name == "PATH" and os.name == "nt":
                lines.append(f'export PATH="$(cygpath --path {shlex.quote(value)})"')
            else:
                lines.append(f"export {name}={shlex.quote(value)}")
        (path := workspace.own / "variables.sh").write_bytes("\n".join(lines).encode())
        return path

    def _write_launcher(self, sandbox: str) -> Path:
        # Nothing else is inherited: neither the credentials, nor what the user's shell profile exported.
        variables = system_variables() | proxy_variables(self.workspace.trial) | {_IS_SANDBOXED: "1"}
        assignments = [shlex.quote(f"{name}={value}") for name, value in variables.items()]
        script = _LAUNCHER.format(
            bash=_program("bash"),
            env=_program("env"),
            is_sandboxed=_IS_SANDBOXED,
            variables=" ".join([*assignments, *(f'{name}="${name}"' for name in _FROM_CLAUDE_CODE)]),
            sandbox=sandbox,
            start=shlex.quote(start_script(self.workspace)),
            blocked=shlex.quote(str(self._blocked)),
        )
        return _write_program(self.workspace.own / "launch", script)

    def _write_git(self, sandbox: str) -> Path:
        """Claude Code runs git itself too. That must not obey the agent's .git/config or hooks outside the sandbox."""
        secrets = shlex.join([*self.secret_variables, "CLAUDE_CODE_MESSAGING_TOKEN"])
        script = f'#!/bin/sh\nunset {secrets}\nexec {sandbox} {_program("git")} "$@"\n'
        return _write_program(self.workspace.own / "guarded/git", script)


def _program(name: str) -> str:
    return shlex.quote(system_program(name))


def _write_program(path: Path, script: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(script))
    path.chmod(0o700)
    return path
