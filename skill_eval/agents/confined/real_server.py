"""A real MCP server of a trial. The worker is its client, so the agent gets none of its files, variables or tokens."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from skill_eval.agents.confined.recorder import Recorder
from skill_eval.core.servers import Server
from skill_eval.execution.server_failures import START_LIMIT_S, sentence, why_server_failed
from skill_eval.execution.server_variables import ServerSecrets
from skill_eval.execution.servers import CannotStart, ServerFolder
from skill_eval.execution.workspace import Workspace


class RealServer:
    def __init__(self, server: Server, workspace: Workspace, recorder: Recorder) -> None:
        self._server, self._recorder = server, recorder
        self._folder, self._secrets = ServerFolder(server, workspace), ServerSecrets(workspace.trial)
        self.tools: list[dict[str, Any]] = []
        self.instructions = ""

    @asynccontextmanager
    async def running(self, blobs: Path) -> AsyncIterator[None]:
        """If the server does not start or dies, the run is stopped, since its other trials would meet the same."""
        is_ready = asyncio.Event()
        # The library's errors cancel the task that connected, so that has to be one of its own.
        connected = asyncio.create_task(self._stay_connected(blobs, is_ready))
        try:
            await is_ready.wait()
            yield
            if self._folder.ending:
                self._stop("died during a trial", "")
        finally:
            connected.cancel()
            await asyncio.wait([connected])

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        name = f"{self._server.rule}__{tool}"
        if not self._is_covered(name, self._server.grants) or self._is_covered(name, self._server.banned):
            return _error(f"Permission to use {name} has been denied.")
        try:
            result = await self._session.call_tool(tool, arguments)
        except (mcp.MCPError, RuntimeError) as error:
            if self._folder.ending or getattr(error, "code", None) == mcp.types.CONNECTION_CLOSED:
                self._stop("died during a trial", str(error))
            return _error(self._secrets.hidden_in(str(error)))
        return dict(self._secrets.hidden_in(_as_json(result)))

    async def _stay_connected(self, blobs: Path, is_ready: asyncio.Event) -> None:
        try:
            definition = self._folder.prepare(blobs, self._folder.workspace.trial.server_variables)
            async with _transport(definition) as streams, mcp.ClientSession(*streams) as self._session:
                async with asyncio.timeout(START_LIMIT_S):
                    self.instructions = (await self._session.initialize()).instructions or ""
                    await self._list_tools()
                is_ready.set()
                await asyncio.Future()
        except Exception as error:  # the library raises many types, some of them in groups
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            what = "could not be reached during a trial" if is_ready.is_set() else "did not start"
            self._stop(what, str(error) if isinstance(error, CannotStart) else f"{type(error).__name__}: {error}")
        finally:
            is_ready.set()

    async def _list_tools(self, cursor: str | None = None) -> None:
        page = await self._session.list_tools(params=mcp.types.PaginatedRequestParams(cursor=cursor))
        for tool in page.tools:
            if not self._is_covered(f"{self._server.rule}__{tool.name}", self._server.banned):
                self.tools.append(_as_json(tool))
        if page.next_cursor:
            await self._list_tools(page.next_cursor)

    def _is_covered(self, tool: str, rules: tuple[str, ...]) -> bool:
        return any(rule == self._server.rule or fnmatchcase(tool, rule) for rule in rules)

    def _stop(self, what: str, why: str) -> None:
        why = self._folder.ending or sentence(why)
        self._recorder.end("fatal", why_server_failed(self._folder, self._secrets, what, why))


def _transport(definition: dict[str, Any]) -> AbstractAsyncContextManager[Any]:
    if "command" in definition:
        return mcp.stdio_client(mcp.StdioServerParameters(command=definition["command"], args=definition["args"]))
    if definition["type"] == "sse":
        return sse_client(definition["url"], definition["headers"])
    return _over_http(definition["url"], definition["headers"])


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None) as client,
        streamable_http_client(url, http_client=client) as streams,
    ):
        yield streams


def _as_json(record: Any) -> dict[str, Any]:
    return dict(record.model_dump(mode="json", by_alias=True, exclude_none=True))


def _error(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": True}
