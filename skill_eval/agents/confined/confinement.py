"""Where an agent's program runs for one trial: in a home folder of its own, and in a sandbox without a network."""

import asyncio
import json
import os
import re
import secrets
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skill_eval.agents.claude_code.tools import WRITE_TOOLS
from skill_eval.agents.confined import inside
from skill_eval.agents.confined.access import Access
from skill_eval.agents.confined.commands import Commands, command_variables
from skill_eval.agents.confined.skills import link_skills
from skill_eval.execution.command_sandbox import trial_sandbox
from skill_eval.execution.processes import TRIAL_VARIABLE
from skill_eval.execution.programs import places_for
from skill_eval.execution.variables import system_variables
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.execution.workspace import Workspace
from skill_eval.system.disk import remove_tree

_SHELLS = ("sh", "bash", "zsh", "pwsh")
_PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()


class Confinement:
    def __init__(self, workspace: Workspace, config: WorkerConfig, access: Access) -> None:
        self.workspace, self.trial, self.access = workspace, workspace.trial, access
        self._config = config
        self.home = workspace.own / "agent"
        self.skills_folder = self.home / ".agents/skills"
        self.skills_folder.mkdir(parents=True)
        self.skills = link_skills(workspace, self.skills_folder)
        """The real folder of each installed skill, by the name of its link."""
        self.key = f"placeholder-{secrets.token_hex(16)}"
        """What the program takes for its API key. Only this trial's relay accepts it."""
        self.url = f"http://127.0.0.1:{inside.API_PORT}"
        """Where the program finds the relay."""
        self.shown_to_commands = [self.skills_folder]
        self.programs_for_commands: list[Path] = []
        # A socket's path has to be short.
        self._private = workspace.tmp.with_name(f"{workspace.tmp.name}-a")
        self._tasks: set[asyncio.Task[None]] = set()

    def with_real_skill_paths(self, request: bytes) -> bytes:
        """A program that names a skill by its link would have the model look for ../shared.md beside that link."""
        for name, folder in self.skills.items():
            link, real = (
                json.dumps(str(path), ensure_ascii=False)[1:-1].encode() for path in (self.skills_folder / name, folder)
            )
            request = re.sub(re.escape(link) + rb"(?![\w-]|\.\w)", real.replace(b"\\", b"\\\\"), request)
        return request

    @property
    def may_write(self) -> bool:
        return self.trial.runs_commands or any(tool in WRITE_TOOLS for tool in self.trial.tools)

    @property
    def shell(self) -> str:
        """The shell in which the program is to run commands."""
        return str(self._private / "bin/bash") if self.trial.sandbox else shutil.which("bash") or "bash"

    @property
    def variables(self) -> dict[str, str]:
        """The program's environment. Without a sandbox, its commands inherit that."""
        if self.access.variables:
            return self.access.variables | self.workspace.variables | {TRIAL_VARIABLE: str(self.workspace.folder)}
        variables = command_variables(self.workspace, self.programs_for_commands)
        if self.trial.sandbox:
            # On the program's own PATH, a set's fake `git` would run outside the sandbox for commands.
            variables = {name: value for name, value in variables.items() if name not in self.workspace.variables}
            variables |= system_variables()
            variables["PATH"] = os.pathsep.join([str(self._private / "bin"), os.environ.get("PATH", os.defpath)])
        homes = dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.home))
        return variables | homes | {"SHELL": self.shell}

    def command(
        self, needs: Collection[Path] = (), needs_programs: Sequence[str] = (), any_shell: bool = False
    ) -> list[str]:
        """The words that start the program. `any_shell` is for one whose model can choose the shell."""
        words = list(self.access.command)
        if not self.trial.sandbox:
            return words
        places = places_for([words[0], str(_PYTHON), *needs_programs], self._config.private)
        readable = [*places, *needs, self._private]
        sandbox = trial_sandbox(self.workspace, self._config.hidden, readable, self.may_write)
        replaced = dict(sandbox.replaced) | (self._every_shell() if any_shell else {})
        sandbox = replace(sandbox, writable=[*sandbox.writable, self.home], replaced=replaced)
        return [*sandbox.command(), str(self._private / "start"), *words]

    @asynccontextmanager
    async def serving(self, serve_api: Callable[[socket.socket], Awaitable[None]]) -> AsyncIterator[None]:
        """Answers the program while the block runs. `serve_api` is given the socket that listens at `url`."""
        if not self.trial.sandbox:
            listening = socket.create_server(("127.0.0.1", 0))
            self.url = f"http://127.0.0.1:{listening.getsockname()[1]}"
            await serve_api(listening)
            yield
            return
        commands = Commands(
            self.workspace, self._config.hidden, self.shown_to_commands, self.programs_for_commands, self.access.network
        )
        async with AsyncExitStack() as stack:
            stack.callback(remove_tree, self._private)
            await stack.enter_async_context(commands.serving())
            door = stack.enter_context(self._open_door())
            stack.push_async_callback(self._end_tasks)
            self._tasks.add(asyncio.create_task(self._accept(door, commands, serve_api)))
            yield

    def _open_door(self) -> socket.socket:
        """Makes the socket on which the worker listens, and the programs that call it from the sandbox."""
        (self._private / "bin").mkdir(parents=True)
        path, source = str(self._private / "worker"), Path(inside.__file__).read_text("utf-8")
        for name, function in (("start", inside.start_agent), ("bin/bash", inside.stand_in_for_shell)):
            program = self._private / name
            program.write_text(f"#!{_PYTHON} -IS\n{source}\n{function.__name__}({path!r})\n", "utf-8")
            program.chmod(0o500)
        door = socket.create_server(path, family=socket.AF_UNIX)
        door.setblocking(False)
        return door

    def _every_shell(self) -> dict[Path, Path]:
        """The stand-in in place of each of the machine's shells, and a list of users in which ours has bash."""
        folders = os.pathsep.join([os.environ.get("PATH", ""), os.defpath, "/usr/local/bin"]).split(os.pathsep)
        shells = {path.resolve() for folder in folders for name in _SHELLS if (path := Path(folder, name)).is_file()}
        users = self._private / "passwd"
        users.write_text(f"user:x:{os.getuid()}:{os.getgid()}::{self.home}:/bin/bash\n", "utf-8")
        return dict.fromkeys(shells, Path(self.shell)) | {Path("/etc/passwd").resolve(): users}

    async def _accept(
        self, door: socket.socket, commands: Commands, serve_api: Callable[[socket.socket], Awaitable[None]]
    ) -> None:
        """The first caller starts the agent's program, and every later one stands in for a shell."""
        loop = asyncio.get_running_loop()
        with (await loop.sock_accept(door))[0] as first:
            for file in await _files_from(first):
                await serve_api(socket.socket(fileno=file))
            await loop.sock_recv(first, 16)
        while True:
            caller, _ = await loop.sock_accept(door)
            self._tasks.add(asyncio.create_task(_run_for(caller, commands)))

    async def _end_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _files_from(caller: socket.socket) -> list[int]:
    loop, has_data = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(caller, has_data.set)
    try:
        await has_data.wait()
    finally:
        loop.remove_reader(caller)
    return socket.recv_fds(caller, 1, 3, socket.MSG_CMSG_CLOEXEC)[1]


async def _run_for(caller: socket.socket, commands: Commands) -> None:
    """Runs one command. If the agent kills the stand-in, as it does at a time limit, the command dies too."""
    async with AsyncExitStack() as stack:
        stack.enter_context(suppress(OSError, ValueError))
        files = await _files_from(stack.enter_context(caller))
        for file in files:
            stack.callback(os.close, file)
        reader, writer = await asyncio.open_unix_connection(sock=caller.dup(), limit=1 << 24)
        stack.callback(writer.close)
        request = json.loads(await reader.readline())
        running = asyncio.create_task(commands.run(request["arguments"], request["cwd"], files))
        hung_up = asyncio.create_task(reader.read())
        try:
            await asyncio.wait([running, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                writer.write(str(running.result()).encode())
        finally:
            running.cancel()
            hung_up.cancel()
            await asyncio.gather(running, hung_up, return_exceptions=True)
