"""Sends trials and the judge's questions: within the budget and the limit on concurrency, with bounded retries."""

import asyncio
import random
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from skill_eval.model.measurement import Stop
from skill_eval.model.pricing import plain_name
from skill_eval.model.trial import NOT_RUN, Question, Reply, Transcript, Trial
from skill_eval.model.wording import dollars
from skill_eval.pipeline.budget import Budget, Work
from skill_eval.pipeline.slots import Slots, Ticket
from skill_eval.running.asking import Asker
from skill_eval.running.executor import Executor, having_heard

ATTEMPTS = 3
MAX_ATTEMPTS = 20
"""While other requests get through, a refusal for too many requests means only that this one has to wait."""
LOST_IN_A_ROW = 10
REJECTED_IN_A_ROW = 2
"""One prompt may be at fault itself. When the API rejects the next one too, it will reject them all."""
INTERRUPTED = Transcript(status="stopped", error="An earlier run ended before this attempt did.")


class Dispatcher:
    def __init__(
        self, executor: Executor, asker: Asker, budget: Budget, slots: Slots, judge_slots: Slots, may_overlap: bool
    ) -> None:
        self._judge_slots = judge_slots
        self.budget, self.slots, self.asker = budget, slots, asker
        self.stop: Stop | None = None
        self._executor = executor
        self._lost_in_a_row = {"agent": 0, "judge": 0}
        self._rejected: dict[str, set[str]] = {"agent": set(), "judge": set()}
        self._successes = 0
        self._quiet_until = 0.0
        self.judged_by = ""
        """The model that the judge's replies name."""
        self.may_overlap = may_overlap
        """Whether a trial may be starting or ending outside its slot."""

    @property
    def _halted(self) -> bool:
        """Running out of money stops launching, but lets what is already paid for finish."""
        return self.stop is not None and self.stop.kind != "budget"

    def out_of_money(self) -> None:
        reason = f"The rest would not fit the cost cap of {dollars(self.budget.cap_usd)}."
        self.stop = self.stop or Stop(kind="budget", reason=reason)

    async def cancel_when(self, is_outdated: Callable[[], bool]) -> None:
        while not is_outdated():
            await asyncio.sleep(0.1)
        while True:  # a trial that was still being set up is caught by the next round
            self._halt(Stop(kind="cancelled", reason="The run is out of date."))
            self._executor.stop_all()
            await asyncio.sleep(0.1)

    async def run(
        self,
        trial: Trial,
        kind: Work,
        ticket: Ticket,
        is_final: Callable[[Transcript], Awaitable[bool]],
        on_glimpse: Callable[[Transcript], None] | None,
    ) -> Transcript:
        """`is_final` tells whether a broken attempt already showed something that a retry must not erase.

        `on_glimpse` is given what an attempt has done so far, before it makes its next request.
        """
        transcript = NOT_RUN

        def was_throttled() -> bool:
            return transcript.throttled

        async for attempt in self._attempts(kind, was_throttled):
            # The first attempt may start its process ahead of its turn. The executor holds the prompt back.
            async with self.slots.use(None if attempt else ticket, wait=bool(attempt)) as held:
                if self._halted or (attempt and self._broke()):
                    break
                transcript = await self._attempt(trial, kind, held, on_glimpse)
            for lost in transcript.lost_attempts:
                if await is_final(lost):
                    return lost.replace(usage=transcript.usage)
            transcript = transcript.replace(lost_attempts=())
            if not transcript.retry or await is_final(transcript):
                break
            self._keep_quiet(transcript.wait_s)
        if transcript.status == "fatal":
            self._halt(Stop(kind="fatal", reason=transcript.error))
        elif transcript.status == "rejected":
            self._count_rejection("agent", trial.prompts[0], transcript.error)
        elif transcript.scorable or transcript.status == "outage" or transcript.retry:
            self._count("agent", lost="" if transcript.scorable else transcript.error)
        return transcript

    async def ask(self, question: Question) -> Reply:
        reply, usage = Reply(), Reply().usage

        def was_throttled() -> bool:
            return reply.throttled

        async for _ in self._attempts("judge", was_throttled):
            async with self.budget.question(), self._judge_slots.use():
                if self._halted or self._broke():
                    return Reply(error=self.stop.reason if self.stop else "", outage=True, usage=usage)
                reply = await self.asker.ask(question)
                self.budget.pay_question(reply.usage.cost_usd)
            usage += reply.usage
            reply = self._from_one_judge(reply)
            if not reply.outage:
                break
            self._keep_quiet(reply.wait_s)
        if reply.fatal:
            self._halt(Stop(kind="fatal", reason=reply.error))
        elif reply.rejected:
            self._count_rejection("judge", question.prompt, reply.error)
        else:
            self._count("judge", lost=reply.error if reply.outage else "")
        return reply.replace(usage=usage)

    def _from_one_judge(self, reply: Reply) -> Reply:
        """Grades by two models cannot be compared."""
        self.judged_by = self.judged_by or reply.model
        if not reply.model or plain_name(reply.model) == plain_name(self.judged_by):
            return reply
        error = f"The judge's replies came from both {self.judged_by} and {reply.model}. Pin one model in your gateway."
        return Reply(error=error, outage=True)

    async def _attempt(
        self, trial: Trial, kind: Work, ticket: Ticket, on_glimpse: Callable[[Transcript], None] | None
    ) -> Transcript:
        job, seen = object(), INTERRUPTED.replace(id=uuid.uuid4().hex)

        def listen(event: str, value: Any) -> bool:
            nonlocal seen
            if event == "glimpse":
                if on_glimpse:
                    on_glimpse(seen := having_heard(seen, event, value))
                return True
            if event == "throttled":
                self._throttle()
                return True
            if event == "answered":  # it makes no more requests while its process ends
                if self.may_overlap:
                    self.slots.give_back(ticket)
                return True
            self.budget.running(kind, job, value)
            return not self._broke()

        transcript = await self._executor.run(trial, listen, ticket)
        self.budget.pay(transcript.usage.cost_usd, job)
        if transcript.scorable:
            self.budget.learn(kind, transcript.usage.cost_usd)
        return transcript

    def _broke(self) -> bool:
        if self.budget.exhausted:
            self.out_of_money()
        return self.budget.exhausted

    def _throttle(self) -> None:
        """The API's limit is on agents and judge together, so from here on they share ours."""
        self._judge_slots = self.slots
        self.slots.throttled()

    async def _attempts(self, kind: Work, was_throttled: Callable[[], bool]) -> AsyncIterator[int]:
        """The caller leaves the loop when an attempt has gone well."""
        failures, successes = 0, self._successes
        for attempt in range(MAX_ATTEMPTS):
            yield attempt
            self._throttle()
            self.budget.end_pilot(kind)
            failures += not (was_throttled() and self._successes > successes)
            successes = self._successes
            if failures == ATTEMPTS or self._halted:
                return
            backoff_s = 2 ** min(attempt, 2) * random.uniform(0.5, 1.5)
            await asyncio.sleep(max(backoff_s, self._quiet_until - time.monotonic()))

    def _keep_quiet(self, wait_s: float) -> None:
        """No failed request is tried again before the time that the API named."""
        self._quiet_until = max(self._quiet_until, time.monotonic() + wait_s)

    def _count_rejection(self, route: str, prompt: str, error: str) -> None:
        self._rejected[route].add(prompt)
        if len(self._rejected[route]) >= REJECTED_IN_A_ROW:
            self._halt(Stop(kind="fatal", reason=f"The API rejects every request of the {route}. {error}"))

    def _count(self, route: str, lost: str) -> None:
        """When nothing gets through any more, the run ends instead of retrying every trial in turn."""
        self._lost_in_a_row[route] = self._lost_in_a_row[route] + 1 if lost else 0
        if not lost:
            self._successes += 1
            self._rejected[route].clear()
            (self._judge_slots if route == "judge" else self.slots).succeeded()
        elif self._lost_in_a_row[route] >= LOST_IN_A_ROW * (2 if route == "judge" else 1):
            self._halt(Stop(kind="outage", reason=f"The {route}'s requests kept failing. {lost}"))

    def _halt(self, stop: Stop) -> None:
        if not self._halted:
            self.stop = stop
            self.budget.close()
            self._executor.stop_all()
