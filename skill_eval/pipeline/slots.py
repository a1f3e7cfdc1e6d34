"""How many requests are in flight: a limit that halves when the API pushes back, and then creeps up."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

TRIAL_BYTES = 200_000_000
JOBS_PER_CORE, MAX_DEFAULT_JOBS = 12, 32
SETTLE_S = 1.0
Ticket = asyncio.Future[None]


def default_jobs() -> int:
    """Trials mostly wait for the API, so many fit on a core; each needs a Claude Code process in memory."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(2, min(cores * JOBS_PER_CORE, MAX_DEFAULT_JOBS, psutil.virtual_memory().available // TRIAL_BYTES))


class Slots:
    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self._limit = float(ceiling)
        self._busy: set[Ticket] = set()
        self._queue: deque[list[Ticket]] = deque()
        self._lowered_at = 0.0

    @property
    def limit(self) -> int:
        return int(self._limit)

    def request(self, count: int) -> list[Ticket]:
        """Tickets that are granted at the same moment, as far as the limit allows."""
        tickets = [asyncio.get_running_loop().create_future() for _ in range(count)]
        self._queue.append(list(tickets))
        self._grant()
        return tickets

    def give_back(self, ticket: Ticket) -> None:
        self._busy.discard(ticket)
        ticket.cancel()
        self._grant()

    @asynccontextmanager
    async def use(self, ticket: Ticket | None = None, wait: bool = True) -> AsyncIterator[Ticket]:
        ticket = ticket or self.request(1)[0]
        try:
            if wait:
                await ticket
            yield ticket
        finally:
            self.give_back(ticket)

    def throttled(self) -> None:
        """A burst of refusals counts once."""
        if time.monotonic() - self._lowered_at > SETTLE_S:
            self._lowered_at = time.monotonic()
            self._limit = max(min(2, self.ceiling), min(self._limit, len(self._busy) + 1) / 2)

    def succeeded(self) -> None:
        self._limit = min(self.ceiling, self._limit + 0.5 / self._limit)

    def _grant(self) -> None:
        while self._queue:
            waiting = [ticket for ticket in self._queue[0] if not ticket.done()]
            batch = waiting[: self.limit]
            if len(self._busy) + len(batch) > self.limit and batch:
                return
            for ticket in batch:
                ticket.set_result(None)
            self._busy.update(batch)
            if len(batch) == len(waiting):
                self._queue.popleft()
