"""Which of Claude Code's tools a skill is likely to need beyond a scenario's, and how to offer them."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from skill_eval.agents.claude_code.tools import ASK_TOOL, GRANTED_TOOLS, TOOLS, banned_tools, offered_tools
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Activities, LackingTool, ToolSetup
from skill_eval.core.settings import Permissions

_MCP_TOOL = re.compile(r"mcp__([\w-]+?)(?:__[\w*-]+)?")
_NAMED_TOOL = re.compile(
    r"\b(mcp__[\w-]+__[\w-]+|AskUserQuestion|WebFetch|WebSearch|NotebookEdit)\b|\b(Bash|Write|Edit|Agent|Task)[`*]* tool\b"
)
_FORESEEN = (*GRANTED_TOOLS, "Write", "Edit", "NotebookEdit", "Agent", ASK_TOOL)
"""An agent does well enough without the others, such as a to-do list."""
_ANY_ANSWER = "Go with what you recommend"


def server_of(tool: str) -> str:
    """The server of an MCP tool; empty for any other."""
    found = _MCP_TOOL.fullmatch(tool)
    return found[1] if found else ""


def is_withheld(tool: str, case: Case, permissions: Permissions) -> bool:
    """Whether the case or --disallow-tools takes the tool away on purpose."""
    names = (tool, f"mcp__{server_of(tool)}", "Task" if tool == "Agent" else tool)
    return any(fnmatchcase(name, rule) for name in names for rule in banned_tools(case, permissions))


def lacking_tools(case: Case, activities: Activities, permissions: Permissions) -> Iterator[LackingTool]:
    has = set(offered_tools(case, permissions))
    if not has.isdisjoint(("Bash", "Write")):
        has |= {"Write", "Edit", "NotebookEdit"}  # either can change any file
    wanted: dict[str, str] = {}
    for name, why in _wanted_tools(case, activities):
        wanted.setdefault("Agent" if name == "Task" else name, why)
    if "Write" in wanted or "Bash" in wanted:
        wanted.pop("Edit", None)
    for name, why in wanted.items():
        if name not in has and (name in _FORESEEN or server_of(name)) and not is_withheld(name, case, permissions):
            yield LackingTool(name=name, why=why, server=server_of(name), is_shell=name == "Bash")


def _wanted_tools(case: Case, activities: Activities) -> Iterator[tuple[str, str]]:
    yield from ((tool, "") for tool in case.tools.optional)
    for tool, why in (("Bash", activities.runs), ("Write", activities.writes), ("Agent", activities.delegates)):
        if why:
            yield tool, why
    yield from ((tool, f"lists {tool} in allowed-tools") for tool in activities.declared_tools)
    yield from ((tool, f"names {tool}") for tool in _tools_named_in(activities.orders))


@lru_cache(maxsize=64)
def _tools_named_in(lines: tuple[str, ...]) -> list[str]:
    return [found[1] or found[2] for line in lines for found in _NAMED_TOOL.finditer(line)]


def tool_setup(case: Case, tools: Sequence[str], permissions: Permissions) -> ToolSetup:
    """What gives the scenario these tools, whole, besides those that it has."""
    keys: dict[str, str | tuple[str, ...]] = {"answers": _ANY_ANSWER} if ASK_TOOL in tools else {}
    wanted = [tool for tool in tools if tool in TOOLS and tool != ASK_TOOL]
    has = [tool for tool in offered_tools(case, permissions) if tool != ASK_TOOL]
    granted = [tool for tool in wanted if tool in GRANTED_TOOLS]
    if case.tools.takes_grants or (case.tools.offered is None and granted):
        granted = list(wanted)  # the flag alone adds them
    elif not set(wanted) <= set(has):
        edit = ["Edit"] if "Write" in wanted else []
        keys["tools"] = tuple(dict.fromkeys([*has, *wanted, *edit]))
    granted += dict.fromkeys(f"mcp__{server_of(tool)}" for tool in tools if server_of(tool))
    kept = [rule for rule in permissions.allow_tools if rule.partition("(")[0] not in granted]
    grants = (*kept, *granted)
    return ToolSetup(keys=keys, grants=() if set(grants) == set(permissions.allow_tools) else grants)
