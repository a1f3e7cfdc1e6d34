"""The mocked MCP servers of a trial, which are served from this process."""

from itertools import groupby
from typing import Any

from claude_agent_sdk import McpServerConfig, SdkMcpTool, create_sdk_mcp_server

from skill_eval.agents.shared.mock_replies import MockReplies
from skill_eval.core.script import Mock
from skill_eval.core.trial import Trial
from skill_eval.execution.mocks import ANY_INPUT
from skill_eval.execution.workspace import Workspace


class McpServers(MockReplies):
    def configs(self, workspace: Workspace) -> dict[str, McpServerConfig]:
        by_server = groupby(sorted(self._trial.mocks, key=lambda mock: mock.name), lambda mock: mock.server)
        return {name: create_sdk_mcp_server(name, tools=list(map(self._tool, mocks))) for name, mocks in by_server}

    def _tool(self, mock: Mock) -> SdkMcpTool[Any]:
        async def serve(arguments: dict[str, Any]) -> dict[str, Any]:
            output, failed = await self.reply(mock, arguments)
            return {"content": [{"type": "text", "text": output}], "is_error": failed}

        return SdkMcpTool(mock.tool, mock.description, ANY_INPUT | (mock.input_schema or {}), serve)


def permission_rules(trial: Trial) -> list[str]:
    """The rules that let the agent call its servers' tools."""
    return [*(mock.name for mock in trial.mocks), *(rule for server in trial.servers for rule in server.grants)]
