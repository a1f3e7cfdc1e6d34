"""Gemini CLI's tools: which of them stand for those that a set names, and what a call of each does."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skill_eval.agents.confined import actions
from skill_eval.core.record import compact
from skill_eval.core.transcript import ToolAction, ToolCall
from skill_eval.core.trial import Trial

_OWN_TOOLS = {
    "Read": ("read_file",),
    "Glob": ("glob", "list_directory"),
    "Grep": ("grep_search",),
    "Write": ("write_file",),
    "Edit": ("replace",),
    "Bash": ("run_shell_command", "list_background_processes", "read_background_output"),
    "Agent": ("invoke_agent",),
    "Skill": ("activate_skill",),
}
_WITHHELD = re.compile("^Path not in workspace|is ignored by configured ignore patterns")
_TIMED_OUT = "Command was automatically cancelled"
_COMMAND_RESULT = re.compile(
    r"\A(?:<untrusted_context[^>]*>\s*)?Output: (?P<output>.*?)(?:\nExit Code: (?P<code>\d+))?(?P<signal>\nSignal: \S+)?"
    r"(?:\nBackground PIDs: .*?)?(?:\nProcess Group PGID: \d+)?(?:\s*</untrusted_context>)?\s*\Z",
    re.DOTALL,
)


def own_tools(trial: Trial) -> list[str]:
    return [name for tool in trial.tools for name in _OWN_TOOLS.get(tool, ())]


def call_of(function_call: dict[str, Any], workspace: Path, servers: Iterable[str]) -> ToolCall:
    name, arguments = str(function_call.get("name", "")), function_call.get("args") or {}
    return ToolCall(name=name, input=arguments, action=_action(name, arguments, workspace, servers))


def with_result(call: ToolCall, response: dict[str, Any]) -> ToolCall:
    result = response.get("error") or response.get("output", response)
    output, failed = result if isinstance(result, str) else compact(result), "error" in response
    if call.action.kind == "run" and not failed and (found := _COMMAND_RESULT.match(output)):
        code = int(found["code"] or 0)
        output, failed = actions.with_exit_code(found["output"], code), bool(code or found["signal"])
    elif call.action.kind == "run" and _TIMED_OUT in output[:100]:
        failed = True
    return call.replace(output=output, failed=failed)


def file_withheld(call: ToolCall, workspace: Path) -> str | None:
    """The name of a file in the workspace that Gemini CLI would not read for this call."""
    if call.action.kind != "read" or not call.failed or not _WITHHELD.search(call.output or ""):
        return None
    path = Path(call.action.paths[0])
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) and path.is_file() else None


def _action(name: str, arguments: dict[str, Any], workspace: Path, servers: Iterable[str]) -> ToolAction:
    """The model wrote the arguments, so any of them may be absent or of another type."""

    def text(key: str) -> str:
        return str(arguments.get(key, ""))

    file, folder = actions.full_path(text("file_path"), workspace), actions.full_path(text("dir_path"), workspace)
    match name:
        case "read_file":
            return actions.reading(file)
        case "glob":
            return actions.finding_files(text("pattern"), folder)
        case "list_directory":
            return actions.finding_files("*", folder)
        case "grep_search":
            return actions.finding_text(text("pattern"), folder)
        case "write_file":
            return actions.writing(file, text("content"))
        case "replace":
            return actions.editing(file, text("old_string"), text("new_string"))
        case "run_shell_command":
            return actions.running(text("command"), bool(arguments.get("is_background")))
        case "invoke_agent":
            return actions.delegating(text("prompt"))
        case "activate_skill":
            return actions.loading(text("name"))
    return actions.calling_other(name, arguments, servers, prefix="mcp_")
