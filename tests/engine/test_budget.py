"""The budget launches only what the money left should cover."""

import asyncio

import pytest

from skill_eval.engine import budget as module
from skill_eval.engine.budget import Budget
from tests.support.fake_agent import settled

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def first_never_times_out(monkeypatch):
    monkeypatch.setattr(module, "FIRST_ALONE_S", 1e6)


async def started(call):
    task = asyncio.create_task(call)
    await settled()
    return task


def priced(cap_usd, **prices):
    budget = Budget(cap_usd)
    for kind, cost_usd in prices.items():
        budget.learn(kind, cost_usd)
    return budget


async def test_the_first_of_a_kind_runs_alone_until_its_price_is_known():
    budget = Budget(100)
    assert await budget.reserve("scenario", 2)
    second = await started(budget.reserve("scenario", 2))
    assert not second.done()
    assert await budget.reserve("trigger", 1), "another kind has a first of its own"
    budget.learn("scenario", 0.1)
    assert await second


async def test_the_rest_start_on_a_guess_when_the_first_is_in_trouble():
    budget = Budget(3 * module.GUESS_USD - 0.01)
    await budget.reserve("scenario", 1)
    second, third = await started(budget.reserve("scenario", 1)), await started(budget.reserve("scenario", 1))
    budget.stop_waiting_for_first("scenario")
    await settled()
    assert second.result() and not third.done()


async def test_work_waits_for_money_that_may_come_free_and_is_refused_when_none_can():
    budget = priced(1, scenario=0.4, judge=0)
    assert await budget.reserve("scenario", 2)
    waiting = await started(budget.reserve("scenario", 1))
    assert not waiting.done()
    budget.pay(0.5)
    budget.release("scenario", 2)
    assert await waiting
    budget.pay(0.4)
    budget.release("scenario")
    assert not await budget.reserve("scenario", 1)


async def test_the_highest_cost_so_far_is_the_price():
    budget = priced(1, scenario=0.6, judge=0)
    budget.learn("scenario", 0.1)
    assert not await budget.reserve("scenario", 2)
    assert await budget.reserve("scenario", 1)


async def test_money_is_kept_for_judging_and_the_judge_may_draw_on_it():
    assert not await priced(1, scenario=0.3, judge=0.3).reserve("scenario", 2, judged=2)
    budget = priced(1, scenario=0.2, judge=0.3)
    assert await budget.reserve("scenario", 2, judged=2)
    assert (await started(budget.reserve("judge", 2))).result()


async def test_a_guess_alone_does_not_stop_a_run_under_a_small_cap():
    assert await Budget(0.01).reserve("scenario", 2, judged=2)


async def test_a_trial_in_flight_counts_once_towards_the_cap():
    budget, job = priced(1, scenario=0.1), object()
    await budget.reserve("scenario", 2)
    budget.running("scenario", job, 0.6)
    assert budget.overcommitted and not budget.exhausted
    budget.running("scenario", job, 1)
    assert budget.exhausted
    budget.pay(0.7, job)
    assert budget.spent == 0.7 and not budget.exhausted


async def test_closing_refuses_whoever_waits():
    budget = Budget(100)
    await budget.reserve("scenario", 1)
    waiting = await started(budget.reserve("scenario", 1))
    budget.close()
    assert await waiting is False


async def test_questions_go_together_only_as_far_as_the_money_left_covers_them():
    budget, asking, finish = Budget(1), [], asyncio.Event()

    async def ask():
        async with budget.question():
            asking.append(1)
            await finish.wait()

    first = [await started(ask()) for _ in range(2)]
    assert len(asking) == 1, "the first goes alone"
    budget.pay_question(0.4)
    later = [await started(ask()) for _ in range(2)]
    assert len(asking) == 2, "two in flight may cost 0.8, and 0.6 is left"
    finish.set()
    await asyncio.gather(*first, *later)
    assert len(asking) == 4
