"""Sets up a real MCP server beside a trial's workspace, and tells how it ended."""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_eval.core.files import staged
from skill_eval.core.servers import (
    COPIES,
    PATH_IN_FOLDER,
    PLUGIN_DATA,
    PLUGIN_ROOT,
    PROJECT_FOLDER,
    SET_FOLDER,
    VARIABLE,
    Server,
    is_script,
    with_texts_changed,
)
from skill_eval.execution import server_launcher
from skill_eval.execution.processes import TRIAL_VARIABLE
from skill_eval.execution.server_variables import INHERITED
from skill_eval.execution.variables import system_variables, variables_matching
from skill_eval.execution.workspace import Workspace
from skill_eval.system.disk import write_tree

_TEMPORARY = ("TMPDIR", "TEMP", "TMP")


class CannotStart(Exception):
    """A server's definition cannot be filled in. The message says why."""


def server_environment(workspace: Workspace, of_machine: Mapping[str, str]) -> dict[str, str]:
    """The variables that every stdio server of a trial gets, besides those under its own `env`."""
    return system_variables() | variables_matching(INHERITED, of_machine) | workspace.variables


@dataclass(frozen=True)
class ServerFolder:
    """One server's own folder. The agent can neither read nor write it."""

    server: Server
    workspace: Workspace

    @property
    def path(self) -> Path:
        return self.workspace.own / "servers" / self.server.name

    def prepare(self, blobs: Path, of_machine: Mapping[str, str]) -> dict[str, Any]:
        """Writes what the server needs, and returns the definition by which the agent reaches it. Raises CannotStart."""
        (self.path / "data").mkdir(parents=True)
        write_tree(self.path, staged(self.server.files, blobs))
        environment = server_environment(self.workspace, of_machine) | self._own_variables()
        values = {**of_machine, **environment}
        definition: dict[str, Any] = with_texts_changed(self.server.definition, lambda text: self._filled(text, values))
        options = {key: definition[key] for key in ("timeout",) if key in definition}
        if self.server.is_remote:
            return options | _remote(definition)
        launch = {
            "command": definition["command"],
            "args": definition.get("args", []),
            "cwd": str(self.workspace.path / definition.get("cwd", "")),
            "env": environment | definition.get("env", {}) | {TRIAL_VARIABLE: str(self.workspace.folder)},
        }
        (self.path / server_launcher.LAUNCH_FILE).write_bytes(json.dumps(launch).encode())
        return options | {"command": sys.executable, "args": ["-I", "-S", server_launcher.__file__, str(self.path)]}

    @property
    def ending(self) -> str | None:
        """How its process ended, in words. None while it runs, and for a remote server."""
        path = self.path / server_launcher.END_FILE
        return path.read_text("utf-8") if path.is_file() else None

    @property
    def errors(self) -> str:
        """What its process wrote to its error output."""
        path = self.path / server_launcher.ERRORS_FILE
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""

    def _own_variables(self) -> dict[str, str]:
        folders = {variable: self.path / COPIES[variable] for variable in (SET_FOLDER, PLUGIN_ROOT)}
        if self.server.plugin:
            folders[PLUGIN_ROOT] = self.workspace.folder / "plugins" / self.server.plugin
        folders |= {PROJECT_FOLDER: self.workspace.path, PLUGIN_DATA: self.path / "data"}
        folders |= dict.fromkeys(_TEMPORARY, self.workspace.tmp)
        return {variable: str(folder) for variable, folder in folders.items()}

    def _filled(self, text: str, values: Mapping[str, str]) -> str:
        def value_of(match: re.Match[str]) -> str:
            name, default = match["name"], match["default"]
            if name == PROJECT_FOLDER and self._is_copied(text[match.start() :]):
                return str(self.path / COPIES[PROJECT_FOLDER])
            if default is not None:
                return values.get(name) or default
            if name not in values:
                raise CannotStart(f"It needs the variable {name}. Set it on the machine that runs the trials.")
            return values[name]

        return VARIABLE.sub(value_of, text)

    def _is_copied(self, text: str) -> bool:
        """Whether the path in the project that starts the text means the server's copy, and not the workspace.

        A scenario may plant its own version of a server's data. Code is always the copy, which the agent cannot change.
        """
        if not (match := PATH_IN_FOLDER.match(text)):
            return False
        copy = self.path / COPIES[PROJECT_FOLDER]
        for name in (text.partition("/")[2], match["path"]):
            if any(f"{path}/".startswith(f"{copy.name}/{name.rstrip('/')}/") for path in self.server.files):
                return is_script(name) or not (self.workspace.path / name).exists()
        return False


def _remote(definition: Mapping[str, Any]) -> dict[str, Any]:
    kind = "sse" if definition.get("type") == "sse" else "http"
    remote = {"type": kind, "url": definition["url"], "headers": definition.get("headers", {})}
    if not re.match("https?://", remote["url"], re.IGNORECASE):
        raise CannotStart("Its 'url' does not start with http:// or https://. Mend it, or the variable in it.")
    # The agent's program would fill this in from its own environment, which holds the model's credentials.
    if "${" in json.dumps(remote):
        raise CannotStart("Its 'url' or a header still holds ${ once its variables are filled in. Remove that.")
    return remote
