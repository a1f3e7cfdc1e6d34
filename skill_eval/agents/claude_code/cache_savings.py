"""What a trial saved because earlier trials had filled the prompt cache. That depends on their order, not on the arm."""

from collections.abc import Mapping
from typing import Any

from claude_agent_sdk import AssistantMessage, Message

from skill_eval.agents.claude_code.pricing import usage_of


class CacheSavings:
    def __init__(self, model: str) -> None:
        self.usd = 0.0
        self._model = model
        self._agents: set[str | None] = set()

    def take(self, message: Message | None) -> None:
        """Looks at the first reply to the agent and to each subagent. Later ones read what the trial itself wrote."""
        if not isinstance(message, AssistantMessage) or message.error or not message.usage:
            return
        if (agent := message.parent_tool_use_id) not in self._agents:
            self._agents.add(agent)
            model = message.model if agent else self._model
            self.usd += usage_of(model, _uncached(message.usage)).cost_usd - usage_of(model, message.usage).cost_usd


def _uncached(tokens: Mapping[str, Any]) -> dict[str, Any]:
    """A request's usage if it had had to write to the cache what it read from there."""
    written = (tokens.get("cache_creation_input_tokens") or 0) + (tokens.get("cache_read_input_tokens") or 0)
    is_for_an_hour = (tokens.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
    return {
        **tokens,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_1h_input_tokens": written if is_for_an_hour else 0},
    }
