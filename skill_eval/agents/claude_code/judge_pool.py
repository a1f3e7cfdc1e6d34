"""The Claude Codes that are kept between votes, since starting one takes the CPU time of ten votes."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from skill_eval.agents.claude_code.judge_process import JudgeProcess
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.core.trial import Trial
from skill_eval.execution.parallelism import default_jobs

MAX_PATIENCE_S = 1
"""A vote waits for a busy process as long as the last start took, up to this. So a busy machine starts fewer."""


class JudgePool:
    def __init__(self, make: Callable[[Trial], Awaitable[JudgeProcess]]) -> None:
        self._make = make
        self._idle: list[JudgeProcess] = []
        """Taken from the end, which has the one used last: a process's first vote takes the most CPU time."""
        self._busy: set[JudgeProcess] = set()
        self._most_idle = default_jobs()
        self._starts_left = os.cpu_count() or 1
        self._patience_s = 0.0
        self._changed = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()

    async def take(self, recorder: Recorder) -> JudgeProcess | None:
        """A process with an empty conversation, set up for the recorder's trial. None once that trial has ended."""
        trial, since = recorder.trial, time.monotonic()
        while recorder.ending is None:
            patience_s = since + self._patience_s - time.monotonic()
            if used := next((each for each in reversed(self._idle) if each.suits(trial)), None):
                self._idle.remove(used)
                self._busy.add(used)
                if await used.reset_for(trial):
                    return used
                self.discard(used)
            elif patience_s > 0 and any(each.suits(trial) for each in self._busy):
                await self._wait_for_change(patience_s)
            elif self._starts_left:
                return await self._start(recorder)
            else:
                await self._wait_for_change()
        return None

    async def take_new(self, recorder: Recorder) -> JudgeProcess | None:
        """The same, but it always starts one."""
        while not self._starts_left:
            await self._wait_for_change()
        return None if recorder.ending else await self._start(recorder)

    def give_back(self, process: JudgeProcess) -> None:
        self._busy.discard(process)
        self._idle.insert(len(self._idle) if process.has_been_asked else 0, process)
        if len(self._idle) > self._most_idle:
            self.discard(self._idle.pop(0))
        self._changed.set()

    def discard(self, process: JudgeProcess) -> None:
        self._busy.discard(process)
        task = asyncio.create_task(process.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
        self._changed.set()

    async def close(self) -> None:
        while self._idle:
            self.discard(self._idle.pop())
        await asyncio.gather(*self._closing, return_exceptions=True)

    async def _start(self, recorder: Recorder) -> JudgeProcess:
        self._starts_left -= 1
        started = time.monotonic()
        try:
            process = await self._make(recorder.trial)
            await process.start(recorder)
            self._busy.add(process)
            self._patience_s = min(MAX_PATIENCE_S, time.monotonic() - started)
            return process
        finally:
            self._starts_left += 1
            self._changed.set()

    async def _wait_for_change(self, timeout_s: float | None = None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._changed.wait()
