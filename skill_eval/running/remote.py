"""The part of --cluster that runs on a Dask worker, with that worker's own credentials."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import distributed

from skill_eval.model.files import Blob
from skill_eval.model.trial import NOT_RUN, Transcript, Trial
from skill_eval.model.version import __version__
from skill_eval.running.access import Access, cli_version
from skill_eval.running.executor import Listener, LocalExecutor
from skill_eval.store import cache_folder

IDLE_S = 120
"""A client that dies cannot say that its run is over."""


def release() -> str:
    return f"skill-eval {__version__} with Claude Code {cli_version()}"


@dataclass
class _Guest:
    """One client's run on this worker."""

    executor: LocalExecutor = field(
        default_factory=lambda: LocalExecutor(Access.from_environment(), lambda: [cache_folder()])
    )
    trials: dict[int, Listener] = field(default_factory=dict)
    stopped: set[int] = field(default_factory=set)
    leaving: "asyncio.Task[None] | None" = None


_guests: dict[str, _Guest] = {}


def _guest(run: str) -> _Guest:
    guest = _guests.get(run) or _guests.setdefault(run, _Guest())
    if guest.leaving:
        guest.leaving.cancel()

    async def leave_when_idle() -> None:
        await asyncio.sleep(IDLE_S)
        if not guest.trials:
            await finish(run)

    guest.leaving = asyncio.create_task(leave_when_idle())
    return guest


def run_trial(run: str, number: int, payload: str, client_release: str) -> dict[str, Any]:
    """Gives the transcript, or the files that this worker has to be sent first."""
    worker: Any = distributed.get_worker()
    if client_release != release():
        error = f"A worker has {release()}, and this machine has {client_release}. Install the same on both."
        return {"transcript": Transcript(status="fatal", error=error).model_dump_json()}

    def is_wanted() -> bool:
        task = worker.state.tasks.get(key)
        return task is not None and task.state != "cancelled"

    key = worker.get_current_task()
    attending = _attend(run, number, Trial.model_validate_json(payload), worker.address, worker.log_event, is_wanted)
    return {
        "worker": worker.address,
        **asyncio.run_coroutine_threadsafe(attending, worker.io_loop.asyncio_loop).result(),
    }


async def _attend(
    run: str,
    number: int,
    trial: Trial,
    address: str,
    tell: Callable[[str, object], None],
    is_wanted: Callable[[], bool],
) -> dict[str, Any]:
    guest, attempt = _guest(run), uuid.uuid4().hex
    if missing := guest.executor.lacks(trial.blobs):
        return {"missing": missing, "guest": guest.executor.instance}
    if number in guest.stopped:
        return {"transcript": NOT_RUN.replace(status="stopped").model_dump_json()}

    def listen(event: str, value: Any) -> bool | None:
        """The client keeps the budget, so a paused trial waits for its word."""
        tell(run, (number, attempt, address, event, value))
        return False if number in guest.stopped else None

    guest.trials[number] = listen
    try:
        running = asyncio.create_task(guest.executor.run(trial, listen))
        while not (await asyncio.wait([running], timeout=0.5))[0]:
            if number in guest.stopped or not is_wanted():
                guest.executor.stop(listen)
    finally:
        guest.trials.pop(number, None)
        _guest(run)
    return {"transcript": running.result().model_dump_json(), "attempt": attempt}


async def receive(run: str, contents: list[bytes]) -> None:
    await _guest(run).executor.stage([Blob.of(bytes(content)) for content in contents])


async def stop(run: str, numbers: list[int]) -> None:
    guest = _guest(run)
    guest.stopped.update(numbers)
    for number in guest.trials.keys() & numbers:
        guest.executor.stop(guest.trials[number])


async def resume(run: str, number: int) -> None:
    guest = _guest(run)
    if listener := guest.trials.get(number):
        guest.executor.resume(listener)


async def finish(run: str) -> None:
    if guest := _guests.pop(run, None):
        await guest.executor.close()
