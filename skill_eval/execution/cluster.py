"""Runs trials on a Dask cluster. A worker is sent the trial and its files, and nothing that grades it."""

import asyncio
import itertools
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import distributed

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob
from skill_eval.core.transcript import NOT_RUN, Transcript, Usage
from skill_eval.core.trial import Trial
from skill_eval.execution import cluster_worker
from skill_eval.execution.events import WORKER_DIED, Listener, apply_event
from skill_eval.execution.executor import InputChanged
from skill_eval.execution.interruption import is_interrupted

CONNECT_S, NO_WORKER_S = 10, 60
BATCH_BYTES = 16_000_000
MAX_SENDINGS = 20


@dataclass
class _Job:
    listener: Listener
    seen: dict[str, Transcript] = field(default_factory=dict)
    """What each attempt has done. Dask starts a task again when its worker dies, and the dead attempt still counts."""


class ClusterExecutor:
    def __init__(self, client: Any, threads: int, worker_spec: str) -> None:
        self.threads = threads
        self._client, self._run = client, cluster_worker.ClusterRun(f"skill-eval-{uuid.uuid4().hex}", worker_spec)
        self._release = self._run.release()
        self._stopped = False
        self._numbers = itertools.count()
        self._jobs: dict[int, _Job] = {}
        self._sent: dict[str, set[str]] = defaultdict(set)
        self._sending: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._background: set[asyncio.Task[None]] = set()
        client.subscribe_topic(self._run.id, self._on_event)

    @classmethod
    async def connect(cls, address: str, worker_spec: str) -> Self:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what goes wrong is reported as a lost trial
        dask: Any = distributed
        try:
            client = await dask.Client(address, asynchronous=True, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(
                f"--cluster {address}: no Dask scheduler answers there ({error}). Check the address and TLS."
            ) from error
        try:
            await client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError as error:
            await client.close()
            raise UsageError(f"--cluster {address} has no workers. Start one: dask worker {address}") from error
        return cls(client, sum((await client.nthreads()).values()), worker_spec)

    async def run(self, trial: Trial, listener: Listener, turn: "asyncio.Future[None]") -> Transcript:
        await turn
        if self._stopped:
            return NOT_RUN
        number = next(self._numbers)
        job = self._jobs[number] = _Job(listener)
        attempt = None
        try:
            reply = await self._deliver(number, trial)
            transcript, attempt = Transcript.model_validate_json(reply["transcript"]), reply.get("attempt")
        except InputChanged as error:
            transcript = Transcript(status="outage", error=f"The trial could not be set up: {error.strerror}.")
        except (Exception, asyncio.CancelledError) as error:  # a worker can raise anything
            if is_interrupted():
                raise
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            transcript = Transcript(
                status="outage", error=f"The cluster lost the trial ({cause}).", retry=self._client.status == "running"
            )
        finally:
            del self._jobs[number]
        lost = tuple(seen for name, seen in job.seen.items() if name != attempt)
        wasted = Usage(cost_usd=sum(seen.usage.cost_usd for seen in lost))
        return transcript.replace(usage=transcript.usage + wasted, lost_attempts=lost)

    async def _deliver(self, number: int, trial: Trial) -> Any:
        arguments, where = (self._run, number, trial.model_dump_json(), self._release), ""
        for _ in range(MAX_SENDINGS):
            placing: dict[str, Any] = {"workers": [where], "allow_other_workers": True} if where else {}
            future = self._client.submit(cluster_worker.run_trial, *arguments, pure=False, **placing)
            if (reply := await self._outcome(future, where)) is None:
                where = ""
                continue
            if "transcript" in reply:
                return reply
            where, missing = reply["worker"], set(reply["missing"])
            await self._send(where, reply["instance"], [blob for blob in trial.blobs if blob.digest in missing])
        raise OSError("its files did not reach a worker")

    async def _outcome(self, future: Any, where: str) -> Any:
        """The task's result, or None to send it again. Dask would wait for ever for a worker, or for the one named in `where`."""
        result, seen_at = asyncio.ensure_future(future), time.monotonic()
        try:
            while not (await asyncio.wait([result], timeout=5))[0]:
                if working := await asyncio.wait_for(self._client.scheduler.processing(), NO_WORKER_S):
                    seen_at = time.monotonic()
                    is_taken = future.done() or any(future.key in keys for keys in working.values())
                    if where and where not in working and not is_taken:
                        return None
                elif time.monotonic() - seen_at > NO_WORKER_S:
                    raise OSError("no worker is left")
            return result.result()
        finally:
            result.cancel()
            future.release()

    async def _send(self, worker: str, instance: str, blobs: list[Blob]) -> None:
        """Sends the files in batches. Each goes to each worker once in a run."""
        async with self._sending[instance]:
            unsent = list({blob.digest: blob for blob in blobs if blob.digest not in self._sent[instance]}.values())
            while unsent:
                sizes = itertools.accumulate(blob.size for blob in unsent)
                count = max(1, sum(1 for _ in itertools.takewhile(lambda size: size <= BATCH_BYTES, sizes)))
                batch, unsent = unsent[:count], unsent[count:]
                contents = await asyncio.to_thread(_contents, batch)
                await self._client.run(cluster_worker.receive, self._run, contents, workers=[worker])
                self._sent[instance].update(blob.digest for blob in batch)

    def _on_event(self, entry: tuple[float, Any]) -> None:
        number, attempt, worker, event, value = entry[1]
        if job := self._jobs.get(number):
            job.seen[attempt] = apply_event(job.seen.get(attempt, WORKER_DIED), event, value)
            spent_usd = sum(seen.usage.cost_usd for seen in job.seen.values())
            if not job.listener(event, value if event == "update" else spent_usd):
                self._in_background(self._call_workers(cluster_worker.stop, [number]))
            elif event == "paused":
                self._in_background(self._call_workers(cluster_worker.resume, number, workers=[worker]))

    def stop_all(self) -> None:
        self._stopped = True
        self._in_background(self._call_workers(cluster_worker.stop, list(self._jobs)))

    def _in_background(self, call: Coroutine[None, None, None]) -> None:
        self._background.add(task := asyncio.create_task(call))
        task.add_done_callback(self._background.discard)

    async def _call_workers(self, function: Any, *arguments: object, workers: list[str] | None = None) -> None:
        with suppress(OSError, RuntimeError):
            calling = self._client.run(function, self._run, *arguments, workers=workers, on_error="ignore")
            await asyncio.wait_for(calling, CONNECT_S)

    async def close(self) -> None:
        if self._client.status == "running":
            await self._call_workers(cluster_worker.finish)
        await self._client.close()


def _contents(blobs: list[Blob]) -> list[bytes]:
    contents = []
    for blob in blobs:
        with suppress(OSError):
            if Blob.of(content := blob.read()).digest == blob.digest:
                contents.append(content)
                continue
        raise InputChanged(0, "a file changed after the run began")
    return contents
