"""Checks the name of a tool that a user wrote in a set, an option or a configuration file."""

from skill_eval.agents.claude_code.tools import TOOLS
from skill_eval.core.errors import suggest


def tool_name(name: str) -> str:
    """The tool's name as Claude Code spells it.

    Raises ValueError if there is no such tool, since Claude Code would drop the name silently.
    """
    for tool in TOOLS:
        if tool.lower() == name.strip().lower():
            return tool
    raise ValueError(f"there is no tool '{name}'. {suggest(name, TOOLS)}")
