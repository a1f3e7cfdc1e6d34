"""The process in which trials run: JSON lines in, JSON lines out.

It exists for two reasons. It starts with a clean environment, which an agent's SDK passes on. And when
its input closes, as it does however the runner dies, it kills every trial, so that nothing goes on spending.
"""

import asyncio
import gc
import json
import logging
import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any, Literal, Protocol, runtime_checkable

from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.execution.events import Event, SendEvent
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.processes import kill_marked
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.system.processes import kill_tree

CLOSING_S = 5


class Session(Protocol):
    """One trial, as an agent runs it in this process."""

    async def run(self) -> Transcript: ...

    def go(self) -> None:
        """Lets the trial make its next request."""

    def stop(self) -> None:
        """Ends the trial. `run` still returns what it had done."""


class SessionFactory(Protocol):
    """An agent's part of the worker. Its class is called with the WorkerConfig and the FixtureCopies."""

    def open(self, trial: Trial, send_event: SendEvent) -> Session: ...


@runtime_checkable
class KeepsProcesses(Protocol):
    """A SessionFactory whose processes outlive its sessions."""

    async def close(self) -> None:
        """Lets them exit. Any that are left after a few seconds are killed."""


class Worker:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._factory: SessionFactory = resolve_name(config.sessions)(
            config, FixtureCopies(config.scratch / "fixtures")
        )
        self._sessions: dict[int, Session] = {}

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        requests: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

        def listen() -> None:
            try:
                for line in sys.stdin.buffer:
                    loop.call_soon_threadsafe(requests.put_nowait, json.loads(line))
            finally:
                loop.call_soon_threadsafe(requests.put_nowait, None)

        threading.Thread(target=listen, daemon=True).start()
        async with asyncio.TaskGroup() as tasks:
            while request := await requests.get():
                number = request["id"]
                if "trial" in request:
                    trial = Trial.model_validate(request["trial"])
                    self._sessions[number] = self._factory.open(trial, partial(_send, number))
                    tasks.create_task(self._run(number, self._sessions[number]))
                elif number in self._sessions and "go" in request:
                    self._sessions[number].go()
                elif number in self._sessions:
                    self._sessions[number].stop()
            # The input has closed. A trial that is still running could spend more, so then nothing is waited for.
            if isinstance(self._factory, KeepsProcesses) and not self._sessions:
                await asyncio.wait([asyncio.create_task(self._factory.close())], timeout=CLOSING_S)
            # The event loop starts the processes, so only here can none start behind our back.
            self._kill_trials_and_exit()

    async def _run(self, number: int, session: Session) -> None:
        try:
            transcript = await session.run()
        except (OSError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            transcript = Transcript(status="outage", error=f"The trial's folder could not be used: {cause}.")
        del self._sessions[number]
        _send(number, "done", transcript.model_dump_json())

    def _kill_trials_and_exit(self) -> None:
        kill_tree(os.getpid(), including_root=False)
        kill_marked(self._config.scratch)
        self._config.remove()
        os._exit(0)


def _send(number: int, event: Event | Literal["done"], value: object) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(json.dumps([number, event, value]).encode() + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    del os.environ["PYTHONPATH"]  # it was for finding this package, not for the agent's commands
    logging.disable()
    worker = Worker(WorkerConfig.model_validate_json(sys.argv[1]))
    gc.freeze()  # the agent's SDK is imported by now, and need never be searched for garbage
    gc.set_threshold(100_000)
    gc.enable()
    asyncio.run(worker.serve())
