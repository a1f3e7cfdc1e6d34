"""The MCP servers of a trial."""

from itertools import groupby
from typing import Any

from claude_agent_sdk import McpServerConfig, SdkMcpTool, create_sdk_mcp_server

from skill_eval.agents.claude_code.stand_in import StandIn
from skill_eval.core.record import compact
from skill_eval.core.script import Mock
from skill_eval.core.trial import Trial
from skill_eval.execution.mocks import reply_of
from skill_eval.execution.workspace import Workspace

_ANY_INPUT = {"type": "object", "properties": {}, "additionalProperties": True}


class McpServers:
    def __init__(self, trial: Trial, stand_in: StandIn) -> None:
        self._trial, self._stand_in = trial, stand_in
        self.mock_calls: tuple[str, ...] | None = () if trial.mocks else None

    def configs(self, workspace: Workspace) -> dict[str, McpServerConfig]:
        by_server = groupby(sorted(self._trial.mocks, key=lambda mock: mock.name), lambda mock: mock.server)
        return {name: create_sdk_mcp_server(name, tools=list(map(self._tool, mocks))) for name, mocks in by_server}

    def _tool(self, mock: Mock) -> SdkMcpTool[Any]:
        async def serve(arguments: dict[str, Any]) -> dict[str, Any]:
            output, failed = reply_of(mock, arguments)
            entry = {"tool": mock.name, "input": arguments, "output": output}
            line = compact(entry | ({"isError": True, "verdict": "tool_error"} if failed else {"verdict": "ok"}))
            self.mock_calls = (*(self.mock_calls or ()), line)
            return {"content": [{"type": "text", "text": output}], "is_error": failed}

        return SdkMcpTool(mock.tool, mock.description, _ANY_INPUT | (mock.input_schema or {}), serve)


def permission_rules(trial: Trial) -> list[str]:
    """The rules that let the agent call its servers' tools."""
    return [mock.name for mock in trial.mocks]
