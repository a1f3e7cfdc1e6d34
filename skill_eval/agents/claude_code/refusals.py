"""Reads from a transcript what Claude Code refused. tests/e2e/test_missing_things.py pins the wordings."""

import re
from collections.abc import Iterator

from skill_eval.agents.claude_code.lacking_tools import is_withheld, server_of
from skill_eval.agents.claude_code.tools import TOOLS
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Refusal
from skill_eval.core.settings import Permissions
from skill_eval.core.transcript import ToolCall, Transcript

_ERROR_TAG = "<tool_use_error>"
_NO_SUCH_TOOL = "Error: No such tool available: "
_DISABLED = " is disabled for this session"
_DENIED = re.compile(r"Permission to use [\w-]+ (in this way )?has been denied")
"""A scripted refusal comes from a hook, and Claude Code then puts the hook's name first."""
_VIOLATIONS = re.compile(r"^<sandbox_violations>\n([^<]*)</sandbox_violations>$", re.MULTILINE)
"""The sandbox adds this to a command's output, even if the command threw its own errors away."""
_BLOCKED_HOST = re.compile(r"deny network-outbound (\S+):\d+")
_NO_SUCH_PATH = re.compile(r"(File|Path|Directory) does not exist")


def refusals(case: Case, transcript: Transcript, permissions: Permissions) -> Iterator[Refusal]:
    for call in transcript.calls:
        if call.failed:
            yield from _of_call(call, case, permissions)
        yield from blocked_hosts(call)


def blocked_hosts(call: ToolCall) -> Iterator[Refusal]:
    if call.action.kind == "run" and (violations := _VIOLATIONS.findall(call.output or "")):
        for found in _BLOCKED_HOST.finditer(violations[-1]):
            yield Refusal(kind="host", what=found[1], call=call, quote=found[0])


def _of_call(call: ToolCall, case: Case, permissions: Permissions) -> Iterator[Refusal]:
    text = (call.output or "").removeprefix(_ERROR_TAG)
    tool = "Agent" if call.name == "Task" else call.name
    if is_withheld(tool, case, permissions):
        return
    if call.action.kind == "load_skill":
        if text.startswith((_NO_SUCH_TOOL, "Unknown skill: ")):
            yield Refusal(kind="skill", what=call.action.skill, call=call)
    elif text.startswith(_NO_SUCH_TOOL):
        # Any other name is one that the model made up.
        if tool in TOOLS or server_of(tool):
            yield Refusal(kind="tool", what=tool, call=call, server=server_of(tool))
        elif _DISABLED in text:
            yield Refusal(kind="tool", what=tool, call=call, cause="barred")
    elif _DENIED.match(text):
        is_narrowed = bool(server_of(tool)) or any(rule.startswith(f"{tool}(") for rule in permissions.allow_tools)
        yield Refusal(kind="tool", what=tool, call=call, cause="narrowed" if is_narrowed else "barred")
    elif _NO_SUCH_PATH.match(text):
        yield from (Refusal(kind="file", what=path, call=call) for path in call.action.paths)
