"""Runs trials on this machine, in a worker process that starts when the first trial does."""

import asyncio
import hashlib
import itertools
import json
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from skill_eval.core.errors import UsageError
from skill_eval.core.files import Blob
from skill_eval.core.toolbox import Packages, Toolbox
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.execution.events import WORKER_DIED, Event, Listener, apply_event
from skill_eval.execution.packages import installed, packages_folder
from skill_eval.execution.processes import kill_marked
from skill_eval.execution.programs import missing_programs
from skill_eval.execution.sandbox import hidden_roots
from skill_eval.execution.server_variables import with_server_variables
from skill_eval.execution.worker_config import WorkerConfig, WorkerSpec

MAX_SOCKET_FOLDER = 30
"""The longest path of the trials' temporary folder. A socket's path may have about 100 bytes, and the sandbox adds most."""

# Imports make many objects and no garbage, and the first trial waits for them. The worker turns the collector on after.
_START = "import gc; gc.disable(); from skill_eval.execution.worker import main; main()"


class InputChanged(OSError):
    """A file is no longer what it was when the run was planned."""


@dataclass
class _Job:
    listener: Listener
    done: asyncio.Future[Transcript]
    on_begin: Callable[[], None]
    seen: Transcript = WORKER_DIED
    """The transcript to return if the worker dies."""


class _Worker:
    """One worker process and its scratch folder."""

    def __init__(self, process: asyncio.subprocess.Process, config: WorkerConfig, began: asyncio.Event) -> None:
        self.process, self.config, self._began = process, config, began
        self.jobs: dict[int, _Job] = {}
        self.staged: dict[str, asyncio.Future[None]] = {}
        self.reader = asyncio.create_task(self._read())

    def send(self, **request: object) -> None:
        if self.process.stdin and not self.process.stdin.is_closing():
            self.process.stdin.write(json.dumps(request).encode() + b"\n")

    async def _read(self) -> None:
        assert self.process.stdout
        last_line = b""
        async for line in self.process.stdout:
            if not line.startswith(b"[") or not line.endswith(b"]\n"):
                last_line = line
                continue
            number, event, value = json.loads(line)
            if event != "done":
                self._on_event(number, event, value)
            elif not (done := self.jobs.pop(number).done).done():
                done.set_result(Transcript.model_validate_json(value))
        await self.process.wait()
        kill_marked(self.config.scratch)
        self.config.remove()
        error = f"The worker process died. {last_line.decode(errors='replace').strip()[:300]}"
        for job in self.jobs.values():
            if not job.done.done():
                job.done.set_result(job.seen.replace(error=error))

    def _on_event(self, number: int, event: Event, value: Any) -> None:
        if event == "began":
            self._began.set()
            if job := self.jobs.get(number):
                job.on_begin()
        elif job := self.jobs.get(number):
            job.seen = apply_event(job.seen, event, value)
            may_go_on = job.listener(event, value)
            if may_go_on is False:
                self.send(id=number)
            elif may_go_on and event == "paused":
                self.send(id=number, go=True)

    async def stage(self, blobs: Collection[Blob]) -> None:
        """Copies each input once per run, so that an edit made meanwhile cannot reach some trials only."""
        if new := {blob.digest: blob for blob in blobs if blob.digest not in self.staged}:
            copying = asyncio.ensure_future(asyncio.to_thread(self._copy, new.values()))
            self.staged |= dict.fromkeys(new, copying)
        for batch in {self.staged[blob.digest] for blob in blobs}:
            await asyncio.shield(batch)

    def _copy(self, blobs: Collection[Blob]) -> None:
        for blob in blobs:
            target = self.config.blobs / blob.digest
            if isinstance(blob.origin, bytes):
                target.write_bytes(blob.origin)
                continue
            shutil.copyfile(blob.origin, target)
            with target.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != blob.digest:
                    raise InputChanged(0, f"{blob.origin.name} changed after the run began")


class Executor(Protocol):
    async def run(self, trial: Trial, listener: Listener, turn: "asyncio.Future[None]") -> Transcript:
        """Runs the trial. It may be set up at once, but makes no request until `turn` is done."""

    def stop_all(self) -> None: ...


class LocalExecutor:
    def __init__(self, spec: WorkerSpec, hidden: Callable[[], Collection[Path]]) -> None:
        self._spec, self._hidden = spec, hidden
        self._worker: _Worker | None = None
        self._starting = asyncio.Lock()
        self._installing: dict[tuple[Packages, Packages], asyncio.Future[Toolbox]] = {}
        self._numbers = itertools.count()
        self._name = uuid.uuid4().hex
        self.began = asyncio.Event()
        """Set once a trial has its process running, and waits for the model."""

    @property
    def instance(self) -> str:
        """A name for the present worker process. It changes whenever the staged files are lost."""
        if self._worker and self._worker.reader.done():
            self._worker, self._name = None, uuid.uuid4().hex
        return self._name

    async def run(
        self,
        trial: Trial,
        listener: Listener,
        turn: "asyncio.Future[None] | None" = None,
        on_begin: Callable[[], None] = lambda: None,
    ) -> Transcript:
        try:
            await self._equip(trial.toolbox)
            worker = await self._live_worker()
            await worker.stage(trial.blobs)
        except UsageError as error:
            return Transcript(status="fatal", error=str(error))
        except OSError as error:
            return Transcript(status="outage", error=f"The trial could not be set up: {error.strerror}.")
        if worker.reader.done():
            return WORKER_DIED
        number = next(self._numbers)
        job = worker.jobs[number] = _Job(listener, asyncio.get_running_loop().create_future(), on_begin)
        worker.send(id=number, trial=with_server_variables(trial).model_dump(mode="json"))
        if turn is None:
            worker.send(id=number, go=True)
        else:
            turn.add_done_callback(lambda _: worker.send(id=number, go=True))
        return await job.done

    async def _equip(self, toolbox: Toolbox) -> None:
        """Installs the packages and looks for the programs. A cluster's machine is first asked for them here."""
        if toolbox.python.is_empty and toolbox.node.is_empty and not toolbox.requires:
            return
        if missing := missing_programs(toolbox):
            raise UsageError(f"The set requires {listed(missing)}, not found on the PATH of the trial's machine.")
        key = (toolbox.python, toolbox.node)
        if key not in self._installing:
            self._installing[key] = asyncio.ensure_future(asyncio.to_thread(installed, toolbox))
        await asyncio.shield(self._installing[key])

    def lacks(self, blobs: Collection[Blob]) -> list[str]:
        """The digests of the blobs that have not been staged."""
        staged = self._worker.staged if self._worker and not self._worker.reader.done() else {}
        return [blob.digest for blob in blobs if blob.digest not in staged]

    async def stage(self, blobs: Collection[Blob]) -> None:
        await (await self._live_worker()).stage(blobs)

    def stop(self, listener: Listener | None) -> None:
        """Interrupts the trial with that listener, or all. Each still returns what it had done."""
        if worker := self._worker:
            for number, job in worker.jobs.items():
                if listener in (None, job.listener):
                    worker.send(id=number)

    def resume(self, listener: Listener) -> None:
        if worker := self._worker:
            for number, job in worker.jobs.items():
                if job.listener is listener:
                    worker.send(id=number, go=True)

    def stop_all(self) -> None:
        self.stop(None)

    async def close(self) -> None:
        if worker := self._worker:
            assert worker.process.stdin
            worker.process.stdin.close()
            _, late = await asyncio.wait([worker.reader], timeout=10)
            if late:
                with suppress(ProcessLookupError):
                    worker.process.kill()
            await worker.reader

    async def _live_worker(self) -> _Worker:
        async with self._starting:
            if self._worker is None or self._worker.reader.done():
                self._worker = await self._start()
            return self._worker

    async def _start(self) -> _Worker:
        scratch = Path(tempfile.mkdtemp(prefix="trials-")).resolve()
        too_long = os.name == "posix" and len(os.fsencode(scratch)) > MAX_SOCKET_FOLDER and os.access("/tmp", os.W_OK)
        tmp = Path(tempfile.mkdtemp(prefix="trials-", dir="/tmp" if too_long else scratch)).resolve()
        private = [tmp.parent, *self._spec.private_paths, *self._hidden()]
        config = WorkerConfig(
            scratch=scratch,
            tmp=tmp,
            hidden=hidden_roots(private),
            private=tuple(path.resolve() for path in (*private, Path.home())),
            packages=packages_folder(),
            sessions=self._spec.sessions,
            options=self._spec.options,
        )
        home = config.scratch / "home"
        home.mkdir()
        config.blobs.mkdir()
        python_path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-X", "utf8", "-c", _START, config.model_dump_json()),
            env=self._spec.environment(home) | {"PYTHONPATH": python_path},
            cwd=config.scratch.parent,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            limit=1 << 30,
            # Out of reach of the terminal's signals, the worker survives to clean up.
            start_new_session=True,
        )
        return _Worker(process, config, self.began)
