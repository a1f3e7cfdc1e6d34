"""Holds each further request of a trial back until the scheduler has said that the cost cap allows it."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from claude_agent_sdk import HookContext, HookInput, HookJSONOutput, HookMatcher

FIRST_ALONE_S = 20
_BEFORE_A_REQUEST = ("PostToolBatch", "SubagentStart", "PreCompact")
_LONGER_THAN_ANY_TRIAL_S = 86_400


class Pacer:
    """Hooks that ask for permission before each further request.

    Subagents can have many requests in flight at once, so each counts the others' as if they were already paid.
    The first subagent goes alone, to learn what a request costs.
    """

    def __init__(self, ask: Callable[[float], Awaitable[None]]) -> None:
        self._ask = ask
        """Reports the dollars that are committed, and returns only if the trial may go on."""
        self.channel: Any = None
        self.spent_usd = 0.0
        """The trial's cost so far, by Claude Code's count, which covers subagents."""
        self._subagents: set[str] = set()
        self._subagent_requests = 0
        self._subagent_usd = 0.0
        self._priced, self._one_at_a_time = asyncio.Event(), asyncio.Lock()

    def hooks(self) -> dict[Any, list[HookMatcher]]:
        matcher = HookMatcher(hooks=[self._hook], timeout=_LONGER_THAN_ANY_TRIAL_S)
        return {event: [matcher] for event in (*_BEFORE_A_REQUEST, "SubagentStop")}

    async def _hook(self, data: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
        call: Any = data
        event, agent = call["hook_event_name"], call.get("agent_id")
        if event == "SubagentStart" and self._subagents:
            await self._wait_for_price()
        elif event == "SubagentStart":
            self._subagents.add(agent)
        async with self._one_at_a_time:
            added = await self.count()
            if agent and event != "SubagentStart":
                self._subagent_requests += 1
                self._subagent_usd += added
                self._priced.set()
            if event == "SubagentStop":
                self._subagents.discard(agent)
                return {}
            self._subagents = self._subagents | {agent} if agent else set()
            price = self._subagent_usd / max(1, self._subagent_requests)
            await self._ask(self.spent_usd + price * len(self._subagents - {agent}))
        return {}

    async def _wait_for_price(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._priced.wait(), FIRST_ALONE_S)

    async def count(self) -> float:
        """Returns what was spent since the last count."""
        before, self.spent_usd = self.spent_usd, await self.cost_so_far()
        return self.spent_usd - before

    async def cost_so_far(self) -> float:
        # get_usage gives a number, but for a subscription it also asks the API about the plan's limits.
        report = await self.channel._send_control_request({"subtype": "get_session_cost"})
        amount = re.search(r"\$(\d+\.\d+)", report["text"])
        return float(amount[1]) if amount else self.spent_usd
