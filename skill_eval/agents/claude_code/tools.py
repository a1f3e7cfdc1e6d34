"""Claude Code's tools: their names, which of them a case gets, and what a call of each does."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from skill_eval.core.case import Case
from skill_eval.core.settings import Permissions
from skill_eval.core.transcript import ToolAction, ToolCall

READ_TOOLS = ("Read", "Glob", "Grep")
WRITE_TOOLS = ("Edit", "Write", "NotebookEdit")
HARMLESS_TOOLS = ("Skill", "Agent", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop")
GRANTED_TOOLS = ("Bash", "WebFetch", "WebSearch")
"""These reach past the workspace, so only the person who runs the eval can allow them."""
ASK_TOOL = "AskUserQuestion"
TOOLS = (*READ_TOOLS, *WRITE_TOOLS, *HARMLESS_TOOLS, *GRANTED_TOOLS, ASK_TOOL)
CALLED_NAMES = (*TOOLS, "Task")
"""The names that a call can have. Task is another name for Agent."""
PATH_KEYS = ("file_path", "notebook_path", "path")


def allowed_tools(permissions: Permissions) -> tuple[str, ...]:
    """The tools that --allow-tools names, without the patterns that narrow them."""
    names = [rule.partition("(")[0] for rule in permissions.allow_tools if not rule.startswith("mcp__")]
    if "Write" in names:
        names.append("Edit")
    return tuple(dict.fromkeys(names))


def flag_granting(wanted: Iterable[str], permissions: Permissions) -> str:
    """The flag that grants these as well. It repeats today's grants, since it replaces those of a configuration file."""
    rules = dict.fromkeys((*permissions.allow_tools, *wanted))
    return f"--allow-tools {shlex.quote(','.join(rules))}"


def banned_tools(case: Case, permissions: Permissions) -> tuple[str, ...]:
    return (*case.tools.banned, *permissions.disallow_tools)


def offered_tools(case: Case, permissions: Permissions) -> tuple[str, ...]:
    """The tools that a scenario's trials get in every arm."""
    tools = list(READ_TOOLS if case.tools.offered is None else case.tools.offered)
    if case.tools.offered is None or case.tools.takes_grants:
        tools += allowed_tools(permissions)
    if case.conversation.answers or case.conversation.user:
        tools.append(ASK_TOOL)
    banned = banned_tools(case, permissions)
    return tuple(tool for tool in dict.fromkeys(tools) if tool not in banned)


def tool_call(name: str, input: dict[str, Any], output: str | None = None, failed: bool = False) -> ToolCall:
    return ToolCall(name=name, input=input, output=output, failed=failed, action=describe_call(name, input))


def describe_call(name: str, arguments: Mapping[str, Any]) -> ToolAction:
    """What a call did. The model wrote the arguments, so any of them may be absent or of another type."""

    def text(key: str) -> str:
        return str(arguments.get(key, ""))

    paths = tuple(text(key) for key in PATH_KEYS if key in arguments)
    match name:
        case "Read":
            return ToolAction(kind="read", paths=paths)
        case "Glob":
            return ToolAction(kind="search", paths=paths, name_pattern=text("pattern"))
        case "Grep":
            flags = "".join(flag for key, flag in (("-i", "i"), ("multiline", "s")) if arguments.get(key))
            return ToolAction(kind="search", paths=paths, text_pattern=f"(?m{flags}){text('pattern')}")
        case "Write":
            return ToolAction(kind="write", paths=paths, new_text=text("content"))
        case "Edit":
            return ToolAction(kind="write", paths=paths, new_text=text("new_string"), old_text=text("old_string"))
        case "NotebookEdit":
            return ToolAction(kind="write", paths=paths)
        case "Bash":
            return ToolAction(
                kind="run", command=text("command"), in_background=bool(arguments.get("run_in_background"))
            )
        case "WebFetch" | "WebSearch":
            return ToolAction(kind="fetch", paths=paths)
        case "Skill":
            return ToolAction(kind="load_skill", paths=paths, skill=text("skill"))
        case "Agent" | "Task":
            return ToolAction(kind="delegate", paths=paths)
        case "AskUserQuestion":
            return ToolAction(kind="ask_user", paths=paths)
        case _:
            return ToolAction(kind="other", paths=paths)
