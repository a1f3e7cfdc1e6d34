"""Notes how a trial stands at the end of each turn, so that a row can be graded on one turn alone."""

import asyncio
from collections.abc import Sequence

from claude_agent_sdk import Message

from skill_eval.agents.claude_code.cache_savings import CacheSavings
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.core.transcript import NextTurn, Played, Transcript, TrialUpdate, TurnEnd, Usage
from skill_eval.execution.updates import MAX_FILE_BYTES
from skill_eval.execution.workspace import Workspace


class TurnLog:
    def __init__(self, recorder: Recorder, is_priced: bool) -> None:
        self._recorder, self._is_priced = recorder, is_priced
        self._savings = CacheSavings(recorder.trial.model)
        self.starts: list[int] = []
        self.ends: list[TurnEnd] = []
        self.checkpoints: list[dict[str, bytes | None]] = []
        self.git_changes: list[dict[str, bytes | None] | None] = []
        self.modes: list[dict[str, int]] = []

    def take(self, message: Message | None) -> None:
        self._savings.take(message)

    def own_usage(self, recorded: Transcript) -> Usage:
        """The usage in the recorder's transcript, without the luck of a cache that other trials had filled."""
        return recorded.usage.replace(cost_usd=recorded.usage.cost_usd + self._savings.usd if self._is_priced else 0)

    async def begin_next(self, workspace: Workspace, mock_calls: int, played: Sequence[Played]) -> TrialUpdate:
        """Closes the turn that is over. Returns the update that tells the runner, in case this worker dies."""
        changes, oversized = await asyncio.to_thread(workspace.changes)
        recorded = self._recorder.transcript()
        end = TurnEnd(
            last_message=recorded.last_message,
            trace_lines=len(recorded.trace),
            mock_calls=mock_calls,
            executable=workspace.executable(changes),
            oversized=oversized,
            own_usage=self.own_usage(recorded),
        )
        self.starts.append(len(recorded.steps))
        self.ends.append(end)
        self.checkpoints.append(changes)
        self.modes.append(await asyncio.to_thread(workspace.modes))
        self.git_changes.append(await asyncio.to_thread(workspace.git_changes))
        if sum(len(content or b"") for content in changes.values()) > MAX_FILE_BYTES:
            changes, oversized = await asyncio.to_thread(workspace.changes, MAX_FILE_BYTES)
        news = NextTurn(reply=recorded.replies[-1], end=end.replace(oversized=oversized), played=tuple(played))
        update = TrialUpdate(start=len(recorded.steps), steps=(), next_turn=news)
        return workspace.without_host_paths(update).replace(changes=changes)
