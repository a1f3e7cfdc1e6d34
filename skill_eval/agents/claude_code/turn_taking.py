"""Sends a trial's prompts to Claude Code one after another, and records what comes back."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from claude_agent_sdk import AssistantMessage, ClaudeSDKClient, ResultMessage, ToolUseBlock

from skill_eval.agents.claude_code.image_blocks import with_images
from skill_eval.agents.claude_code.mcp_servers import McpServers
from skill_eval.agents.claude_code.real_servers import RealServers
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.turn_log import TurnLog
from skill_eval.agents.shared.conversation import converse
from skill_eval.agents.shared.played_user import PlayedUser
from skill_eval.core.transcript import TrialUpdate
from skill_eval.execution.workspace import Workspace


@dataclass
class TurnTaking:
    client: ClaudeSDKClient
    workspace: Workspace
    recorder: Recorder
    turns: TurnLog
    user: PlayedUser | None
    mocked_servers: McpServers
    real_servers: RealServers
    may_go_on: Callable[[], Awaitable[bool]]
    """Is asked before each turn but the first."""
    report_turn: Callable[[TrialUpdate], None]
    halt: Callable[[], None]

    async def converse(self) -> list[str]:
        """Returns notes for the reader."""
        trial = self.workspace.trial
        return await converse(trial, self.user, self._take_turn, self.may_go_on, lambda: bool(self.recorder.ending))

    async def _take_turn(self, prompt: str, is_first: bool) -> None:
        recorder, user = self.recorder, self.user
        channel: Any = self.client._query  # the public iterator drops the raw lines, which are the trace
        if not is_first:
            mock_calls = self.mocked_servers.mock_calls
            self.report_turn(await self.turns.begin_next(self.workspace, mock_calls, user.played if user else ()))
            if recorder.ending:
                return
        pictures = self.workspace.trial.pictures if is_first else ()
        await self.client.query(_with_pictures(prompt, pictures) if pictures else prompt)
        message = None
        async for data in channel.receive_messages():
            known_steps = len(recorder.steps)
            if isinstance(message := recorder.take(self.real_servers.watched(data)), ResultMessage):
                break
            self.turns.take(message)
            if user and isinstance(message, AssistantMessage) and message.parent_tool_use_id is None:
                call_ids = (block.id for block in message.content if isinstance(block, ToolUseBlock))
                user.hear(recorder.steps[known_steps:], call_ids)
            if recorder.ending:
                self.halt()
        if not isinstance(message, ResultMessage):
            recorder.end("outage", "Claude Code ended without a result.", retry=True)
        if user and not recorder.ending:
            user.end_turn(recorder.replies[-1])


async def _with_pictures(prompt: str, pictures: Sequence[tuple[str, str]]) -> AsyncIterator[dict[str, Any]]:
    content = with_images(prompt, pictures)
    yield {"type": "user", "message": {"role": "user", "content": content}, "parent_tool_use_id": None}
