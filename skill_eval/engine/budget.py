"""Keeps spending under the caps by launching only what is left of them should cover."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Literal

from skill_eval.core.agent import AgentProfile
from skill_eval.core.settings import RunLimits
from skill_eval.core.transcript import Usage

WorkKind = Literal["scenario", "trigger", "judge", "judge later"]

GUESS_USD = 0.5
GUESS_TOKENS = 100_000
FIRST_ALONE_S = 20


class Budget:
    """Dollars, unless a subclass counts something else. Each kind of work is expected to cost as much as the most costly so far.

    The first of a kind runs alone, to learn the price. If that takes long, the rest start on a high guess.
    """

    def __init__(self, cap: float) -> None:
        self.cap = cap
        self._guess, self._first_alone_s = GUESS_USD, FIRST_ALONE_S
        self.spent = 0.0
        self._reserved: Counter[WorkKind] = Counter()
        self._highest_cost: dict[WorkKind, float] = {}
        self._highest_running_cost: dict[WorkKind, float] = {}
        self._alone_until: dict[WorkKind, float] = {}
        self._running: dict[object, float] = {}
        self._questions_in_flight = 0
        self._highest_question_cost: float | None = None
        self._changed = asyncio.Event()
        self._closed = False

    def cost_of(self, usage: Usage) -> float:
        return usage.cost_usd

    @property
    def exhausted(self) -> bool:
        return self._left <= 0

    @property
    def _left(self) -> float:
        return self.cap - (self.spent + sum(self._running.values()))

    @property
    def overcommitted(self) -> bool:
        """Whether prices have risen so much that what is already reserved no longer fits."""
        return bool(self._highest_cost) and self.spent + self._cost(self._reserved) > self.cap + 1e-9

    def has_admitted(self, kind: WorkKind) -> bool:
        return kind in self._alone_until

    async def reserve(self, kind: WorkKind, count: int, judged: int = 0) -> bool:
        """Waits until the work fits, and returns False if it never will. `judged` also keeps money for judging."""
        wanted: Counter[WorkKind] = Counter({kind: count})
        wanted["judge later"] += judged
        while not self._closed:
            # Judging draws on the money that was kept for it.
            reserved = {work: n for work, n in self._reserved.items() if n and (kind, work) != ("judge", "judge later")}
            unpriced = kind not in self._highest_cost
            wait_s = self._alone_until.get(kind, 0) - time.monotonic() if unpriced and kind in reserved else 0
            fits = self.spent + self._cost(reserved) + self._cost(wanted) <= self.cap + 1e-9
            if (fits and wait_s <= 0) or (not reserved and self._worth_a_try(kind, count)):
                self._alone_until.setdefault(kind, time.monotonic() + self._first_alone_s)
                self._reserved += wanted
                return True
            if not reserved:
                break
            await self._wait_for_change(wait_s if wait_s > 0 else None)
        return False

    @asynccontextmanager
    async def question(self) -> AsyncIterator[None]:
        """Holds a request to the judge back while those in flight may use up the cap. The first goes alone."""
        deadline = time.monotonic() + self._first_alone_s
        while self._questions_in_flight and not self._closed:
            price, wait_s = self._highest_question_cost, deadline - time.monotonic()
            if (price is None and wait_s <= 0) or (
                price is not None and self._questions_in_flight * price < self._left
            ):
                break
            await self._wait_for_change(wait_s if price is None else None)
        self._questions_in_flight += 1
        try:
            yield
        finally:
            self._questions_in_flight -= 1
            self._changed.set()

    def pay_question(self, cost: float) -> None:
        self._highest_question_cost = max(cost, self._highest_question_cost or 0)
        self.pay(cost)

    async def _wait_for_change(self, timeout_s: float | None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), timeout_s)

    def release(self, kind: WorkKind, count: int = 1) -> None:
        self._reserved[kind] -= count
        self._changed.set()

    def learn(self, kind: WorkKind, cost: float) -> None:
        """Notes what one finished piece of work cost."""
        self._highest_cost[kind] = max(cost, self._highest_cost.get(kind, 0))
        self._changed.set()

    def running(self, kind: WorkKind, job: object, cost: float) -> None:
        """Notes what a trial in flight has cost so far."""
        self._running[job] = cost
        self._highest_running_cost[kind] = max(cost, self._highest_running_cost.get(kind, 0))

    def pay(self, cost: float, job: object = None) -> None:
        self._running.pop(job, None)
        self.spent += cost

    def stop_waiting_for_first(self, kind: WorkKind) -> None:
        """Lets the others start, since the first of their kind is in trouble and will not tell the price soon."""
        self._alone_until[kind] = 0
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def _worth_a_try(self, kind: WorkKind, count: int) -> bool:
        """Whether work that does not fit may start anyway, since nothing is in flight and its price is only a guess."""
        known = self._highest_cost.get(kind, self._highest_cost.get("trigger", 0) if kind == "scenario" else 0) * count
        guessing = kind not in self._highest_cost or (kind == "scenario" and "judge" not in self._highest_cost)
        return guessing and self.spent + known <= self.cap and not self.exhausted

    def _cost(self, work: Mapping[WorkKind, int]) -> float:
        return sum(self._price(kind) * count for kind, count in work.items())

    def _price(self, kind: WorkKind) -> float:
        if kind in ("judge", "judge later"):
            return self._highest_cost.get("judge", self._highest_cost.get("scenario", self._guess))
        return max(self._highest_cost.get(kind, self._guess), self._highest_running_cost.get(kind, 0))


class TokenBudget(Budget):
    """Input and output tokens. Trials differ less in those than in price, so the guess will do and none runs alone."""

    def __init__(self, cap: float) -> None:
        super().__init__(cap)
        self._guess, self._first_alone_s = GUESS_TOKENS, 0

    def cost_of(self, usage: Usage) -> float:
        return usage.input_tokens + usage.output_tokens

    def pay(self, cost: float, job: object = None) -> None:
        """A trial that was cut short may have told of more tokens than its transcript has."""
        super().pay(max(cost, self._running.get(job, 0)), job)


class Budgets:
    """A run's two caps. An agent's work counts in dollars, or in tokens if its prices are not known."""

    def __init__(
        self, limits: RunLimits, agents: Sequence[AgentProfile] = (), judge: AgentProfile | None = None
    ) -> None:
        self.dollars, self.tokens = Budget(limits.max_cost_usd), TokenBudget(limits.max_tokens)
        self._uncapped = TokenBudget(math.inf)
        self._by_agent = {agent.name: self._suited_to(agent) for agent in agents}
        self.judge = self._suited_to(judge) if judge else self.dollars
        working = [*agents, judge] if judge else agents
        self.has_prices = any(agent.is_priced for agent in working)
        self.has_unknown_prices = any(agent.has_unknown_prices for agent in working)
        self.counts_tokens = any(self._suited_to(agent) is self.tokens for agent in working)

    def of_agent(self, name: str) -> Budget:
        return self._by_agent.get(name, self.dollars)

    def close(self) -> None:
        for budget in (self.dollars, self.tokens, self._uncapped):
            budget.close()

    def _suited_to(self, agent: AgentProfile) -> Budget:
        if not agent.has_unknown_prices:
            return self.dollars
        return self.tokens if agent.reports_tokens else self._uncapped
