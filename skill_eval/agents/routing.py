"""One executor for the trials of several agents."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from skill_eval.agents.protocol import Runners
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.execution.events import Listener
from skill_eval.execution.executor import Executor


class _RoutingExecutor:
    def __init__(self, executors: Mapping[str, Executor]) -> None:
        self._executors = executors

    async def run(self, trial: Trial, listener: Listener, turn: "asyncio.Future[None]") -> Transcript:
        return await self._executors[trial.agent].run(trial, listener, turn)

    def stop_all(self) -> None:
        for executor in self._executors.values():
            executor.stop_all()


def routed(by_agent: Mapping[str, Runners]) -> Runners:
    """Runners that give each trial to those of its agent. They have the first one's judge."""
    first, *others = by_agent.values()
    if not others:
        return first

    def expect_trials(trials: Sequence[Trial]) -> None:
        for name, runners in by_agent.items():
            if runners.expect_trials and (own := [trial for trial in trials if trial.agent == name]):
                runners.expect_trials(own)

    return replace(
        first,
        executor=_RoutingExecutor({name: runners.executor for name, runners in by_agent.items()}),
        jobs=min(runners.jobs for runners in by_agent.values()),
        expect_trials=expect_trials,
    )
