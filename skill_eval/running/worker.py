"""The process in which trials run: JSON lines in, JSON lines out.

It exists for two reasons. It starts with a clean environment, which the SDK then hands to Claude Code. And when
its input closes, as it does however the runner dies, it kills every trial, so that nothing goes on spending.
"""

import asyncio
import json
import logging
import os
import sys
import threading
from contextlib import suppress
from typing import Any

from skill_eval.model.trial import Transcript, Trial
from skill_eval.running.copies import Copies
from skill_eval.running.processes import kill_marked, kill_tree, tethered_binary
from skill_eval.running.session import Session
from skill_eval.running.site import Site


class Worker:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._binary = tethered_binary(site.scratch)
        self._copies = Copies(site.scratch / "fixtures")
        self._sessions: dict[int, Session] = {}

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        requests: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

        def listen() -> None:
            try:
                for line in sys.stdin.buffer:
                    loop.call_soon_threadsafe(requests.put_nowait, json.loads(line))
            finally:
                # The event loop starts the processes, so only there can none start behind our back.
                loop.call_soon_threadsafe(self._die)

        threading.Thread(target=listen, daemon=True).start()
        async with asyncio.TaskGroup() as tasks:
            while request := await requests.get():
                if "trial" in request:
                    tasks.create_task(self._run(request["id"], self._open(request["id"], request["trial"])))
                elif session := self._sessions.get(request["id"]):
                    session.go() if "go" in request else session.stop()

    def _open(self, number: int, trial: object) -> Session:
        self._sessions[number] = Session(
            Trial.model_validate(trial),
            self._site,
            self._binary,
            self._copies,
            lambda event, value: _send(number, event, value),
        )
        return self._sessions[number]

    async def _run(self, number: int, session: Session) -> None:
        try:
            transcript = await session.run()
        except (OSError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            transcript = Transcript(status="outage", error=f"The trial's folder could not be used: {cause}.")
        del self._sessions[number]
        _send(number, "done", transcript.model_dump_json())

    def _die(self) -> None:
        kill_tree(os.getpid(), including_root=False)
        kill_marked(self._site.scratch)
        self._site.remove()
        os._exit(0)


def _send(number: int, event: str, value: object) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(json.dumps([number, event, value]).encode() + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    del os.environ["PYTHONPATH"]  # it was for finding this package, not for the agent's commands
    os.environ["CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK"] = "1"  # it is pinned, and the check starts a process per trial
    logging.disable()
    asyncio.run(Worker(Site.model_validate_json(sys.argv[1])).serve())
