"""Reads from a confined agent's transcript what it was refused. tests/conformance/ pins the wordings."""

import re
from collections.abc import Iterator

from skill_eval.agents.claude_code.lacking_tools import is_withheld, server_of
from skill_eval.agents.claude_code.refusals import blocked_hosts
from skill_eval.agents.claude_code.tools import WRITE_TOOLS, offered_tools
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Refusal
from skill_eval.core.settings import Permissions
from skill_eval.core.transcript import ToolCall, Transcript

_NO_SUCH_PATH = re.compile(r"No such file or directory|(File|Path|Directory) (not found|does not exist)", re.I)
_DENIED = re.compile(r"Permission to use (mcp__\S+) has been denied")
_READ_ONLY = "Read-only file system"


def refusals(case: Case, transcript: Transcript, permissions: Permissions) -> Iterator[Refusal]:
    offered = offered_tools(case, permissions)
    for call in transcript.calls:
        yield from blocked_hosts(call)
        if not call.failed:
            continue
        action, output = call.action, call.output or ""
        if (tool := _tool_lacked(call, offered)) and not is_withheld(tool, case, permissions):
            yield Refusal(kind="tool", what=tool, call=call)
        elif action.kind == "load_skill" and not is_withheld("Skill", case, permissions):
            yield Refusal(kind="skill", what=action.skill, call=call)
        elif denied := _DENIED.search(output):
            if not is_withheld(denied[1], case, permissions):
                yield Refusal(kind="tool", what=denied[1], call=call, cause="narrowed", server=server_of(denied[1]))
        elif action.only_reads and _NO_SUCH_PATH.search(output):
            named = [path for path in action.paths if len(action.paths) == 1 or path.rpartition("/")[2] in output]
            yield from (Refusal(kind="file", what=path, call=call) for path in named)


def _tool_lacked(call: ToolCall, offered: tuple[str, ...]) -> str | None:
    """The tool for want of which a call failed."""
    if call.action.kind == "write" and set(WRITE_TOOLS).isdisjoint(offered):
        return "Write" if call.action.old_text is None else "Edit"
    if call.action.kind == "run" and "Bash" not in offered:
        # An agent that reads through a shell can run any command, as long as it changes nothing.
        was_run = (call.output or "").startswith("Exit code ")
        return "Bash" if not was_run or _READ_ONLY in (call.output or "") else None
    return None
