"""Reports what a trial does while it runs, so that a breach outlives a worker that dies."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from skill_eval.core.transcript import Said, ToolCall, TrialUpdate
from skill_eval.execution.events import SendEvent
from skill_eval.execution.workspace import Workspace

MAX_FILE_BYTES = 1_000_000
"""The limit on all the changed files in one update. The smallest go first."""


class UpdateSender:
    def __init__(self, workspace: Workspace, send_event: SendEvent) -> None:
        self._workspace, self._send_event = workspace, send_event
        self._steps: Sequence[Said | ToolCall] = ()
        self._changes: dict[str, bytes | None] = {}
        self._writes = 0

    def send(self, steps: Sequence[Said | ToolCall], changes: dict[str, bytes | None] | None = None) -> None:
        differing = (number for number, (old, new) in enumerate(zip(self._steps, steps, strict=False)) if old != new)
        start = next(differing, min(len(self._steps), len(steps)))
        if start < len(steps) or changes is not None:
            update = self._workspace.without_host_paths(TrialUpdate(start=start, steps=tuple(steps[start:])))
            self._send_event("update", update.replace(changes=changes).model_dump_json())
            self._steps = steps

    async def send_with_files(self, steps: Sequence[Said | ToolCall]) -> None:
        """Also sends the changed files, if a tool that can change them has been called since the last time."""
        writes = sum(isinstance(step, ToolCall) and step.action.may_change_files for step in steps)
        changes = self._changes
        if writes > self._writes:
            with suppress(OSError):  # a command that still runs may remove a folder while it is read
                changes, _ = await asyncio.to_thread(self._workspace.changes, MAX_FILE_BYTES)
        self.send(steps, None if changes == self._changes else changes)
        self._writes, self._changes = writes, changes
