"""The `mcp` key of a setup block: a folder of mocks, server definitions, or a file of those."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skill_eval.core.case import Case
from skill_eval.core.errors import Problem
from skill_eval.core.script import Mock
from skill_eval.core.servers import Server, server_name, why_unusable
from skill_eval.formats.ignored import listed_paths
from skill_eval.formats.native.server_files import ServerFiles, SourceFolders
from skill_eval.formats.parsing import Document, Place, read_json
from skill_eval.formats.plugin_eval.mocks import read_mock_folders
from skill_eval.formats.subjects.plugin import MANIFEST, plugin_servers
from skill_eval.formats.trees import real_path

_STDIO_KEYS = ("type", "command", "args", "env", "cwd", "timeout")
_REMOTE_KEYS = ("type", "url", "headers", "timeout")


@dataclass(frozen=True)
class McpSetup:
    """What one block's `mcp` key gives. It is read once, however many scenarios the block applies to."""

    document: Document
    place: Place
    mocks: Sequence[Mock] = ()
    mocks_folder: Path | None = None
    servers: Mapping[str, Server | None] = field(default_factory=dict)
    """By name. None takes the server of that name away, whether it is real or mocked."""

    def applied_to(self, case: Case) -> Case:
        """The case with these mocks or servers added. Each replaces an earlier one of its name."""
        environment = case.environment
        origins = (blob.origin for blob in environment.files.values())
        if self.mocks_folder and any(isinstance(each, Path) and self.mocks_folder in each.parents for each in origins):
            problem = f"'{case.name}' plants files of {self.mocks_folder.name}/, so the agent could read the mocks."
            self.document.error(self.place, f"{problem} Keep them apart.")
        replaced = {*self.servers, *(mock.server for mock in self.mocks)}
        mocks = [mock for mock in environment.mocks if mock.server not in self.servers]
        servers = [server for server in environment.servers if server.name not in replaced]
        return case.with_environment(
            mocks=tuple({mock.name: mock for mock in (*mocks, *self.mocks)}.values()),
            servers=(*servers, *filter(None, self.servers.values())),
        )


def read_mcp(value: str | dict[str, Any] | None, document: Document, place: Place) -> McpSetup:
    empty = McpSetup(document, place)
    if value is None:
        return empty
    folders = SourceFolders.around(document.path.parent)
    if isinstance(value, dict):
        return replace(empty, servers=_read_definitions(value, document, place, folders))
    path = real_path(folders.eval_set, value)
    if not os.path.lexists(path):
        fix = "Name a folder of mocks or a file like .mcp.json, by its path from this file."
        document.notes.absent.append(Problem(document.path, document.line(place), f"'{value}' does not exist. {fix}"))
    elif path.is_dir():
        return replace(empty, mocks=_read_mocks(path, document, place, folders), mocks_folder=path)
    elif not path.is_relative_to(folders.project):
        document.error(place, f"'{value}' is outside the project. Copy it into {folders.eval_set.name}/.")
    elif file := read_json(path, document.notes):
        return replace(empty, servers=_read_definitions(file.data, file, (), folders))
    return empty


def _read_mocks(folder: Path, document: Document, place: Place, folders: SourceFolders) -> Sequence[Mock]:
    eval_set, notes = folders.eval_set, document.notes
    if eval_set not in folder.parents:
        document.error(place, f"the mocks must lie in a folder of their own inside the set. Use {eval_set.name}/mocks.")
        return ()
    errors = len(notes.errors)
    owners = dict.fromkeys(_declared_by_plugin(folders), folders.plugin_name)
    mocks = read_mock_folders([folder], eval_set, owners, notes)
    if not mocks and len(notes.errors) == errors:
        document.error(place, f"{folder.name}/ holds no mock. Write each as {folder.name}/SERVER/TOOL.md.")
    # Whether the plugin is what is under test is known only when the arms are made.
    return [mock.replace(of_plugin=False) for mock in mocks]


def _declared_by_plugin(folders: SourceFolders) -> dict[str, Any]:
    """The definitions of the plugin that the set lies in, by name."""
    return plugin_servers(folders.plugin) if folders.plugin else {}


def _read_definitions(data: Any, document: Document, place: Place, folders: SourceFolders) -> dict[str, Server | None]:
    is_of_plugin = folders.plugin is not None and document.path in (
        folders.plugin / ".mcp.json",
        folders.plugin / MANIFEST,
    )
    if isinstance(data, dict) and "mcpServers" in data:
        data, place = data["mcpServers"], (*place, "mcpServers")
    if not isinstance(data, dict) or not data or isinstance(data.get("command", data.get("url")), str):
        document.error(place, "there is no server with a name here. Write {NAME: {command: PROGRAM, args: [...]}}.")
        return {}
    declared = _declared_by_plugin(folders)
    servers: dict[str, Server | None] = {}
    for written, definition in data.items():
        # A skill of a plugin calls the plugin's servers by the names that Claude Code gives them.
        name = server_name(str(written), folders.plugin_name if written in declared else "")
        if not name or name in servers:
            document.error((*place, written), f"the server '{written}' needs a name of its own. Rename it.")
        elif definition is None:
            servers[name] = None
        else:
            definition = declared.get(written, definition) if is_of_plugin else definition
            servers[name] = _read_server(name, _with_plain_values(definition), document, (*place, written), folders)
    return servers


def _read_server(name: str, definition: Any, document: Document, place: Place, folders: SourceFolders) -> Server | None:
    if why := why_unusable(definition):
        document.error(place, f"the server '{place[-1]}' {why}")
        return None
    known = _REMOTE_KEYS if "url" in definition else _STDIO_KEYS
    for key in (key for key in definition if key not in known):
        document.warn((*place, key), f"'{key}' has no effect on the server '{place[-1]}'.")
    definition = {key: value for key, value in definition.items() if key in known}
    if not isinstance(definition.get("timeout", 0), int):
        document.error(
            (*place, "timeout"), "'timeout' must be a whole number of milliseconds. Write it without quotes."
        )
    if "url" in definition:
        return Server(name=name, definition=definition)
    files = ServerFiles(folders, document, place)
    definition = files.portable(definition)
    if ignored := files.ignored:
        problem = f"the server '{place[-1]}' does not get what git ignores: {listed_paths(ignored, folders.project)}."
        document.warn(place, f"{problem} If it needs one, name that in its definition.")
    return Server(name=name, definition=definition, files=files.found)


def _with_plain_values(definition: Any) -> Any:
    """The definition with the text that was meant where YAML read a bare number, true or false."""

    def as_text(value: Any) -> Any:
        return str(value).lower() if isinstance(value, bool | int | float) else value

    if not isinstance(definition, dict):
        return definition
    changed = dict(definition)
    if isinstance(definition.get("args"), list):
        changed["args"] = list(map(as_text, definition["args"]))
    for key in ("env", "headers"):
        if isinstance(definition.get(key), dict):
            changed[key] = {name: as_text(value) for name, value in definition[key].items()}
    return changed
