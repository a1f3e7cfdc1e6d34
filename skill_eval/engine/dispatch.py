"""Sends trials and the judge's questions: within the budget and the limit on concurrency, with bounded retries."""

import asyncio
import random
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from skill_eval.agents.protocol import Connection, Judge
from skill_eval.agents.routing import routed
from skill_eval.agents.team import judge_of, member_of
from skill_eval.core.agent import AgentProfile
from skill_eval.core.measurement import Stop
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.question import Question, Reply
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.transcript import NOT_RUN, Transcript
from skill_eval.core.trial import Trial
from skill_eval.core.wording import count, exact_dollars
from skill_eval.engine.budget import Budget, Budgets, TokenBudget, WorkKind
from skill_eval.engine.concurrency import ConcurrencyLimit, Slot
from skill_eval.engine.hidden_paths import paths_to_hide
from skill_eval.execution.events import Event, apply_event
from skill_eval.execution.executor import Executor
from skill_eval.judge.likely_questions import likely_questions

ATTEMPTS = 3
FIRST_BACKOFF_S = 1
MAX_ATTEMPTS = 20
"""The limit for a request that is throttled while others get through, which means only that it has to wait."""
LOST_IN_A_ROW = {"agent": 10, "judge": 20}
REJECTED_IN_A_ROW = 2
"""This many different rejected prompts stop a run. One may be at fault itself, but after two all will be rejected."""
QUESTIONS_AHEAD = 8
"""The judge may get ready for this many questions while the first trial runs."""
INTERRUPTED = Transcript(status="stopped", error="An earlier run ended before this attempt did.")


class Dispatcher:
    def __init__(
        self,
        executor: Executor,
        judge: Judge,
        budgets: Budgets,
        limit: ConcurrencyLimit,
        judge_limit: ConcurrencyLimit,
        may_overlap: bool,
        expect_trials: Callable[[Sequence[Trial]], None] | None = None,
    ) -> None:
        self._judge_limit = judge_limit
        self.budgets, self.limit, self.judge = budgets, limit, judge
        self.stop: Stop | None = None
        self._executor = executor
        self._lost_in_a_row = {"agent": 0, "judge": 0}
        self._rejected: dict[str, set[str]] = {"agent": set(), "judge": set()}
        self._successes = 0
        self._no_retry_before = 0.0
        self.judged_by = ""
        """The model that the judge's replies name."""
        self.may_overlap = may_overlap
        """Whether a trial may be starting or ending outside its slot."""
        self.expect_trials = expect_trials if may_overlap else None

    @property
    def _halted(self) -> bool:
        """Whether work in flight is stopped. Running out of money only stops launching, and lets the rest finish."""
        return self.stop is not None and self.stop.kind != "budget"

    def out_of(self, budget: Budget) -> None:
        if self.stop:
            return
        is_of_tokens = budget is self.budgets.tokens
        cap = (
            f"cap of {count(int(budget.cap), 'token')}" if is_of_tokens else f"cost cap of {exact_dollars(budget.cap)}"
        )
        self.stop = Stop(kind="budget", reason=f"The rest would not fit the {cap}.", is_of_tokens=is_of_tokens)

    async def cancel_when(self, is_outdated: Callable[[], bool]) -> None:
        while not is_outdated():
            await asyncio.sleep(0.1)
        while True:  # a trial that was still being set up is caught the next time
            self.cancel()
            await asyncio.sleep(0.1)

    def cancel(self) -> None:
        self._halt(Stop(kind="cancelled", reason="The run is out of date."))
        self._executor.stop_all()

    async def run(
        self,
        trial: Trial,
        kind: WorkKind,
        slot: Slot,
        is_final: Callable[[Transcript], Awaitable[bool]],
        on_update: Callable[[Transcript], None] | None,
    ) -> Transcript:
        """Runs a trial, and tries again after an outage.

        `is_final` tells whether a broken attempt already showed something that a retry must not erase.

        `on_glimpse` is given what an attempt has done so far, before it makes its next request.
        """
        transcript, budget = NOT_RUN, self.budgets.of_agent(trial.agent)

        def was_throttled() -> bool:
            return transcript.throttled

        async for attempt in self._attempts(budget, kind, was_throttled):
            # The first attempt may start its process ahead of its turn. The executor holds the prompt back.
            async with self.limit.use(None if attempt else slot, wait=bool(attempt)) as held:
                if self._halted or (attempt and self._stop_if_over_cap(budget)):
                    break
                transcript = await self._attempt(trial, kind, held, on_update)
            for lost in transcript.lost_attempts:
                if await is_final(lost):
                    return lost.replace(usage=transcript.usage)
            transcript = transcript.replace(lost_attempts=())
            if not transcript.retry or await is_final(transcript):
                break
            self._delay_retries(transcript.wait_s)
        if transcript.status == "fatal":
            self._halt(Stop(kind="fatal", reason=transcript.error))
        elif transcript.status == "rejected":
            self._count_rejection("agent", trial.prompts[0], transcript.error)
        elif transcript.scorable or transcript.status == "outage" or transcript.retry:
            self._count_result("agent", lost="" if transcript.scorable else transcript.error)
        return transcript

    async def ask(self, question: Question) -> Reply:
        reply, usage, budget = Reply(), Reply().usage, self.budgets.judge

        def was_throttled() -> bool:
            return reply.throttled

        async for _ in self._attempts(budget, "judge", was_throttled):
            async with budget.question(), self._judge_limit.use():
                if self._halted or self._stop_if_over_cap(budget):
                    return Reply(error=self.stop.reason if self.stop else "", outage=True, usage=usage)
                reply = await self.judge.ask(question)
                budget.pay_question(budget.cost_of(reply.usage))
            usage += reply.usage
            reply = self._from_one_judge(reply)
            if not reply.outage:
                break
            self._delay_retries(reply.wait_s)
        if reply.fatal:
            self._halt(Stop(kind="fatal", reason=reply.error))
        elif reply.rejected:
            self._count_rejection("judge", question.prompt, reply.error)
        else:
            self._count_result("judge", lost=reply.error if reply.outage else "")
        return reply.replace(usage=usage)

    def _from_one_judge(self, reply: Reply) -> Reply:
        """Turns a reply from a second model into an error, since grades by two models cannot be compared."""
        self.judged_by = self.judged_by or reply.model
        if not reply.model or plain_name(reply.model) == plain_name(self.judged_by):
            return reply
        error = f"The judge's replies came from both {self.judged_by} and {reply.model}. Pin one model in your gateway."
        return Reply(error=error, outage=True)

    async def _attempt(
        self, trial: Trial, kind: WorkKind, slot: Slot, on_update: Callable[[Transcript], None] | None
    ) -> Transcript:
        job, seen = object(), INTERRUPTED.replace(id=uuid.uuid4().hex)
        budget = self.budgets.of_agent(trial.agent)

        def listen(event: Event, value: Any) -> bool:
            nonlocal seen
            if event == "update":
                if on_update:
                    on_update(seen := apply_event(seen, event, value))
                return True
            if event == "throttled":
                self._throttle()
                return True
            if event == "answered":  # it makes no more requests while its process ends
                if self.may_overlap:
                    self.limit.give_back(slot)
                return True
            if (event == "used") == isinstance(budget, TokenBudget):  # the other events are in dollars
                budget.running(kind, job, value)
            if event == "used":
                return True
            return not self._stop_if_over_cap(budget)

        transcript = await self._executor.run(trial, listen, slot)
        cost = budget.cost_of(transcript.usage + transcript.stand_in_usage.replace(cost_usd=0))
        budget.pay(cost, job)
        if transcript.scorable:
            budget.learn(kind, cost)
        return transcript

    def _stop_if_over_cap(self, budget: Budget) -> bool:
        if budget.exhausted:
            self.out_of(budget)
        return budget.exhausted

    def _throttle(self) -> None:
        """Lowers the limit. The API counts agents and judge together, so from here on they share one."""
        self._judge_limit = self.limit
        self.limit.throttled()

    async def _attempts(self, budget: Budget, kind: WorkKind, was_throttled: Callable[[], bool]) -> AsyncIterator[int]:
        """Yields each attempt's number, and waits before the next. The caller leaves the loop once one has gone well."""
        failures, successes = 0, self._successes
        for attempt in range(MAX_ATTEMPTS):
            yield attempt
            self._throttle()
            budget.stop_waiting_for_first(kind)
            others_got_through = self._successes > successes
            if not (was_throttled() and others_got_through):
                failures += 1
            successes = self._successes
            if failures == ATTEMPTS or self._halted:
                return
            backoff_s = FIRST_BACKOFF_S * 2 ** min(attempt, 2) * random.uniform(0.5, 1.5)
            await asyncio.sleep(max(backoff_s, self._no_retry_before - time.monotonic()))

    def _delay_retries(self, wait_s: float) -> None:
        """Keeps every failed request from being tried again before the time that the API named."""
        self._no_retry_before = max(self._no_retry_before, time.monotonic() + wait_s)

    def _count_rejection(self, route: str, prompt: str, error: str) -> None:
        self._rejected[route].add(prompt)
        if len(self._rejected[route]) >= REJECTED_IN_A_ROW:
            self._halt(Stop(kind="fatal", reason=f"The API rejects every request of the {route}. {error}"))

    def _count_result(self, route: str, lost: str) -> None:
        """Counts a success, or a loss with its error. After many losses in a row, the run ends instead of trying on."""
        self._lost_in_a_row[route] = self._lost_in_a_row[route] + 1 if lost else 0
        if not lost:
            self._successes += 1
            self._rejected[route].clear()
            limit = self._judge_limit if route == "judge" else self.limit
            limit.succeeded()
        elif self._lost_in_a_row[route] >= LOST_IN_A_ROW[route]:
            self._halt(Stop(kind="outage", reason=f"The {route}'s requests kept failing. {lost}"))

    def _halt(self, stop: Stop) -> None:
        if not self._halted:
            self.stop = stop
            self.budgets.close()
            self._executor.stop_all()


@asynccontextmanager
async def dispatching(
    suite: Suite, settings: Settings, connection: Connection, agents: Sequence[AgentProfile], judge: AgentProfile | None
) -> AsyncIterator[Dispatcher]:
    """A dispatcher for the trials of these agents, and for that judge. What it talks to is stopped when the block ends."""
    connections = {agent.name: member_of(connection, agent.name) for agent in agents}
    if judge:
        connections[judge.name] = judge_of(connection)
    async with AsyncExitStack() as stack:
        hidden = partial(paths_to_hide, suite, settings)
        started = {name: await stack.enter_async_context(each.runners(hidden)) for name, each in connections.items()}
        runners = routed(started)
        judging = started[judge.name] if judge else runners
        limit = judge_limit = ConcurrencyLimit(settings.limits.jobs or runners.jobs)
        if judging.judge_jobs and not settings.limits.jobs:
            judge_limit = ConcurrencyLimit(judging.judge_jobs)
        if judging.expect_questions:
            judging.expect_questions(lambda: likely_questions(suite, min(QUESTIONS_AHEAD, judge_limit.ceiling)))
        # A change in a watched file counts against every trial that is open, so none stays open outside its slot.
        may_overlap = not suite.watched
        budgets = Budgets(settings.limits, agents, judge)
        yield Dispatcher(
            runners.executor, judging.judge, budgets, limit, judge_limit, may_overlap, runners.expect_trials
        )


def dispatching_for(plan: Plan, connection: Connection) -> AbstractAsyncContextManager[Dispatcher]:
    """The dispatcher for a plan, which all of its agents share."""
    agents = [each.agent for each in plan.on_each_agent]
    return dispatching(plan.suite, plan.settings, connection, agents, plan.judge)
