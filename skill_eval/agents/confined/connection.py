"""Starts and stops the worker process of a confined agent, and lets the agent judge."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from skill_eval.agents.claude_code.access import private_paths as claude_paths
from skill_eval.agents.confined.access import ACCESS_VARIABLE
from skill_eval.agents.confined.agent import ConfinedAgent
from skill_eval.agents.protocol import HiddenPaths, Runners
from skill_eval.core.model_names import alias_of
from skill_eval.core.question import Question, Reply
from skill_eval.execution.executor import LocalExecutor
from skill_eval.execution.parallelism import default_jobs
from skill_eval.execution.variables import system_variables
from skill_eval.execution.worker_config import WorkerSpec

JUDGE_LIMIT_S = 600
TRIAL_BYTES = 500_000_000


class ConfinedConnection:
    def __init__(self, agent: ConfinedAgent) -> None:
        self._agent = agent
        self.version = agent.version()
        self.endpoint: Mapping[str, str] = {"agent": agent.profile.name} | agent.endpoint()

    def model_id(self, model: str) -> str:
        """The defaults of --model and --judge-model are Claude's, and stand for the run's model here."""
        return self._agent.model if alias_of(model) else model

    def api_model(self, model: str) -> str:
        return self._agent.api_model(self.model_id(model))

    @asynccontextmanager
    async def runners(self, hidden: HiddenPaths) -> AsyncIterator[Runners]:
        agent = self._agent
        spec = WorkerSpec(
            sessions="skill_eval.agents.confined.session:SessionFactory",
            options={"driver": agent.driver},
            environment=self._environment,
            private_paths=[*agent.private_paths(), *claude_paths()],
            release=f"{agent.profile.program} {self.version}",
        )
        executor = LocalExecutor(spec, hidden)
        judge = AgentJudge(agent, self.model_id(agent.settings.models.judge_model), executor)
        try:
            yield Runners(executor, judge, default_jobs(TRIAL_BYTES))
        finally:
            await executor.close()

    def _environment(self, home: Path) -> dict[str, str]:
        homes = dict.fromkeys(("HOME", "USERPROFILE"), str(home))
        return system_variables() | homes | {ACCESS_VARIABLE: self._agent.access().model_dump_json()}


class AgentJudge:
    """Puts each question to the agent's own program, as a trial without tools."""

    def __init__(self, agent: ConfinedAgent, model: str, executor: LocalExecutor) -> None:
        self._agent, self._executor = agent, executor
        self.model = model
        self.is_deterministic = False
        self.sees_images = agent.sees_images

    def warm_up(self) -> None:
        """Each question has a process of its own, so nothing can be started ahead."""

    async def ask(self, question: Question) -> Reply:
        trial = question.as_trial(self.model, JUDGE_LIMIT_S).replace(
            agent=self._agent.profile.name, sandbox=self._agent.settings.permissions.sandbox
        )
        ran = await self._executor.run(trial, lambda event, value: True)
        reply = Reply.failed(ran.status, ran.error, ran.retry, ran.throttled, ran.wait_s)
        return reply.replace(value=ran.structured, usage=ran.usage, model=next(iter(ran.served_by), ""))
