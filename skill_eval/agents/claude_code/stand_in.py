"""Asks the model that plays a part in a trial, such as the user or an MCP server."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from skill_eval.agents.claude_code.api_errors import Failure
from skill_eval.core.question import Question
from skill_eval.core.transcript import Transcript, Usage
from skill_eval.core.trial import Trial

TIMEOUT_S = 300


class StandIn:
    """Each question is a small trial of its own, so it works with any login and sees nothing but the question."""

    def __init__(
        self, model: str, run: Callable[[Trial], Awaitable[Transcript]], fail: Callable[[Failure], None]
    ) -> None:
        self._model, self._run, self._fail = model, run, fail
        self.usage = Usage()
        self._waited_s = 0.0
        self._open_questions = 0
        self._waiting_since = 0.0

    @property
    def waited_s(self) -> float:
        """The time spent on its answers, which does not count towards the trial's limit."""
        return self._waited_s + (time.monotonic() - self._waiting_since if self._open_questions else 0)

    async def ask(self, part: str, question: Question) -> Any:
        """The answer, in the question's schema. None if there is none: the trial has then been ended as an outage."""
        trial = Trial(
            prompts=(question.prompt,),
            model=self._model,
            instructions=question.system,
            system="plain",
            answer_schema=question.answer_schema,
            max_turns=3,
            timeout_s=TIMEOUT_S,
        )
        self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
        self._open_questions += 1
        try:
            ran = await self._run(trial)
        finally:
            self._waited_s, self._waiting_since = self.waited_s, time.monotonic()
            self._open_questions -= 1
        self.usage += ran.usage
        if ran.structured is None:
            reason = f"The model that plays {part} gave no answer. {ran.error}".strip()
            status = ran.status if ran.status in ("fatal", "stopped") else "outage"
            self._fail(Failure(status, reason, retry=status == "outage"))
        return ran.structured
