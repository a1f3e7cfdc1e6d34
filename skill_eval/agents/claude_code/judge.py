"""Carries a question to the judge: straight to the API when there is a key, else through Claude Code."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.api_errors import Unreachable
from skill_eval.core.question import Question, Reply
from skill_eval.execution.executor import LocalExecutor
from skill_eval.execution.interruption import is_interrupted

if TYPE_CHECKING:
    from skill_eval.agents.claude_code.api_judge import ApiJudge

TIMEOUT_S = 600
STARTING_S = 3
"""The longest that anything here waits for a Claude Code to start."""


class ClaudeJudge:
    def __init__(self, access: Access, model: str, executor: LocalExecutor) -> None:
        self.model = access.model_id(model)
        self.is_deterministic = False
        self.sees_images = True
        self.is_direct = access.has_api_key
        self._access, self._executor = access, executor
        self._direct: asyncio.Future[ApiJudge] | None = None
        self._got_through = False
        self._warming: asyncio.Future[None] | None = None
        self._likely_questions: Callable[[], Sequence[Question]] = tuple

    def expect(self, likely_questions: Callable[[], Sequence[Question]]) -> None:
        self._likely_questions = likely_questions

    def warm_up(self) -> None:
        if self.is_direct:
            self._start_connecting()
        elif not self._warming:
            self._warming = asyncio.ensure_future(self._start_processes())

    async def ask(self, question: Question) -> Reply:
        self._start_connecting()
        if self._direct and self.is_direct:
            try:
                reply = await (await asyncio.shield(self._direct)).ask(question)
            except Unreachable as error:
                if self._got_through:
                    return Reply(
                        error=f"The judge could not be reached: {self._access.redact(str(error))}", outage=True
                    )
                # Claude Code may know a way that is not in our variables, such as a proxy in managed settings.
                self.is_direct = False
            else:
                self._got_through = True
                return reply
        return await self._through_claude_code(question)

    async def end_warm_up(self) -> None:
        """Lets the processes that are starting get far enough to exit cleanly, unless the run was interrupted."""
        if self._warming:
            if self._executor.began.is_set() and not is_interrupted():
                await asyncio.wait([self._warming], timeout=STARTING_S)
            self._warming.cancel()

    async def close(self) -> None:
        if self._direct:
            with suppress(Unreachable):
                await (await self._direct).close()

    async def _start_processes(self) -> None:
        """Starts processes while the first trial waits for the model. Any earlier, they would hold that trial up."""
        with suppress(TimeoutError):  # on a cluster, the trials begin elsewhere
            await asyncio.wait_for(self._executor.began.wait(), STARTING_S)
        await asyncio.gather(*map(self._through_claude_code, self._likely_questions()))

    def _start_connecting(self) -> None:
        """Imports the API's client, which takes a second."""
        if self.is_direct and self._direct is None:
            self._direct = asyncio.ensure_future(asyncio.to_thread(self._connect))

    def _connect(self) -> "ApiJudge":
        from skill_eval.agents.claude_code.api_judge import ApiJudge

        return ApiJudge(self._access, self.model)

    async def _through_claude_code(self, question: Question) -> Reply:
        trial = question.as_trial(self.model, TIMEOUT_S)
        ran = await self._executor.run(trial, lambda event, value: True)
        reply = Reply.failed(ran.status, ran.error, ran.retry, ran.throttled, ran.wait_s)
        return reply.replace(value=ran.structured, usage=ran.usage, model=next(iter(ran.served_by), ""))
