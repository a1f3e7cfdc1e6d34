"""Asks the model that plays a part in a trial, such as the user or an MCP server."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from skill_eval.agents.shared.failure import Failure
from skill_eval.core.question import Question
from skill_eval.core.transcript import Transcript, Usage
from skill_eval.core.trial import Trial

TIMEOUT_S = 300


class StandIn:
    """Each question is a small trial of its own, so it works with any login and sees nothing but the question."""

    def __init__(
        self,
        model: str,
        run: Callable[[Trial], Awaitable[Transcript]],
        fail: Callable[[Failure], None],
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        self._model, self._run, self._fail = model, run, fail
        self._timeout_s = min(timeout_s, TIMEOUT_S)
        self._running: set[asyncio.Task[Transcript]] = set()
        self.usage = Usage()
        self._waited_s = 0.0
        self._open_questions = 0
        self._waiting_since = 0.0

    @property
    def waited_s(self) -> float:
        """The time spent on its answers, which does not count towards the trial's limit."""
        return self._waited_s + (time.monotonic() - self._waiting_since if self._open_questions else 0)

    async def ask(self, part: str, question: Question) -> Any:
        """The answer, in the question's schema. None if there is none: the trial has then been ended as an outage."""
        trial = question.as_trial(self._model, self._timeout_s)
        # Even if whoever asked is cancelled, the request has to be wound up and paid for.
        task = asyncio.create_task(self._timed(trial))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        ran = await asyncio.shield(task)
        if ran.structured is not None:
            return ran.structured
        if ran.status in ("fatal", "stopped"):
            self._fail(Failure(ran.status, f"The model that plays {part} gave no answer. {ran.error}"))
        else:
            self.fail(part, ran.error, ran.throttled, ran.wait_s)
        return None

    def fail(self, part: str, why: str, throttled: bool = False, wait_s: float = 0) -> None:
        """Ends the trial as an outage: what the agent would do without the answer says nothing about it."""
        reason = f"The model that plays {part} gave no answer. {why}".strip()
        self._fail(Failure("outage", reason, retry=True, throttled=throttled, wait_s=wait_s))

    async def finish(self) -> None:
        """Waits until no request is left running, and `usage` is final."""
        await asyncio.gather(*self._running)

    async def _timed(self, trial: Trial) -> Transcript:
        self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
        self._open_questions += 1
        try:
            ran = await self._run(trial)
        except OSError as error:
            ran = Transcript(status="outage", error=f"Its folder could not be used: {error.strerror}.")
        finally:
            self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
            self._open_questions -= 1
        self.usage += ran.usage
        return ran
