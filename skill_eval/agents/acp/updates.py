"""Turns the session updates of the Agent Client Protocol into steps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_eval.agents.confined import actions
from skill_eval.agents.confined.recorder import Recorder
from skill_eval.core.transcript import Said, ToolAction, ToolCall


@dataclass
class Call:
    """A tool call, as its updates have described it so far."""

    first_title: str
    fields: dict[str, Any] = field(default_factory=dict)
    """The latest value of each of the protocol's fields."""

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind", "other"))

    @property
    def input(self) -> dict[str, Any]:
        raw = self.fields.get("raw_input")
        return raw if isinstance(raw, dict) else {}

    @property
    def failed(self) -> bool:
        return self.fields.get("status") == "failed"

    @property
    def output(self) -> str | None:
        if self.fields.get("status") not in ("completed", "failed"):
            return None
        blocks = (part["content"] for part in self.fields.get("content", ()) if part["type"] == "content")
        return "\n".join(block.get("text", f"[{block['type']}]") for block in blocks)


@dataclass
class UpdateReader:
    recorder: Recorder
    describe: Callable[[Call], ToolCall]
    message: str = ""
    """What the agent has said since its last tool call."""
    _message_key: object = field(default_factory=object)
    _calls: dict[str, Call] = field(default_factory=dict)

    @property
    def finished_calls(self) -> int:
        return sum(call.output is not None for call in self._calls.values())

    def take(self, update: dict[str, Any]) -> None:
        if update["session_update"] == "agent_message_chunk":
            self.say(update["content"].get("text", ""))
        elif update["session_update"] in ("tool_call", "tool_call_update"):
            self.take_call(update)

    def say(self, text: str) -> None:
        self.message += text
        if self.message:
            self.recorder.put(self._message_key, Said(text=self.message))

    def begin_message(self) -> None:
        self.message, self._message_key = "", object()

    def take_call(self, update: dict[str, Any]) -> Call:
        key = update["tool_call_id"]
        if key not in self._calls:
            self._calls[key] = Call(update.get("title", ""))
            self.begin_message()
        call = self._calls[key]
        call.fields |= update
        self.recorder.put(key, self.describe(call))
        return call


def described_by_kind(call: Call, workspace: Path) -> ToolCall:
    """A call of a program whose tools are not known. The protocol requires no more of it than a title."""
    paths = tuple(actions.full_path(place["path"], workspace) for place in call.fields.get("locations", ()))
    diffs = [part for part in call.fields.get("content", ()) if part["type"] == "diff"]
    title = str(call.fields.get("title", ""))
    action = ToolAction(kind="other", paths=paths)
    if diffs:
        edits = [actions.editing(diff["path"], diff.get("old_text", ""), diff["new_text"]) for diff in diffs]
        action = actions.all_of(edits)
    elif call.kind in ("edit", "delete", "move"):
        action = action.replace(kind="write")
    elif call.kind in ("read", "search", "fetch"):
        action = action.replace(kind=call.kind)
    elif call.kind == "execute":
        action = actions.running(str(call.input.get("command", title)))
    return ToolCall(
        name=call.kind, input=call.input or {"title": title}, output=call.output, failed=call.failed, action=action
    )
