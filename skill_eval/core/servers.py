"""The real MCP servers that a trial starts. Mocked ones are in script.py."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from skill_eval.core.files import Tree
from skill_eval.core.record import Record

VARIABLE = re.compile(r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}", re.ASCII)
SET_FOLDER, PLUGIN_ROOT, PROJECT_FOLDER = "SKILL_EVAL_SET", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"
PLUGIN_DATA = "CLAUDE_PLUGIN_DATA"
COPIES = {SET_FOLDER: "set", PLUGIN_ROOT: "plugin", PROJECT_FOLDER: "project"}
"""The variables that name a folder of the user's, each with the folder of `Server.files` that stands in for it."""
PATH_IN_FOLDER = re.compile(rf"""\$\{{(?P<variable>{"|".join(COPIES)})\}}"?/(?P<path>[^\s"';:&|)<>$]+)""")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".pl", ".jar")


class Server(Record):
    name: str
    """As in the names of its tools."""
    definition: dict[str, Any]
    """As in .mcp.json. Its variables are filled in only when it starts, so it holds none of their values."""
    files: Tree = {}
    """The files that its definition names, below the folders that COPIES lists."""
    plugin: str = ""
    """The installed plugin that it is part of. Empty for a server of the set, which every arm has."""
    grants: tuple[str, ...] = ()
    """The permission rules that allow its tools."""
    banned: tuple[str, ...] = ()
    """The rules that take tools of it away."""

    @property
    def is_remote(self) -> bool:
        return "url" in self.definition

    @property
    def rule(self) -> str:
        """The permission rule for all of its tools."""
        return f"mcp__{self.name}"

    def has_tool(self, tool: str) -> bool:
        return tool.startswith(f"{self.rule}__")

    @property
    def variables(self) -> dict[str, bool]:
        """The variables that its definition takes from the environment, and whether each has to be set."""
        found: dict[str, bool] = {}
        for match in (match for text in texts_in(self.definition) for match in VARIABLE.finditer(text)):
            if match["name"] not in (*COPIES, PLUGIN_DATA):
                found[match["name"]] = found.get(match["name"], False) or match["default"] is None
        return found


def server_name(name: str, plugin: str = "") -> str:
    """A server's name as Claude Code writes it in the names of its tools."""
    return re.sub(r"[^\w-]", "_", f"plugin_{plugin}_{name}" if plugin else name, flags=re.ASCII)


def is_script(path: str) -> bool:
    return path.lower().endswith(_SCRIPT_SUFFIXES)


def texts_in(value: object) -> Iterator[str]:
    """Every text at any depth of a JSON value, without the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each text at any depth changed. The keys stay."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def why_unusable(definition: object) -> str | None:
    """What is wrong with a server's definition, and the fix. None if a server can be started from it."""
    if not isinstance(definition, dict) or ("command" in definition) == ("url" in definition):
        return "needs either a 'command' or a 'url'. Write it as in .mcp.json."
    kinds = ("http", "sse", "streamable-http") if "url" in definition else ("stdio",)
    if definition.get("type", kinds[0]) not in kinds:
        return f"has the type '{definition['type']}'. Write {' or '.join(kinds[:2])}."
    for key in ("headersHelper", "oauth"):
        if key in definition:
            return f"has '{key}', but a trial cannot sign in. Send a token: headers: {{Authorization: 'Bearer ${{TOKEN}}'}}"
    for key in ("command", "url", "cwd"):
        if key in definition and not (isinstance(definition[key], str) and definition[key].strip()):
            return f"has a '{key}' that is not text. Put it in quotes, and a command's arguments under 'args'."
    if not _are_texts(definition.get("args", []), list):
        return 'has \'args\' that are not a list of texts. Write them as in ["server.py", "8080"].'
    for key in ("env", "headers"):
        if not _are_texts(definition.get(key, {}), dict):
            return f"has '{key}' that does not map names to texts. Write it as in {{NAME: \"value\"}}."
    if any("\0" in text for text in texts_in(definition)):
        return "holds a NUL character. Remove it."
    return None


def _are_texts(values: object, kind: type) -> bool:
    """Whether this is a list or a mapping, as `kind` says, of nothing but texts."""
    parts = [*values, *values.values()] if isinstance(values, dict) else values
    return isinstance(values, kind) and isinstance(parts, list) and all(isinstance(part, str) for part in parts)
