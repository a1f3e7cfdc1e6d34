"""Keeps spending under the cap by launching only what the money left should cover."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Literal

Work = Literal["scenario", "trigger", "judge", "judge later"]

GUESS_USD = 0.5
PILOT_WAIT_S = 20


class Budget:
    """Each kind of work is expected to cost as much as its dearest case so far.

    The first of a kind runs alone, to learn the price. If that takes long, the rest start on a high guess.
    """

    def __init__(self, cap_usd: float) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self._held: Counter[Work] = Counter()
        self._dearest: dict[Work, float] = {}
        self._floor: dict[Work, float] = {}
        self._pilot_deadline: dict[Work, float] = {}
        self._running: dict[object, float] = {}
        self._asking = 0
        self._dearest_question: float | None = None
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
        return bool(self._dearest) and self.spent_usd + self._cost(self._held) > self.cap_usd + 1e-9

    async def reserve(self, kind: Work, count: int, judged: int = 0) -> bool:
        """Waits until the work fits, and returns False if it never will. `judged` also keeps money for judging."""
        wanted: Counter[Work] = Counter({kind: count})
        wanted["judge later"] += judged
        while not self._closed:
            # Judging draws on the money that was kept for it.
            held = {work: n for work, n in self._held.items() if n and (kind, work) != ("judge", "judge later")}
            unpriced = kind not in self._dearest
            wait_s = self._pilot_deadline.get(kind, 0) - time.monotonic() if unpriced and kind in held else 0
            fits = self.spent_usd + self._cost(held) + self._cost(wanted) <= self.cap_usd + 1e-9
            if (fits and wait_s <= 0) or (not held and self._worth_a_try(kind, count)):
                self._pilot_deadline.setdefault(kind, time.monotonic() + PILOT_WAIT_S)
                self._held += wanted
                return True
            if not held:
                break
            await self._change(wait_s if wait_s > 0 else None)
        return False

    @asynccontextmanager
    async def question(self) -> AsyncIterator[None]:
        """Holds a request to the judge back while those in flight may use up the cap. The first goes alone."""
        deadline = time.monotonic() + PILOT_WAIT_S
        while self._asking and not self._closed:
            price, wait_s = self._dearest_question, deadline - time.monotonic()
            if (price is None and wait_s <= 0) or (price is not None and self._asking * price < self._left_usd):
                break
            await self._change(wait_s if price is None else None)
        self._asking += 1
        try:
            yield
        finally:
            self._asking -= 1
            self._changed.set()

    def pay_question(self, cost_usd: float) -> None:
        self._dearest_question = max(cost_usd, self._dearest_question or 0)
        self.pay(cost_usd)

    async def _change(self, timeout_s: float | None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), timeout_s)

    def release(self, kind: Work, count: int = 1) -> None:
        self._held[kind] -= count
        self._changed.set()

    def learn(self, kind: Work, cost_usd: float) -> None:
        self._dearest[kind] = max(cost_usd, self._dearest.get(kind, 0))
        self._changed.set()

    def running(self, kind: Work, job: object, cost_usd: float) -> None:
        """Notes what a trial in flight has cost so far."""
        self._running[job] = cost_usd
        self._floor[kind] = max(cost_usd, self._floor.get(kind, 0))

    def pay(self, cost_usd: float, job: object = None) -> None:
        self._running.pop(job, None)
        self.spent_usd += cost_usd

    def end_pilot(self, kind: Work) -> None:
        """The first of its kind is in trouble, and the others should not wait for it."""
        self._pilot_deadline[kind] = 0
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def _worth_a_try(self, kind: Work, count: int) -> bool:
        """With nothing in flight, a guess alone is no reason to stop."""
        known = self._dearest.get(kind, self._dearest.get("trigger", 0) if kind == "scenario" else 0) * count
        guessing = kind not in self._dearest or (kind == "scenario" and "judge" not in self._dearest)
        return guessing and self.spent_usd + known <= self.cap_usd and not self.exhausted

    def _cost(self, work: Mapping[Work, int]) -> float:
        return sum(self._price(kind) * count for kind, count in work.items())

    def _price(self, kind: Work) -> float:
        if kind in ("judge", "judge later"):
            return self._dearest.get("judge", self._dearest.get("scenario", GUESS_USD))
        return max(self._dearest.get(kind, GUESS_USD), self._floor.get(kind, 0))
