"""Reports what a trial does while it runs, so that a breach outlives a worker that dies."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from skill_eval.model.suite import WRITE_TOOLS
from skill_eval.model.trial import Glimpse, Said, ToolCall
from skill_eval.running.recorder import Signal
from skill_eval.running.workspace import Workspace

MAX_FILE_BYTES = 1_000_000
"""Of all the changed files in one glimpse. The smallest go first."""


class Glimpses:
    def __init__(self, workspace: Workspace, signal: Signal) -> None:
        self._workspace, self._signal = workspace, signal
        self._steps: Sequence[Said | ToolCall] = ()
        self._changes: dict[str, bytes | None] = {}
        self._writes = 0

    def send(self, steps: Sequence[Said | ToolCall], changes: dict[str, bytes | None] | None = None) -> None:
        differing = (number for number, (old, new) in enumerate(zip(self._steps, steps, strict=False)) if old != new)
        start = next(differing, min(len(self._steps), len(steps)))
        if start < len(steps) or changes is not None:
            glimpse = self._workspace.without_host_paths(Glimpse(start=start, steps=tuple(steps[start:])))
            self._signal("glimpse", glimpse.replace(changes=changes).model_dump_json())
            self._steps = steps

    async def send_with_files(self, steps: Sequence[Said | ToolCall]) -> None:
        """The workspace is looked at only after a tool that can change it."""
        writes = sum(isinstance(step, ToolCall) and step.name in (*WRITE_TOOLS, "Bash") for step in steps)
        changes = self._changes
        if writes > self._writes:
            with suppress(OSError):  # a command that still runs may remove a folder while it is read
                changes, _ = await asyncio.to_thread(self._workspace.changes, MAX_FILE_BYTES)
        self.send(steps, None if changes == self._changes else changes)
        self._writes, self._changes = writes, changes
