"""How the model that plays a part is paid for, and what becomes of a trial when it fails."""

import asyncio

import pytest

from skill_eval.agents.shared.stand_in import StandIn
from skill_eval.core.question import Question
from skill_eval.core.transcript import Transcript, Usage

pytestmark = pytest.mark.anyio
QUESTION = Question(system="Play.", prompt="Well?", answer_schema={})


@pytest.mark.parametrize(
    ("status", "expected"),
    [("timeout", "outage"), ("refused", "outage"), ("max_turns", "outage"), ("ok", "outage"), ("fatal", "fatal")],
)
async def test_no_answer_is_never_the_agents_outcome(status, expected):
    async def run(trial):
        assert trial.timeout_s == 7
        return Transcript(status=status, usage=Usage(cost_usd=1))

    failures = []
    stand_in = StandIn("haiku", run, failures.append, timeout_s=7)
    assert await stand_in.ask("the user", QUESTION) is None
    assert ([failure.status for failure in failures], stand_in.usage.cost_usd) == ([expected], 1)


async def test_a_request_is_paid_for_even_if_its_asker_is_cancelled():
    started, may_end = asyncio.Event(), asyncio.Event()

    async def run(trial):
        started.set()
        await may_end.wait()
        return Transcript(status="stopped", usage=Usage(cost_usd=1))

    stand_in = StandIn("haiku", run, print)
    asking = asyncio.create_task(stand_in.ask("the user", QUESTION))
    await started.wait()
    asking.cancel()
    may_end.set()
    await stand_in.finish()
    assert stand_in.usage.cost_usd == 1
