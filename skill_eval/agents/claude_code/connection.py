"""Starts and stops what a run on Claude Code talks to: the worker process or the cluster, and the judge."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from skill_eval.agents.claude_code.access import Access, cli_version
from skill_eval.agents.claude_code.judge import ClaudeJudge
from skill_eval.agents.claude_code.worker_spec import worker_spec
from skill_eval.agents.protocol import HiddenPaths, Runners
from skill_eval.core.settings import Settings
from skill_eval.execution.early_starts import EarlyStartingExecutor
from skill_eval.execution.executor import LocalExecutor
from skill_eval.execution.parallelism import MAX_DEFAULT_JOBS, default_jobs


class ClaudeConnection:
    def __init__(self, access: Access, settings: Settings) -> None:
        self._access, self._settings = access, settings
        self.version = cli_version()
        self.endpoint: Mapping[str, str] = access.endpoint

    def model_id(self, model: str) -> str:
        return self._access.model_id(model)

    def api_model(self, model: str) -> str:
        return self._access.api_model(model)

    @asynccontextmanager
    async def runners(self, hidden: HiddenPaths) -> AsyncIterator[Runners]:
        async with AsyncExitStack() as stack:
            executor = LocalExecutor(worker_spec(self._access), hidden)
            judge = ClaudeJudge(self._access, self._settings.models.judge_model, executor)
            stack.push_async_callback(judge.close)
            stack.push_async_callback(executor.close)
            stack.push_async_callback(judge.end_warm_up)
            # A question that goes straight to the API needs no process, so memory sets it no limit.
            judge_jobs = MAX_DEFAULT_JOBS if judge.is_direct else default_jobs()
            if address := self._settings.execution.cluster:
                from skill_eval.execution.cluster import ClusterExecutor  # Dask is an optional extra

                cluster = await ClusterExecutor.connect(
                    address, "skill_eval.agents.claude_code.worker_spec:worker_spec"
                )
                stack.push_async_callback(cluster.close)
                yield Runners(cluster, judge, cluster.threads, judge_jobs, judge.expect)
            else:
                early = EarlyStartingExecutor(executor)
                stack.push_async_callback(early.close)
                yield Runners(early, judge, default_jobs(), judge_jobs, judge.expect, early.expect)
