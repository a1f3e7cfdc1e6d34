"""OpenCode's tools: which of them stand for those that a set names, and what a call of each does."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skill_eval.agents.acp.updates import Call
from skill_eval.agents.confined import actions
from skill_eval.core.transcript import RawCall, ToolAction, ToolCall
from skill_eval.core.trial import Trial

_PERMISSIONS = {
    "Read": "read",
    "Glob": "glob",
    "Grep": "grep",
    "Write": "edit",
    "Edit": "edit",
    "Bash": "bash",
    "Agent": "task",
    "Skill": "skill",
    "TodoWrite": "todowrite",
}


def permissions(trial: Trial, beside: Iterable[Path]) -> dict[str, Any]:
    """A tool that is denied is not offered. `beside` are the folders outside the workspace that file tools may use."""
    allowed = [_PERMISSIONS[tool] for tool in trial.tools if tool in _PERMISSIONS]
    allowed += [f"{server}_*" for server in trial.server_names]
    outside = {"*": "deny"} | {f"{folder.as_posix()}/*": "allow" for folder in beside}
    rules: dict[str, Any] = {"*": "deny", "doom_loop": "allow", **dict.fromkeys(allowed, "allow")}
    return rules | {"external_directory": "allow" if trial.runs_commands else outside}


def described(call: Call, workspace: Path, servers: Iterable[str]) -> ToolCall:
    name, output, failed = call.first_title, call.output, call.failed
    raw = call.fields.get("raw_output")
    if isinstance(raw, dict) and output is not None:
        output = str(raw.get("output") or raw.get("error") or output)  # the content is only what it shows its user
        # A command that was killed at its time limit has an exit code of null.
        if (code := (raw.get("metadata") or {}).get("exit", 0)) != 0:
            output, failed = actions.with_exit_code(output, code), True
    action = _action(name, call.input, workspace, servers)
    return ToolCall(name=name, input=call.input, output=output, failed=failed, action=action)


def of_subagent(call: RawCall, workspace: Path, servers: Iterable[str]) -> ToolCall:
    """Its model is not told a command's exit code, so that stays as open as that of one in the background."""
    action = _action(call.name, call.input, workspace, servers)
    return ToolCall(**dict(call), action=action.replace(in_background=action.kind == "run"))


def _action(name: str, arguments: dict[str, Any], workspace: Path, servers: Iterable[str]) -> ToolAction:
    """The model wrote the arguments, so any of them may be absent or of another type."""

    def text(key: str) -> str:
        return str(arguments.get(key, ""))

    file, folder = actions.full_path(text("filePath"), workspace), actions.full_path(text("path"), workspace)
    match name:
        case "read":
            return actions.reading(file)
        case "glob":
            return actions.finding_files(text("pattern"), folder)
        case "grep":
            return actions.finding_text(text("pattern"), folder)
        case "write":
            return actions.writing(file, text("content"))
        case "edit":
            return actions.editing(file, text("oldString"), text("newString"))
        case "apply_patch":
            return actions.applying_patch(text("patchText"), workspace)
        case "bash":
            return actions.running(text("command"))
        case "task":
            return actions.delegating(text("prompt"))
        case "skill":
            return actions.loading(text("name"))
    return actions.calling_other(name, arguments, servers)
