"""The part of --cluster that runs on a Dask worker, with that worker's own credentials."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import distributed

from skill_eval.core.files import Blob
from skill_eval.core.transcript import NOT_RUN, Transcript
from skill_eval.core.trial import Trial
from skill_eval.core.version import __version__
from skill_eval.execution.events import Event, Listener
from skill_eval.execution.executor import LocalExecutor
from skill_eval.execution.worker_config import WorkerSpec
from skill_eval.storage.store import cache_folder

IDLE_S = 120
"""A run that is idle for this long is ended, since a client that dies cannot say that it is over."""


@dataclass(frozen=True)
class ClusterRun:
    """Names one client's run in every call to a worker."""

    id: str
    worker_spec: str
    """The import path of a function that gives the agent's WorkerSpec from the machine's own environment."""

    def spec(self) -> WorkerSpec:
        spec: WorkerSpec = resolve_name(self.worker_spec)()
        return spec

    def release(self) -> str:
        return f"skill-eval {__version__} with {self.spec().release}"


@dataclass
class _RunState:
    """One client's run on this worker."""

    executor: LocalExecutor
    trials: dict[int, Listener] = field(default_factory=dict)
    stopped: set[int] = field(default_factory=set)
    idle_timer: "asyncio.Task[None] | None" = None


_runs: dict[ClusterRun, _RunState] = {}


def _state_of(run: ClusterRun) -> _RunState:
    """The run's state on this worker. Each call starts its idle timer again."""
    if run not in _runs:
        _runs[run] = _RunState(LocalExecutor(run.spec(), lambda: [cache_folder()]))
    state = _runs[run]
    if state.idle_timer:
        state.idle_timer.cancel()

    async def finish_when_idle() -> None:
        await asyncio.sleep(IDLE_S)
        if not state.trials:
            await finish(run)

    state.idle_timer = asyncio.create_task(finish_when_idle())
    return state


def run_trial(run: ClusterRun, number: int, payload: str, client_release: str) -> dict[str, Any]:
    """Gives the transcript, or the files that this worker has to be sent first."""
    worker: Any = distributed.get_worker()
    if client_release != run.release():
        error = f"A worker has {run.release()}, and this machine has {client_release}. Install the same on both."
        return {"transcript": Transcript(status="fatal", error=error).model_dump_json()}

    def is_wanted() -> bool:
        task = worker.state.tasks.get(key)
        return task is not None and task.state != "cancelled"

    key = worker.get_current_task()
    running = _run_in_executor(
        run, number, Trial.model_validate_json(payload), worker.address, worker.log_event, is_wanted
    )
    return {
        "worker": worker.address,
        **asyncio.run_coroutine_threadsafe(running, worker.io_loop.asyncio_loop).result(),
    }


async def _run_in_executor(
    run: ClusterRun,
    number: int,
    trial: Trial,
    address: str,
    log_event: Callable[[str, object], None],
    is_wanted: Callable[[], bool],
) -> dict[str, Any]:
    state, attempt = _state_of(run), uuid.uuid4().hex
    if missing := state.executor.lacks(trial.blobs):
        return {"missing": missing, "instance": state.executor.instance}
    if number in state.stopped:
        return {"transcript": NOT_RUN.replace(status="stopped").model_dump_json()}

    def listen(event: Event, value: Any) -> bool | None:
        """The client keeps the budget, so a paused trial waits for its word."""
        log_event(run.id, (number, attempt, address, event, value))
        return False if number in state.stopped else None

    state.trials[number] = listen
    try:
        running = asyncio.create_task(state.executor.run(trial, listen))
        while not (await asyncio.wait([running], timeout=0.5))[0]:
            if number in state.stopped or not is_wanted():
                state.executor.stop(listen)
    finally:
        state.trials.pop(number, None)
        _state_of(run)
    return {"transcript": running.result().model_dump_json(), "attempt": attempt}


async def receive(run: ClusterRun, contents: list[bytes]) -> None:
    await _state_of(run).executor.stage([Blob.of(bytes(content)) for content in contents])


async def stop(run: ClusterRun, numbers: list[int]) -> None:
    state = _state_of(run)
    state.stopped.update(numbers)
    for number in state.trials.keys() & numbers:
        state.executor.stop(state.trials[number])


async def resume(run: ClusterRun, number: int) -> None:
    state = _state_of(run)
    if listener := state.trials.get(number):
        state.executor.resume(listener)


async def finish(run: ClusterRun) -> None:
    if state := _runs.pop(run, None):
        await state.executor.close()
