"""A trial's MCP servers, as the relay serves them to the agent over HTTP. Behind each are mocks, or a real server."""

import json
from typing import TYPE_CHECKING, Any

from aiohttp import web

from skill_eval.agents.confined.recorder import Recorder
from skill_eval.agents.shared.mock_replies import MockReplies
from skill_eval.core.script import Mock
from skill_eval.core.trial import Trial
from skill_eval.execution.mocks import ANY_INPUT, SLOW_PATTERN, violation

if TYPE_CHECKING:  # the client's library takes long to import
    from skill_eval.agents.confined.real_server import RealServer

PATH = "/mcp/"
"""A server's name follows."""


def server_urls(trial: Trial, relay_url: str) -> dict[str, str]:
    """The address of each of the trial's servers, by its name."""
    return {name: f"{relay_url}{PATH}{name}" for name in trial.server_names}


class McpServers:
    def __init__(self, trial: Trial, recorder: Recorder, replies: MockReplies) -> None:
        self._mocks, self._recorder, self._replies = trial.mocks, recorder, replies
        self.real: dict[str, RealServer] = {}

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.method != "POST":
            return web.Response(status=405)
        message = json.loads(await request.content.read())
        if "id" not in message:
            return web.Response(status=202)
        result = await self._result(request.path.removeprefix(PATH), message["method"], message.get("params") or {})
        answer = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], **answer})

    async def _result(self, server: str, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
        mocks, real = {mock.tool: mock for mock in self._mocks if mock.server == server}, self.real.get(server)
        name, arguments = params.get("name", ""), params.get("arguments") or {}
        match method:
            case "initialize":
                about = {"serverInfo": {"name": server, "version": "1"}, "capabilities": {"tools": {}}}
                said = {"instructions": real.instructions} if real and real.instructions else {}
                return {"protocolVersion": params["protocolVersion"], **about, **said}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": real.tools if real else list(map(_as_tool, mocks.values()))}
            case "tools/call" if real:
                return await real.call(name, arguments)
            case "tools/call" if name in mocks:
                output, failed = await self._call_mock(mocks[name], arguments)
                return {"content": [{"type": "text", "text": output}], "isError": failed}
        return None

    async def _call_mock(self, mock: Mock, arguments: dict[str, Any]) -> tuple[str, bool]:
        try:
            if problem := violation(mock, arguments):
                self._recorder.end("aborted", f"The call of {mock.name} breaks its mock's `expect`: {problem}.")
        except TimeoutError:
            self._recorder.end("unanswered", SLOW_PATTERN)
        return (
            ("The server has stopped.", True) if self._recorder.ending else await self._replies.reply(mock, arguments)
        )


def _as_tool(mock: Mock) -> dict[str, Any]:
    return {"name": mock.tool, "description": mock.description, "inputSchema": ANY_INPUT | (mock.input_schema or {})}
