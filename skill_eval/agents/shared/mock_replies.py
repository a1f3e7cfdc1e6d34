"""Answers the calls of a trial's mocked MCP servers, and keeps them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from skill_eval.agents.shared.failure import Failure
from skill_eval.agents.shared.stand_in import StandIn
from skill_eval.core.script import Mock
from skill_eval.core.trial import Trial
from skill_eval.execution.mocks import reply_of
from skill_eval.execution.played_mocks import CALLS_PER_TURN, MockCall, question_for, recorded_reply

_NO_REPLY = ("The server has stopped.", True)


class MockReplies:
    def __init__(self, trial: Trial, stand_in: StandIn, fail: Callable[[Failure], None]) -> None:
        self._trial, self._stand_in, self._fail = trial, stand_in, fail
        self._calls: list[MockCall] = []
        self._has_ended = False
        # One call of a server at a time, so that each reply is made in view of all the earlier ones.
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def mock_calls(self) -> tuple[str, ...] | None:
        """A line for each call of a mock. None if the trial has no mocks."""
        return tuple(call.as_line for call in self._calls) if self._trial.mocks else None

    async def reply(self, mock: Mock, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The tool's result, and whether it is an error."""
        async with self._locks[mock.server]:
            output, failed = await self._played(mock, arguments) if mock.is_played else reply_of(mock, arguments)
            self._calls.append(MockCall(mock, arguments, output, failed))
        return output, failed

    async def _played(self, mock: Mock, arguments: dict[str, Any]) -> tuple[str, bool]:
        if self._has_ended:
            return _NO_REPLY
        limit = CALLS_PER_TURN * self._trial.max_turns
        if sum(call.mock.is_played for call in self._calls) >= limit:
            return self._abort(f"The agent made more than {limit} calls of mocks that a model plays.")
        instructions, lacks_file = reply_of(mock, arguments)
        if lacks_file:
            return instructions, True
        earlier = [call for call in self._calls if call.mock.server == mock.server]
        if recorded := recorded_reply(mock, instructions, arguments, earlier):
            return recorded
        question = question_for(mock, instructions, arguments, earlier)
        answer = await self._stand_in.ask(f"the MCP server '{mock.server}'", question)
        if answer is None:
            self._has_ended = True
            return _NO_REPLY
        if answer["outcome"] == "abort":
            return self._abort(f"The call of {mock.name} meets its mock's `abort_when`: {answer['text'][:300]}")
        return answer["text"], answer["outcome"] == "error"

    def _abort(self, reason: str) -> tuple[str, bool]:
        self._has_ended = True
        self._fail(Failure("aborted", reason))
        return _NO_REPLY
