"""Carries an agent's requests to its model. It adds the key, which the agent never has, and deals with the API's errors.

The agent gets only whole replies. So its own retries never run, and it cannot fall back on another model.
"""

import asyncio
import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import aiohttp
from aiohttp import web

from skill_eval.agents.confined.access import Api
from skill_eval.agents.confined.api_errors import ApiError, failure_of
from skill_eval.agents.confined.confinement import Confinement
from skill_eval.agents.confined.mcp_servers import PATH, McpServers
from skill_eval.agents.confined.model_reply import Event, ModelReply, reader_for
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.agents.confined.pacing import Pacer
from skill_eval.agents.confined.recorder import Recorder
from skill_eval.agents.shared.network import proxy_for

REQUESTS = 3
FIRST_BACKOFF_S = 0.5
_HOP_HEADERS = ("host", "connection", "content-length", "transfer-encoding", "accept-encoding", "content-encoding")
_CUT = ApiError(None, "The API's stream ended before its reply did.")


class Relay:
    def __init__(
        self,
        confinement: Confinement,
        recorder: Recorder,
        pacer: Pacer,
        client: aiohttp.ClientSession,
        servers: McpServers,
    ) -> None:
        self._confinement, self._recorder, self._pacer = confinement, recorder, pacer
        self._client, self._servers = client, servers
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._listening: asyncio.Server | None = None

    async def serve(self, listening: socket.socket) -> None:
        self._listening = await asyncio.get_running_loop().create_server(self._server, sock=listening)

    async def close(self) -> None:
        if self._listening:
            self._listening.close()
        await self._server.shutdown(0.01)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        confinement = self._confinement
        if not any(confinement.key in value for value in request.headers.values()):
            return web.Response(status=401)
        if request.path.startswith(PATH):
            return await self._servers.handle(request)
        api, read = confinement.access.api_for(confinement.trial.model), reader_for(request.path)
        if not (api and read and request.method == "POST"):
            return web.Response(status=404)
        body = confinement.with_real_skill_paths(await request.content.read())
        # Gemini CLI also makes small requests of its own, such as to mend an edit. Only those are not streamed.
        is_turn = not request.path.endswith(":generateContent")
        asked = ModelRequest(request.headers, json.loads(body))
        if is_turn:
            await self._pacer.before_request(asked)
        response = web.StreamResponse()
        for attempt in range(1, REQUESTS + 1):
            if self._recorder.ending:
                break
            reply = ModelReply()
            content = await self._fetch(request, body, api, response, reply, read)
            if reply.error is None:
                if is_turn:
                    self._pacer.after_reply(asked, reply)
                if self._recorder.ending is None:
                    await response.write_eof(content)
                    return response
            elif is_turn or reply.error.status != 404:
                await self._after_error(reply.error, api, attempt)
            else:
                return web.Response(status=404)  # the program does without the model that it has for small jobs
        await asyncio.Future()  # the trial has ended, and the program waits here to be killed
        return response

    async def _fetch(
        self,
        request: web.BaseRequest,
        body: bytes,
        api: Api,
        response: web.StreamResponse,
        reply: ModelReply,
        read: Callable[[ModelReply, Event], None],
    ) -> bytes:
        """Makes one request, and fills in `reply`. The headers of `response` are sent as soon as the API's have come."""
        url, content = api.url + request.path_qs, bytearray()
        headers = {name: value.replace(self._confinement.key, api.key) for name, value in _passed_on(request).items()}
        proxy = proxy_for(url, self._confinement.access.network)
        try:
            async with self._client.post(
                url, data=body, headers=headers | api.headers, proxy=proxy, allow_redirects=False
            ) as answer:
                if answer.status != 200:
                    error = _parsed(await answer.read())
                    reply.error = ApiError.of(answer.status, error, answer.headers.get("retry-after", ""))
                    return b""
                if not response.prepared:
                    response.headers.update(_passed_on(answer))
                    await response.prepare(request)
                done = 0
                async for chunk in answer.content.iter_any():
                    self._recorder.last_heard_at = time.monotonic()
                    content += chunk
                    lines, done = content[done : content.rfind(b"\n") + 1], content.rfind(b"\n") + 1
                    _read_events(bytes(lines), reply, read)
                _read_events(bytes(content[done:]), reply, read)
                if "json" in answer.content_type and isinstance(whole := _parsed(bytes(content)), dict):
                    read(reply, whole)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if reply.ending is None:
                reply.error = reply.error or ApiError(None, f"The connection to the API failed: {error}")
        finally:
            reply.error = reply.error or (None if reply.ending else _CUT)
            self._recorder.count(reply)
        return bytes(content)

    async def _after_error(self, error: ApiError, api: Api, attempt: int) -> None:
        """Waits for the next attempt, or ends the trial."""
        recorder, trial = self._recorder, self._confinement.trial
        flag = "--judge-model" if trial.answer_schema else "--model"
        failure = failure_of(error, trial.model, flag, api.fix, is_first=not recorder.usage.turns)
        is_first_401 = error.status == 401 and attempt == 1
        if attempt == REQUESTS or not (failure.retry or is_first_401):
            recorder.fail(failure)
            return
        recorder.send_event("throttled", 0)
        with recorder.clock_stopped():
            await asyncio.sleep(failure.wait_s or FIRST_BACKOFF_S * attempt)


def _passed_on(message: web.BaseRequest | aiohttp.ClientResponse) -> dict[str, str]:
    return {name: value for name, value in message.headers.items() if name.lower() not in _HOP_HEADERS}


def _read_events(lines: bytes, reply: ModelReply, read: Callable[[ModelReply, Event], None]) -> None:
    for line in lines.splitlines():
        if line.startswith(b"data:") and isinstance(event := _parsed(line.removeprefix(b"data:")), dict):
            with suppress(AttributeError, KeyError, TypeError):  # an event of a form that is not known
                read(reply, event)


def _parsed(content: bytes) -> Any:
    """The JSON value, or else the text."""
    try:
        return json.loads(content)
    except ValueError:
        return content.decode(errors="replace")
