"""The real MCP servers that a trial starts. Mocked ones are in script.py."""

from typing import Any

from skill_eval.core.files import Tree
from skill_eval.core.record import Record


class Server(Record):
    name: str
    definition: dict[str, Any]
    """As in .mcp.json."""
    files: Tree = {}
    """The files of the set or the project that it needs in order to start."""
    of_plugin: bool = False
    """It is the plugin's own, so an arm without the plugin does not have it."""
