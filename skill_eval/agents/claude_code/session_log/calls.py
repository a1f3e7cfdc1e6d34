"""A session's tool calls, and what they show a scenario to need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_eval.agents.claude_code.session_log.entries import Block, Entry
from skill_eval.agents.claude_code.tools import ASK_TOOL, GRANTED_TOOLS, READ_TOOLS, WRITE_TOOLS
from skill_eval.core.wording import count, listed

_OTHER_NAMES = {"Task": "Agent", "MultiEdit": "Edit"}
_LISTED_IN_SETUP = (*READ_TOOLS, *WRITE_TOOLS, "Agent", *GRANTED_TOOLS)
# A trial gets the first two when it needs them. The rest only organise the agent's own work.
_NOT_MISSED = ("Skill", ASK_TOOL, "ToolSearch", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate")


@dataclass(frozen=True)
class Call:
    """A tool call with its result."""

    use: Block
    result: Block
    entry: Entry
    """The entry that holds the result."""
    cwd: str
    """The agent's folder before the call."""

    @property
    def tool(self) -> str:
        return _OTHER_NAMES.get(self.use.name, self.use.name)

    def argument(self, key: str) -> str:
        return str(self.use.input.get(key) or "")


def calls_and_attachments(entries: Sequence[Entry]) -> Iterator[Call | Entry]:
    """Each finished call, and each entry that is an attachment, in order."""
    started: dict[str, tuple[Block, str]] = {}
    for entry in entries:
        started |= {use.id: (use, entry.cwd) for use in entry.blocks("tool_use")}
        for result in entry.blocks("tool_result"):
            if result.tool_use_id in started:
                use, cwd = started[result.tool_use_id]
                yield Call(use, result, entry, cwd)
        if entry.type == "attachment":
            yield entry


def tools_needed(calls: Sequence[Call], notes: list[str]) -> tuple[str, ...]:
    """The `tools` of a scenario that makes these calls. Empty if the default ones will do."""
    used = {call.tool for call in calls}
    if absent := sorted(used - {*_LISTED_IN_SETUP, *_NOT_MISSED}):
        fix = " Give the scenario an MCP server with `mcp:`." if any("mcp__" in tool for tool in absent) else ""
        notes.append(f"Left out: {listed(absent)}, which the agent used and a trial does not have.{fix}")
    if declined := sum(call.entry.tool_denial_kind is not None for call in calls):
        notes.append(
            f"Left out: the refusal of {count(declined, 'tool call')}. To decline one in a trial, add `approvals:`."
        )
    tools = tuple(tool for tool in _LISTED_IN_SETUP if tool in used or tool in READ_TOOLS)
    return () if tools == READ_TOOLS else tools


def answers_given(calls: Sequence[Call]) -> dict[str, str]:
    """What the user answered to each question that the agent asked through its tool."""
    answers: dict[str, str] = {}
    for call in calls:
        if call.tool == ASK_TOOL and isinstance(given := call.entry.tool_use_result.get("answers"), dict):
            for question, answer in given.items():
                text = ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer)
                if text.strip():
                    answers.setdefault(question, text)
    return answers


def skills_called(calls: Sequence[Call]) -> list[str]:
    return [call.argument("skill") for call in calls if call.tool == "Skill" and not call.result.is_error]
