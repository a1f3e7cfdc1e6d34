"""Starts and stops what a run on the local model talks to."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from skill_eval.agents.claude_code.access import Access, cli_version
from skill_eval.agents.claude_code.worker_spec import worker_spec
from skill_eval.agents.local.judge import LocalJudge
from skill_eval.agents.local.server import LocalServer
from skill_eval.agents.protocol import HiddenPaths, Runners
from skill_eval.execution.executor import LocalExecutor

JOBS = 2
MAX_OUTPUT_TOKENS = 128
"""A small model can repeat itself for ever, at a few tokens a second."""


class LocalConnection:
    def __init__(self, server: LocalServer) -> None:
        self._server = server
        self.version = cli_version()
        self.endpoint: Mapping[str, str] = {"local": server.model}

    def model_id(self, model: str) -> str:
        return self._server.model

    def api_model(self, model: str) -> str:
        return self._server.model

    @asynccontextmanager
    async def runners(self, hidden: HiddenPaths) -> AsyncIterator[Runners]:
        variables = {
            "ANTHROPIC_BASE_URL": self._server.base_url,
            "ANTHROPIC_API_KEY": "local",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(MAX_OUTPUT_TOKENS),
        }
        executor = LocalExecutor(worker_spec(Access(variables), is_priced=False), hidden)
        try:
            yield Runners(executor, LocalJudge(self._server.base_url, self._server.model), JOBS)
        finally:
            await executor.close()
