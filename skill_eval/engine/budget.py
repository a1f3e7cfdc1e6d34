"""Keeps spending under the cap by launching only what the money left should cover."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Literal

WorkKind = Literal["scenario", "trigger", "judge", "judge later"]

GUESS_USD = 0.5
FIRST_ALONE_S = 20


class Budget:
    """Each kind of work is expected to cost as much as the most costly so far.

    The first of a kind runs alone, to learn the price. If that takes long, the rest start on a high guess.
    """

    def __init__(self, cap_usd: float) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self._reserved: Counter[WorkKind] = Counter()
        self._highest_cost: dict[WorkKind, float] = {}
        self._highest_running_cost: dict[WorkKind, float] = {}
        self._alone_until: dict[WorkKind, float] = {}
        self._running: dict[object, float] = {}
        self._questions_in_flight = 0
        self._highest_question_cost: float | None = None
        self._changed = asyncio.Event()
        self._closed = False

    @property
    def exhausted(self) -> bool:
        return self._left_usd <= 0

    @property
    def _left_usd(self) -> float:
        return self.cap_usd - (self.spent_usd + sum(self._running.values()))

    @property
    def overcommitted(self) -> bool:
        """Whether prices have risen so much that what is already reserved no longer fits."""
        return bool(self._highest_cost) and self.spent_usd + self._cost(self._reserved) > self.cap_usd + 1e-9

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
            fits = self.spent_usd + self._cost(reserved) + self._cost(wanted) <= self.cap_usd + 1e-9
            if (fits and wait_s <= 0) or (not reserved and self._worth_a_try(kind, count)):
                self._alone_until.setdefault(kind, time.monotonic() + FIRST_ALONE_S)
                self._reserved += wanted
                return True
            if not reserved:
                break
            await self._wait_for_change(wait_s if wait_s > 0 else None)
        return False

    @asynccontextmanager
    async def question(self) -> AsyncIterator[None]:
        """Holds a request to the judge back while those in flight may use up the cap. The first goes alone."""
        deadline = time.monotonic() + FIRST_ALONE_S
        while self._questions_in_flight and not self._closed:
            price, wait_s = self._highest_question_cost, deadline - time.monotonic()
            if (price is None and wait_s <= 0) or (
                price is not None and self._questions_in_flight * price < self._left_usd
            ):
                break
            await self._wait_for_change(wait_s if price is None else None)
        self._questions_in_flight += 1
        try:
            yield
        finally:
            self._questions_in_flight -= 1
            self._changed.set()

    def pay_question(self, cost_usd: float) -> None:
        self._highest_question_cost = max(cost_usd, self._highest_question_cost or 0)
        self.pay(cost_usd)

    async def _wait_for_change(self, timeout_s: float | None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), timeout_s)

    def release(self, kind: WorkKind, count: int = 1) -> None:
        self._reserved[kind] -= count
        self._changed.set()

    def learn(self, kind: WorkKind, cost_usd: float) -> None:
        """Notes what one finished piece of work cost."""
        self._highest_cost[kind] = max(cost_usd, self._highest_cost.get(kind, 0))
        self._changed.set()

    def running(self, kind: WorkKind, job: object, cost_usd: float) -> None:
        """Notes what a trial in flight has cost so far."""
        self._running[job] = cost_usd
        self._highest_running_cost[kind] = max(cost_usd, self._highest_running_cost.get(kind, 0))

    def pay(self, cost_usd: float, job: object = None) -> None:
        self._running.pop(job, None)
        self.spent_usd += cost_usd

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
        return guessing and self.spent_usd + known <= self.cap_usd and not self.exhausted

    def _cost(self, work: Mapping[WorkKind, int]) -> float:
        return sum(self._price(kind) * count for kind, count in work.items())

    def _price(self, kind: WorkKind) -> float:
        if kind in ("judge", "judge later"):
            return self._highest_cost.get("judge", self._highest_cost.get("scenario", GUESS_USD))
        return max(self._highest_cost.get(kind, GUESS_USD), self._highest_running_cost.get(kind, 0))
