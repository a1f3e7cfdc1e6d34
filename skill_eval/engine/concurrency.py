"""How many requests are in flight: a limit that halves when the API pushes back, and then creeps up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

BURST_S = 1.0
Slot = asyncio.Future[None]
"""The right to have one request in flight. It is done once it has been granted."""


class ConcurrencyLimit:
    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self._limit = float(ceiling)
        self._busy: set[Slot] = set()
        self._queue: deque[list[Slot]] = deque()
        self._lowered_at = 0.0

    @property
    def limit(self) -> int:
        return int(self._limit)

    def request(self, count: int) -> list[Slot]:
        """Slots that are granted at the same moment, as far as the limit allows."""
        slots = [asyncio.get_running_loop().create_future() for _ in range(count)]
        self._queue.append(list(slots))
        self._grant()
        return slots

    def give_back(self, slot: Slot) -> None:
        self._busy.discard(slot)
        slot.cancel()
        self._grant()

    @asynccontextmanager
    async def use(self, slot: Slot | None = None, wait: bool = True) -> AsyncIterator[Slot]:
        slot = slot or self.request(1)[0]
        try:
            if wait:
                await slot
            yield slot
        finally:
            self.give_back(slot)

    def throttled(self) -> None:
        """Halves the limit, as the API has refused a request. A burst of refusals counts once."""
        if time.monotonic() - self._lowered_at > BURST_S:
            self._lowered_at = time.monotonic()
            self._limit = max(min(2, self.ceiling), min(self._limit, len(self._busy) + 1) / 2)

    def succeeded(self) -> None:
        self._limit = min(self.ceiling, self._limit + 0.5 / self._limit)

    def _grant(self) -> None:
        while self._queue:
            waiting = [slot for slot in self._queue[0] if not slot.done()]
            batch = waiting[: self.limit]
            if len(self._busy) + len(batch) > self.limit and batch:
                return
            for slot in batch:
                slot.set_result(None)
            self._busy.update(batch)
            if len(batch) == len(waiting):
                self._queue.popleft()
