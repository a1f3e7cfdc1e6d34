"""Reads the MCP mocks of a `claude plugin eval` case: mocks/SERVER/TOOL.md."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import StrictBool

from skill_eval.core.record import Record
from skill_eval.core.script import Mock
from skill_eval.core.subject import Subject
from skill_eval.formats.fixtures import read_fixture
from skill_eval.formats.parsing import Notes, find, read_json, read_markdown
from skill_eval.formats.trees import BadPath
from skill_eval.system.javascript import why_invalid

_ONLY_FIXED = "a mock that a model plays (type: agent) is not supported, since its replies would differ between the arms. Write a fixed one."


class _Header(Record):
    type: str = "fixed"
    expect: dict[str, Any] = {}
    error: StrictBool = False


def read_mocks(case: Path, root: Path, plugins: Sequence[Subject], blocked: Notes) -> tuple[Mock, ...]:
    """The mocks for the case in this folder. Its own files replace the suite's, one by one."""
    levels = [folder for folder in (*reversed(case.parents), case) if folder.is_relative_to(root)]
    levels = [folder for folder in levels if folder == case or all(plugin.path != folder for plugin in plugins)]
    files: dict[str, dict[str, Path]] = {}
    for mocks in filter(None, (find(folder, "mocks") for folder in levels)):
        for server in (path for path in sorted(mocks.glob("*")) if path.is_dir() and not path.name.startswith(".")):
            try:
                found = read_fixture(server, root, blocked)
            except BadPath as error:
                blocked.error(server, None, str(error))
                continue
            files.setdefault(server.name, {}).update({name: server / name for name in found})
    return tuple(mock for server, found in files.items() for mock in _server_mocks(server, found, plugins, blocked))


def _server_mocks(server: str, files: dict[str, Path], plugins: Sequence[Subject], blocked: Notes) -> list[Mock]:
    owner = next((plugin for plugin in plugins if server in plugin.servers), None)
    name = re.sub(r"[^\w-]", "_", f"plugin_{owner.name}_{server}" if owner else server)
    listed = _tool_list(files["_tools.json"], blocked) if "_tools.json" in files else {}
    mocks = []
    for file, path in files.items():
        if "/" in file or not file.endswith(".md") or (parsed := read_markdown(path, blocked)) is None:
            continue
        document, body = parsed
        data = (document.data if document else None) or {}
        if file == "_server.md" or (isinstance(data, dict) and data.get("type", "fixed") != "fixed"):
            blocked.error(path, 1, _ONLY_FIXED)
        elif header := document.validate(_Header, data) if document else _Header():
            _check_patterns(header, path, blocked)
            described = listed.get(path.stem, {})
            schema = described.get("inputSchema")
            mocks.append(
                Mock(
                    server=name,
                    tool=path.stem,
                    body=body,
                    error=header.error,
                    expect=header.expect,
                    description=str(described.get("description") or ""),
                    input_schema=schema if isinstance(schema, dict) else None,
                    fixtures=_fixtures(files) if "{{file:" in body.replace(" ", "") else {},
                    of_plugin=owner is not None,
                )
            )
    return mocks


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
