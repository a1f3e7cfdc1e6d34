"""Reads MCP mocks in the format of `claude plugin eval`: mocks/SERVER/TOOL.md."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import StrictBool

from skill_eval.core.record import Record
from skill_eval.core.script import Mock, Recordings
from skill_eval.core.servers import server_name
from skill_eval.core.subject import Subject
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.parsing import Notes, find, read_json, read_markdown
from skill_eval.formats.trees import BadPath
from skill_eval.system.javascript import why_invalid

_WHOLE_SERVER = "_server.md"


class _Header(Record):
    type: Literal["fixed", "agent"] = "fixed"
    expect: dict[str, Any] = {}
    error: StrictBool = False
    abort_when: str | list[str] = ""


class _ServerHeader(_Header):
    type: Literal["agent"] = "agent"
    tools: list[str] = []


def read_mocks(case: Path, root: Path, plugins: Sequence[Subject], blocked: Notes) -> tuple[Mock, ...]:
    """The mocks for the case in this folder. Its own files replace the suite's, one by one."""
    levels = [folder for folder in (*reversed(case.parents), case) if folder.is_relative_to(root)]
    levels = [folder for folder in levels if folder == case or all(plugin.path != folder for plugin in plugins)]
    folders = [mocks for folder in levels if (mocks := find(folder, "mocks"))]
    owners = {server: plugin.name for plugin in reversed(plugins) for server in plugin.servers}
    return read_mock_folders(folders, root, owners, blocked)


def read_mock_folders(
    folders: Sequence[Path], root: Path, owners: Mapping[str, str], blocked: Notes
) -> tuple[Mock, ...]:
    """The mocks in these folders, of which the later win. `owners` names the plugin of each server that has one."""
    files: dict[str, dict[str, Path]] = {}
    for mocks in folders:
        for server in (path for path in sorted(mocks.glob("*")) if path.is_dir() and not path.name.startswith(".")):
            try:
                found = read_fixture(server, root, blocked)
            except BadPath as error:
                blocked.error(server, None, str(error))
                continue
            files.setdefault(server.name, {}).update({name: server / name for name in found})
    return tuple(
        mock
        for server, found in files.items()
        for mock in _server_mocks(server, owners.get(server, ""), found, blocked)
    )


def _server_mocks(server: str, plugin: str, files: dict[str, Path], blocked: Notes) -> list[Mock]:
    listed = _tool_list(files["_tools.json"], blocked) if "_tools.json" in files else {}
    mocks: dict[str, Mock] = {}
    for file, path in files.items():
        if "/" in file or not file.endswith(".md") or (parsed := _read_mock_file(path, blocked)) is None:
            continue
        header, body = parsed
        tools = [path.stem]
        if isinstance(header, _ServerHeader):
            tools = [tool for tool in header.tools if f"{tool}.md" not in files]
        conditions = header.abort_when if isinstance(header.abort_when, list) else [header.abort_when]
        for tool in tools:
            described = listed.get(tool, {})
            schema = described.get("inputSchema")
            mocks[tool] = Mock(
                server=server_name(server, plugin),
                tool=tool,
                body=body,
                error=header.error,
                expect=header.expect,
                description=str(described.get("description") or ""),
                input_schema=schema if isinstance(schema, dict) else None,
                fixtures=_fixtures(files) if "{{file:" in body.replace(" ", "") else {},
                of_plugin=bool(plugin),
                is_played=header.type == "agent",
                abort_when="\n".join(conditions).strip(),
                recordings=_recordings(path, tool, blocked) if header.type == "agent" else None,
            )
    return list(mocks.values())


def _read_mock_file(path: Path, blocked: Notes) -> tuple[_Header, str] | None:
    if (parsed := read_markdown(path, blocked)) is None:
        return None
    document, body = parsed
    kind = _ServerHeader if path.name == _WHOLE_SERVER else _Header
    if (header := document.validate(kind, document.data or {}) if document else kind()) is None:
        return None
    _check_patterns(header, path, blocked)
    if why := _why_contradictory(header, body):
        blocked.error(path, 1, why)
    return header, body


def _why_contradictory(header: _Header, body: str) -> str | None:
    if header.type == "fixed":
        return (
            "'abort_when' needs a model to decide it. Add type: agent, or use 'expect'." if header.abort_when else None
        )
    if header.error:
        return "'error' is for fixed mocks. Remove it, and say in the text when the server reports an error."
    if isinstance(header, _ServerHeader) and not header.tools:
        return "this names no tool. Add frontmatter with type: agent and tools: [NAME, ...]."
    return (
        None
        if body
        else "the model that plays this mock has no instructions. Describe the server below the frontmatter."
    )


def _recordings(mock_file: Path, tool: str, blocked: Notes) -> Recordings | None:
    """The replies in .replay/SERVER/ beside the mock's server. None if there is none for the tool."""
    server = mock_file.parent
    replies = {}
    for path in sorted((server.parent / ".replay" / server.name).glob("*.json")):
        name, _, key = path.stem.rpartition("-")
        if name != tool or (document := read_json(path, blocked)) is None:
            continue
        data = document.data if isinstance(document.data, dict) else {}
        if isinstance(data.get("output"), str) and data.get("verdict") in ("ok", "tool_error"):
            replies[key] = (data["output"], data["verdict"] == "tool_error")
        else:
            blocked.warn(path, 1, "this recording lacks its 'output' or 'verdict', so it is not used. Remove it.")
    if not replies:
        return None
    mock_digest = hashlib.sha256(mock_file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return Recordings(server=server.name, mock_digest=mock_digest, replies=replies)


def _check_patterns(header: _Header, path: Path, blocked: Notes) -> None:
    """Reports each /pattern/flags in `expect` that JavaScript would refuse."""
    for wanted in header.expect.values():
        pattern = re.fullmatch(r"/(.+)/([a-z]*)", wanted, re.DOTALL) if isinstance(wanted, str) else None
        if pattern and (why := why_invalid(pattern[1], pattern[2])):
            blocked.error(path, 1, f"in 'expect', {why}")


def _fixtures(files: dict[str, Path]) -> dict[str, str]:
    return {name: path.read_text("utf-8-sig", errors="replace") for name, path in files.items() if "/" in name}


def _tool_list(path: Path, notes: Notes) -> dict[str, dict[str, Any]]:
    """The tools in a saved tools/list reply, by name. The reply may lack its envelope."""
    data = document.data if (document := read_json(path, notes)) else []
    for key in ("result", "tools"):
        data = data.get(key, data) if isinstance(data, dict) else data
    if not isinstance(data, list):
        notes.error(path, 1, 'this is not a tools/list reply. Write {"tools": [...]}.')
        return {}
    return {str(tool.get("name")): tool for tool in data if isinstance(tool, dict)}
