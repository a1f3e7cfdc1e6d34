"""Prices and sends the judge's requests about work that no trial of this command made. `calibrate` has such work."""

import asyncio
import math
from collections.abc import Collection
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.registry import agent_for
from skill_eval.agents.team import judge_of
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.engine.dispatch import dispatching
from skill_eval.engine.judging import JudgeRequest, Judging
from skill_eval.judge.material import Material
from skill_eval.judge.votes import ROWS_PER_CALL
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class JudgingCost:
    requests: int
    """Each is sent once for every vote."""
    estimated_usd: float | None
    """With nothing taken from the store. None for a judge that has no prices."""


def judging_cost(requests: Collection[JudgeRequest], agent: Agent) -> JudgingCost:
    sent = [request for request in requests if isinstance(request.shown, Material)]
    number = sum(math.ceil(len(request.checks) / ROWS_PER_CALL) for request in sent)
    judge = judge_of(agent)
    return JudgingCost(number, round(number * judge.estimate_judging_usd(), 4) if judge.profile.is_priced else None)


async def judge_all(
    requests: Collection[JudgeRequest], suite: Suite, settings: Settings, connection: Connection, store: Store
) -> float:
    """Fills in the requests' grades, within the cost cap. Returns the dollars that it spent."""
    async with dispatching(suite, settings, connection, [], judge_of(agent_for(settings)).profile) as dispatcher:
        judging = Judging(dispatcher, store, judge_of(connection).endpoint, settings.execution.reuse)
        await asyncio.gather(*(judging.grade([request]) for request in requests))
        return dispatcher.budgets.dollars.spent
