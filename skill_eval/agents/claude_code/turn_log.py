"""Notes how a trial stands at the end of each turn: its files, and what the agent itself has used."""

from collections.abc import Sequence

from claude_agent_sdk import Message

from skill_eval.agents.claude_code.cache_savings import CacheSavings
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.core.transcript import Played, Transcript, TrialUpdate
from skill_eval.execution.file_log import FileLog
from skill_eval.execution.workspace import Workspace


class TurnLog:
    def __init__(self, recorder: Recorder, is_priced: bool) -> None:
        self._recorder, self._is_priced = recorder, is_priced
        self._savings = CacheSavings(recorder.trial.model)
        self.files = FileLog()

    def take(self, message: Message | None) -> None:
        self._savings.take(message)

    def recorded(self, mock_calls: tuple[str, ...] | None) -> Transcript:
        """The recorder's transcript. Its own usage is without the luck of a cache that other trials had filled."""
        recorded = self._recorder.transcript()
        cost_usd = recorded.usage.cost_usd + self._savings.usd if self._is_priced else 0
        return recorded.replace(mock_calls=mock_calls, own_usage=recorded.usage.replace(cost_usd=cost_usd))

    async def begin_next(
        self, workspace: Workspace, mock_calls: tuple[str, ...] | None, played: Sequence[Played]
    ) -> TrialUpdate:
        return await self.files.begin_next(workspace, self.recorded(mock_calls), played)
