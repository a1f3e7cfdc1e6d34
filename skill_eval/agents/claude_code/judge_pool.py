"""The Claude Codes that are kept between votes, since starting one takes the CPU time of ten votes."""

import asyncio
import os
from collections.abc import Awaitable, Callable

from skill_eval.agents.claude_code.judge_process import JudgeProcess
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.core.trial import Trial
from skill_eval.execution.parallelism import default_jobs


class JudgePool:
    """Grows only while votes wait. Few processes start at once, so on a busy machine most votes get a used one."""

    def __init__(self, make: Callable[[Trial], Awaitable[JudgeProcess]]) -> None:
        self._make = make
        self._idle: list[JudgeProcess] = []
        """The one that has waited longest comes first."""
        self._most_idle = default_jobs()
        self._starts_left = os.cpu_count() or 1
        self._changed = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()

    async def take(self, recorder: Recorder) -> JudgeProcess | None:
        """A process with an empty conversation, set up for the recorder's trial. None once that trial has ended."""
        while recorder.ending is None:
            if used := next((each for each in reversed(self._idle) if each.suits(recorder.trial)), None):
                self._idle.remove(used)
                if await used.reset_for(recorder.trial):
                    return used
                self.discard(used)
            elif self._starts_left:
                return await self._start(recorder)
            else:
                self._changed.clear()
                await self._changed.wait()
        return None

    def give_back(self, process: JudgeProcess) -> None:
        self._idle.append(process)
        if len(self._idle) > self._most_idle:
            self.discard(self._idle.pop(0))
        self._changed.set()

    def discard(self, process: JudgeProcess) -> None:
        task = asyncio.create_task(process.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        while self._idle:
            self.discard(self._idle.pop())
        await asyncio.gather(*self._closing, return_exceptions=True)

    async def _start(self, recorder: Recorder) -> JudgeProcess:
        self._starts_left -= 1
        try:
            process = await self._make(recorder.trial)
            await process.start(recorder)
            return process
        finally:
            self._starts_left += 1
            self._changed.set()
