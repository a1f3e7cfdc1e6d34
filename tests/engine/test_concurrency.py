"""The limit on requests in flight."""

import pytest

from skill_eval.engine import concurrency
from skill_eval.engine.concurrency import ConcurrencyLimit

pytestmark = pytest.mark.anyio


def granted(slots):
    return [slot.done() and not slot.cancelled() for slot in slots]


async def test_a_groups_slots_are_granted_together_and_nobody_overtakes_it():
    limit = ConcurrencyLimit(3)
    first, second, single = limit.request(2), limit.request(2), limit.request(1)
    assert granted(first + second + single) == [True, True, False, False, False]
    limit.give_back(first[0])
    assert granted(second + single) == [True, True, False]


async def test_a_group_larger_than_the_limit_runs_in_parts():
    limit = ConcurrencyLimit(2)
    slots = limit.request(3)
    assert granted(slots) == [True, True, False]
    limit.give_back(slots[0])
    assert granted(slots[2:]) == [True]


async def test_a_slot_given_back_while_it_waits_holds_nobody_up():
    limit = ConcurrencyLimit(1)
    (running,), (abandoned,), (last,) = limit.request(1), limit.request(1), limit.request(1)
    limit.give_back(abandoned)
    limit.give_back(running)
    assert granted([abandoned, last]) == [False, True]


async def test_an_error_frees_its_slot():
    limit = ConcurrencyLimit(1)
    with pytest.raises(KeyError):
        async with limit.use():
            raise KeyError
    assert granted(limit.request(1)) == [True]


async def test_a_burst_of_refusals_halves_the_limit_once(monkeypatch):
    monkeypatch.setattr(concurrency, "BURST_S", -1)
    limit = ConcurrencyLimit(16)
    limit.request(16)
    limit.throttled()
    monkeypatch.setattr(concurrency, "BURST_S", 1e6)
    limit.throttled()
    assert limit.limit == 8


@pytest.mark.parametrize(("ceiling", "floor"), [(16, 2), (1, 1)])
async def test_the_limit_falls_to_its_floor_and_creeps_back_to_its_ceiling(ceiling, floor, monkeypatch):
    monkeypatch.setattr(concurrency, "BURST_S", -1)
    limit = ConcurrencyLimit(ceiling)
    for _ in range(10):
        limit.throttled()
    limit.succeeded()
    assert limit.limit == floor
    for _ in range(1000):
        limit.succeeded()
    assert limit.limit == ceiling
