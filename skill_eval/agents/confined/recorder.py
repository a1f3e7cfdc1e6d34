"""Builds a confined agent's transcript, from what its driver and the relay report."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from skill_eval.agents.claude_code.shell import why_sandbox_failed
from skill_eval.agents.confined.actions import loading
from skill_eval.agents.confined.model_reply import ModelReply
from skill_eval.agents.shared.failure import Failure
from skill_eval.core.transcript import Said, Status, ToolCall, Transcript, Usage
from skill_eval.execution.events import SendEvent


@dataclass
class Recorder:
    send_event: SendEvent
    redact: Callable[[str], str]
    replies: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    offered: bool | None = None
    notes: dict[str, None] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)
    """The plugin of each installed skill that has one."""
    ending: Failure | None = None
    """Set once the trial cannot go on."""
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)
    last_heard_at: float = field(default_factory=time.monotonic)
    _steps: dict[object, Said | ToolCall] = field(default_factory=dict)
    _models: dict[str, bool] = field(default_factory=dict)
    """Whether each has answered the main agent."""
    _waited_s: float = 0
    _open_waits: int = 0
    _waiting_since: float = 0

    @property
    def steps(self) -> list[Said | ToolCall]:
        return list(self._steps.values())

    @property
    def waited_s(self) -> float:
        """The time that does not count towards the trial's limit."""
        return self._waited_s + (time.monotonic() - self._waiting_since if self._open_waits else 0)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        self._count_waits(+1)
        try:
            yield
        finally:
            self._count_waits(-1)

    def _count_waits(self, change: int) -> None:
        self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
        self._open_waits += change
        self.last_heard_at = self._waiting_since

    def end(self, status: Status, reason: str = "", retry: bool = False) -> None:
        self.fail(Failure(status, reason, retry))

    def fail(self, failure: Failure) -> None:
        self.ending = self.ending or replace(failure, reason=self.redact(failure.reason))
        self.has_ended.set()

    def put(self, key: object, step: Said | ToolCall) -> None:
        """Adds a step, or replaces the one that has this key."""
        if isinstance(step, ToolCall) and (plugin := self.plugins.get(step.action.skill)):
            in_full = loading(f"{plugin}:{step.action.skill}").counts_as
            step = step.replace(action=step.action.replace(counts_as=in_full))
        self._steps[key], self.last_heard_at = step, time.monotonic()
        if (
            isinstance(step, ToolCall)
            and step.failed
            and (why := why_sandbox_failed(step.action.command, step.output or ""))
        ):
            self.end("outage", why, retry=True)

    def count(self, reply: ModelReply) -> None:
        """Notes what a reply used. The words of one that the agent will not get are kept, since they may hold a leak."""
        self.usage += reply.usage
        if reply.text and (reply.error or reply.ending != "ok" or self.ending):
            self.put(object(), Said(text=reply.text))

    def count_answer(self, reply: ModelReply, is_main: bool) -> None:
        """Notes a whole reply. A subagent's is no turn, and may be from another model."""
        self.usage += Usage(turns=int(is_main))
        if reply.model:
            self._models[reply.model] = self._models.get(reply.model) or is_main

    def transcript(self) -> Transcript:
        ending, steps = self.ending or Failure("ok", ""), self.steps
        said = [step.text for step in steps if isinstance(step, Said)]
        return Transcript(
            status=ending.status,
            error=ending.reason,
            retry=ending.retry,
            throttled=ending.throttled,
            wait_s=ending.wait_s,
            steps=tuple(steps),
            replies=tuple(self.replies),
            last_message=said[-1] if said else "",
            offered=self.offered,
            notes=tuple(self.notes),
            models=tuple(self._models),
            served_by=tuple(model for model, is_main in self._models.items() if is_main),
            usage=self.usage,
            own_usage=self.usage,
        )
