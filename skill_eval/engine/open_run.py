"""A run whose caller plans each round after seeing the one before. The rounds share their workers and the cost cap."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager

from skill_eval.core.measurement import Measurement, Stop
from skill_eval.core.plan import Plan, Round
from skill_eval.core.results import Calibration
from skill_eval.engine.dispatch import Dispatcher, dispatching_for
from skill_eval.engine.measure import RunContext, measure_round
from skill_eval.engine.obstacles import Obstacles
from skill_eval.engine.progress import Progress


class OpenRun:
    def __init__(
        self, loop: asyncio.Runner, dispatcher: Dispatcher, context: RunContext, calibration: Calibration
    ) -> None:
        self._loop, self._dispatcher, self._context, self._calibration = loop, dispatcher, context, calibration
        self._progress = Progress()
        self.trials = self.reused = 0
        """The trials that were launched or reused so far, and those that were reused."""
        self.pay(context.spent_usd)
        dispatcher.budgets.tokens.pay(context.spent_tokens)

    @property
    def spent_usd(self) -> float:
        return self._dispatcher.budgets.dollars.spent

    @property
    def spent_tokens(self) -> int:
        """Those of the agents whose prices are not known."""
        return int(self._dispatcher.budgets.tokens.spent)

    @property
    def stop(self) -> Stop | None:
        """Why no further trial will be launched, if none will."""
        return self._dispatcher.stop

    def pay(self, cost_usd: float) -> None:
        """Takes from the cap what was spent outside the rounds."""
        self._dispatcher.budgets.dollars.pay(cost_usd)

    def run(self, plan: Plan, planned: Round, obstacles: Obstacles | None = None) -> Measurement:
        """The round's graded outcomes. The plan has to have every arm that is in the round."""
        measurement = self._loop.run(
            measure_round(plan, planned, self._context, self._dispatcher, self._progress, self._calibration, obstacles)
        )
        self.trials += sum(outcome.transcript.status != "not_run" for outcome in measurement.outcomes)
        self.reused += sum(outcome.reused for outcome in measurement.outcomes)
        return measurement


@contextmanager
def open_run(plan: Plan, context: RunContext, calibration: Calibration) -> Iterator[OpenRun]:
    with asyncio.Runner() as loop:
        stack = AsyncExitStack()
        dispatcher = loop.run(stack.enter_async_context(dispatching_for(plan, context.connection)))
        try:
            yield OpenRun(loop, dispatcher, context, calibration)
        except BaseException:
            dispatcher.cancel()
            raise
        finally:
            loop.run(stack.aclose())
