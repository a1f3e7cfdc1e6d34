"""Starts the processes of a run's next trials, while its first trials wait for the model."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Any

from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.execution.events import Event, Listener
from skill_eval.execution.executor import LocalExecutor
from skill_eval.execution.interruption import is_interrupted

CLOSING_S = 30
"""The longest that the end of a run waits for unused processes to exit."""


class _EarlyTrial:
    """A trial that is set up before anybody has asked for it, and holds its prompt back until then."""

    def __init__(self, executor: LocalExecutor, trial: Trial, others_began: Sequence[asyncio.Event]) -> None:
        self.trial = trial
        self._listener: Listener = lambda event, value: False
        self._turn: asyncio.Future[None] = asyncio.Future()
        self._has_started = False
        self.task = asyncio.create_task(self._run(executor, others_began))

    @property
    def is_waiting(self) -> bool:
        return self._has_started and not self.task.done()

    async def go_on(self, listener: Listener, turn: "asyncio.Future[None]") -> Transcript:
        self._listener = listener
        turn.add_done_callback(lambda _: self._turn.set_result(None))
        return await self.task

    async def _run(self, executor: LocalExecutor, others_began: Sequence[asyncio.Event]) -> Transcript:
        # Any earlier, it would hold the first trials up, and could overtake the slower of their arms.
        await executor.began.wait()
        for began in others_began:
            await began.wait()
        self._has_started = True
        return await executor.run(self.trial, self._tell_listener, self._turn)

    def _tell_listener(self, event: Event, value: Any) -> bool | None:
        return self._listener(event, value)


class EarlyStartingExecutor:
    """Runs trials as the LocalExecutor does. One that it expects makes no request until `run` is called for it."""

    def __init__(self, executor: LocalExecutor) -> None:
        self._executor = executor
        self._expected: list[_EarlyTrial] = []
        self._began: list[asyncio.Event] = []
        """One for each trial that did not start early. It is set when that trial sends its prompt, or ends."""

    def expect(self, trials: Iterable[Trial]) -> None:
        # Hooks and real servers act as soon as the agent starts, and the budget may never admit the trial.
        inert = (trial for trial in trials if not trial.hooks and not trial.servers)
        self._expected += [_EarlyTrial(self._executor, trial, self._began) for trial in inert]

    async def run(self, trial: Trial, listener: Listener, turn: "asyncio.Future[None]") -> Transcript:
        if early := next((each for each in self._expected if each.trial == trial), None):
            self._expected.remove(early)
            if early.is_waiting:
                return await early.go_on(listener, turn)
            early.task.cancel()
        began = asyncio.Event()
        self._began.append(began)
        try:
            return await self._executor.run(trial, listener, turn, began.set)
        finally:
            began.set()

    def stop_all(self) -> None:
        self._executor.stop_all()

    async def close(self) -> None:
        """Lets the unused processes exit by themselves, unless the run was interrupted. A killed one leaves files behind."""
        deadline = time.monotonic() + CLOSING_S
        while waiting := [early.task for early in self._expected if early.is_waiting]:
            if is_interrupted() or time.monotonic() > deadline:
                break
            self._executor.stop_all()  # a trial that was still being set up is caught the next time
            await asyncio.wait(waiting, timeout=0.1)
        for early in self._expected:
            early.task.cancel()
        await asyncio.gather(*(early.task for early in self._expected), return_exceptions=True)
