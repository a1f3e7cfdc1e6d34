"""What an agent tells the search for obstacles, and is told by it. results.py has an obstacle as it is saved."""

from typing import Literal

from skill_eval.core.record import Record
from skill_eval.core.transcript import ToolCall

ObstacleKind = Literal["tool", "program", "module", "file", "host", "skill", "variable", "user"]


class Refusal(Record):
    """Something that a trial asked the agent's program for, and did not get. It may or may not be an obstacle."""

    kind: ObstacleKind
    what: str
    call: ToolCall
    quote: str = ""
    """The words in a command's output that tell of it, which a file could hold too."""
    cause: Literal["absent", "narrowed", "barred"] = "absent"
    """For a tool: it was not offered, its grant does not cover the call, or no setup would allow the call."""
    server: str = ""
    """For an MCP tool, its server."""


class Activities(Record):
    """What a skill's instructions have the agent do. Each text says how that shows, and is empty if it does not."""

    runs: str = ""
    writes: str = ""
    delegates: str = ""
    orders: tuple[str, ...] = ()
    """The lines of prose that are neither examples nor prohibitions."""
    declared_tools: tuple[str, ...] = ()
    """From the frontmatter, without the patterns that narrow them."""


class LackingTool(Record):
    """A tool that a skill is likely to need, and that a scenario does not offer."""

    name: str
    why: str
    """Follows the skill's name, as in 'has scripts'. Empty if the agent has its own warning about the tool."""
    server: str = ""
    is_shell: bool = False


class ToolSetup(Record):
    """What it takes to give a scenario more tools."""

    keys: dict[str, str | tuple[str, ...]] = {}
    """For its setup block."""
    grants: tuple[str, ...] = ()
    """The whole new value of --allow-tools; empty if that can stay as it is."""
