"""Which failures the dispatcher tries again, and when it stops the run."""

import pytest

from skill_eval.core.question import Question, Reply
from skill_eval.core.settings import RunLimits
from skill_eval.core.transcript import Transcript, Usage
from skill_eval.core.trial import Trial
from skill_eval.engine import dispatch
from skill_eval.engine.budget import Budgets
from skill_eval.engine.concurrency import ConcurrencyLimit
from skill_eval.engine.dispatch import Dispatcher
from tests.support.fake_agent import FakeExecutor, FakeJudge, answered, outage

pytestmark = pytest.mark.anyio
QUESTION = Question(system="", prompt="Is it?", answer_schema={"properties": {}})


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_BACKOFF_S", 0)


def dispatcher_of(*transcripts, judge=None, cap_usd=5):
    """Its executor gives the transcripts in turn, and then repeats the last."""
    left, limit = list(transcripts), ConcurrencyLimit(4)
    executor = FakeExecutor(lambda trial: left.pop(0) if len(left) > 1 else left[0])
    return Dispatcher(
        executor, judge or FakeJudge(), Budgets(RunLimits(max_cost_usd=cap_usd)), limit, limit, may_overlap=True
    ), executor


async def run(dispatcher, prompt="Go.", final=lambda attempt: False):
    async def is_final(attempt):
        return final(attempt)

    trial = Trial(prompts=(prompt,), model="model")
    return await dispatcher.run(trial, "scenario", dispatcher.limit.request(1)[0], is_final, None)


async def test_an_outage_is_tried_again_and_every_attempt_is_paid_for():
    dispatcher, executor = dispatcher_of(outage(usage=Usage(cost_usd=0.25)), answered(cost_usd=0.5))
    assert (await run(dispatcher)).status == "ok"
    assert (len(executor.trials), dispatcher.budgets.dollars.spent, dispatcher.stop) == (2, 0.75, None)


@pytest.mark.parametrize("throttled", [False, True])
async def test_attempts_are_bounded(throttled):
    dispatcher, executor = dispatcher_of(outage(throttled=throttled))
    assert (await run(dispatcher)).status == "outage"
    assert len(executor.trials) == dispatch.ATTEMPTS


async def test_a_throttled_trial_waits_longer_while_other_requests_get_through():
    dispatcher, executor = dispatcher_of(outage(throttled=True))

    async def meanwhile_the_judge_answers(attempt):
        await dispatcher.ask(QUESTION)
        return False

    trial, (slot,) = Trial(prompts=("Go.",), model="model"), dispatcher.limit.request(1)
    await dispatcher.run(trial, "scenario", slot, meanwhile_the_judge_answers, None)
    assert len(executor.trials) == dispatch.MAX_ATTEMPTS


async def test_the_wait_that_the_api_names_is_kept(monkeypatch):
    waits, sleep = [], dispatch.asyncio.sleep
    monkeypatch.setattr(dispatch.asyncio, "sleep", lambda seconds: (waits.append(seconds), sleep(0))[1])
    await run(dispatcher_of(outage(wait_s=1e6), answered())[0])
    assert 9e5 < max(waits) <= 1e6


@pytest.mark.parametrize("status", ["max_turns", "refused", "timeout", "too_large"])
async def test_what_another_attempt_would_not_mend_is_not_tried_again(status):
    dispatcher, executor = dispatcher_of(Transcript(status=status), answered())
    assert (await run(dispatcher)).status == status and len(executor.trials) == 1


async def test_an_attempt_that_showed_a_breach_is_not_replaced():
    broken = outage()
    assert await run(dispatcher_of(broken, answered())[0], final=lambda attempt: True) == broken
    on_a_dead_worker = answered(cost_usd=0.5).replace(lost_attempts=(broken,))
    kept = await run(dispatcher_of(on_a_dead_worker)[0], final=lambda attempt: attempt.id == broken.id)
    assert (kept.id, kept.usage.cost_usd) == (broken.id, 0.5)


async def test_no_attempt_follows_once_the_cap_is_spent():
    dispatcher, executor = dispatcher_of(outage(usage=Usage(cost_usd=1)), cap_usd=1)
    await run(dispatcher)
    assert (len(executor.trials), dispatcher.stop.kind, executor.stops) == (1, "budget", 0)


async def test_a_fatal_error_stops_everything():
    dispatcher, executor = dispatcher_of(Transcript(status="fatal", error="No credit."), answered())
    await run(dispatcher)
    assert (dispatcher.stop.reason, executor.stops) == ("No credit.", 1)
    assert (await run(dispatcher)).status == "not_run" and len(executor.trials) == 1


async def test_it_takes_two_different_rejected_prompts_to_stop_a_run():
    dispatcher, _ = dispatcher_of(Transcript(status="rejected"))
    await run(dispatcher, "one")
    await run(dispatcher, "one")
    assert dispatcher.stop is None
    await run(dispatcher, "two")
    assert dispatcher.stop.kind == "fatal"


async def test_a_run_stops_after_many_losses_in_a_row():
    losses = dispatch.LOST_IN_A_ROW["agent"]
    dispatcher, _ = dispatcher_of(*[outage()] * dispatch.ATTEMPTS, answered(), outage())
    for _ in range(2 + losses - 1):
        await run(dispatcher)
    assert dispatcher.stop is None, "the success began a new count"
    await run(dispatcher)
    assert dispatcher.stop.kind == "outage"


async def test_a_question_is_asked_again_and_reports_what_all_attempts_cost():
    judge = FakeJudge(Reply(outage=True, usage=Usage(cost_usd=0.25)), Reply(value=1, usage=Usage(cost_usd=0.5)))
    reply = await dispatcher_of(judge=judge)[0].ask(QUESTION)
    assert (reply.value, reply.usage.cost_usd) == (1, 0.75)


async def test_a_reply_from_a_second_judge_does_not_count():
    judge = FakeJudge(Reply(value=1, model="a"), *[Reply(value=2, model="b")] * dispatch.ATTEMPTS)
    dispatcher, _ = dispatcher_of(judge=judge)
    assert (await dispatcher.ask(QUESTION)).value == 1
    second = await dispatcher.ask(QUESTION)
    assert second.value is None and "both a and b" in second.error
