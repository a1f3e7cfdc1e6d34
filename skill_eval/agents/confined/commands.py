"""Runs an agent's shell commands for it, outside its own sandbox and in a narrower one.

A command then cannot reach the relay or the agent's settings. One sandbox inside the other would do the same, but many
machines forbid that.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path

from skill_eval.agents.shared.network import proxy_for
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

_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "TERM": "dumb", "NO_COLOR": "1"}


def command_variables(workspace: Workspace, programs: Sequence[Path]) -> dict[str, str]:
    """What a trial's commands get, in the sandbox or not. `programs` are further folders for the end of PATH."""
    variables = system_variables() | _UNATTENDED | private_home(workspace.commands_home)
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(workspace.commands_tmp)) | workspace.variables
    variables["PATH"] = os.pathsep.join([variables.get("PATH", os.defpath), *map(str, programs)])
    return variables | {TRIAL_VARIABLE: str(workspace.folder)}


@dataclass
class Commands:
    workspace: Workspace
    hidden: Collection[Path]
    readable: Collection[Path]
    programs: Sequence[Path]
    network: Mapping[str, str]
    """The user's proxy settings."""
    _blocked: dict[str, None] = field(default_factory=dict)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        proxy = Proxy(self.workspace.trial.hosts, lambda url: proxy_for(url, self.network), self._blocked.setdefault)
        async with proxy.listening(proxy_socket(self.workspace)):
            yield

    async def run(self, arguments: Sequence[str], cwd: str, files: Sequence[int]) -> int:
        """Runs what a shell was called with, on these standard files. Cancelling it kills all that it started."""
        workspace, trial = self.workspace, self.workspace.trial
        sandbox = trial_sandbox(workspace, self.hidden, [*self.readable, *self.programs], trial.runs_commands)
        variables = proxy_variables(trial) | command_variables(workspace, self.programs)
        bash = system_program("bash")
        # Options are dropped: a login shell would take the machine's PATH in place of the scenario's.
        script = next(dropwhile(lambda word: word.startswith("-") and " " not in word, arguments), 'exec "$BASH"')
        process = await asyncio.create_subprocess_exec(
            *(*sandbox.command(), "--chdir", cwd),
            *(system_program("env"), *(f"{name}={value}" for name, value in variables.items())),
            *(bash, "-c", start_script(workspace), bash, script),
            env={},
            stdin=files[0],
            stdout=files[1],
            stderr=files[2],
        )
        try:
            code = await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        if lines := "".join(map(blocked_line, self._blocked)):
            self._blocked.clear()
            with suppress(OSError):
                os.write(files[2], f"\n<sandbox_violations>\n{lines}</sandbox_violations>\n".encode())
        return code
