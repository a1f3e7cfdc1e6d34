"""Talks to a program over the Agent Client Protocol for one trial. Gemini CLI and OpenCode build on this."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, cast

import acp
from acp import schema

from skill_eval.agents.acp.agent import DEFAULT_MODEL
from skill_eval.agents.acp.updates import Call, UpdateReader, described_by_kind
from skill_eval.agents.confined.driver import Driver
from skill_eval.agents.confined.mcp_servers import server_urls
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.core.transcript import Status, ToolCall
from skill_eval.system.processes import kill_tree

_AUTH_REQUIRED = -32000
_NOT_A_COMMAND = "\N{ZERO WIDTH SPACE}"
"""Goes before a prompt that the program would take for one of its commands. It would trim an ordinary space."""
_ENDINGS: dict[str, tuple[Status, str]] = {
    "max_tokens": ("output_limit", "The agent reached a limit on tokens."),
    "max_turn_requests": ("max_turns", "The agent reached its own limit on turns without answering."),
    "refusal": ("refused", "The model refused."),
    "cancelled": ("outage", "The agent cancelled its turn."),
}


class AcpDriver(Driver):
    """By itself it drives any such program, with the user's own settings."""

    def set_up(self) -> tuple[list[str], dict[str, str]]:
        """Writes the program's settings. Returns the words that start it, and its variables."""
        return self.confinement.command(), self.confinement.variables

    def describe(self, call: Call) -> ToolCall:
        return described_by_kind(call, self.workspace.path)

    def lists_skill(self, name: str, request: str) -> bool:
        return f"<name>{name}</name>" in request

    def is_of_subagent(self, request: ModelRequest) -> bool:
        return False

    @property
    def _is_set_up_by_user(self) -> bool:
        return not self.confinement.access.apis

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.updates = UpdateReader(self.recorder, self.describe)
        self._errors: deque[str] = deque(maxlen=5)
        words, variables = self.set_up()
        options = {"stderr": asyncio.subprocess.PIPE, "limit": 1 << 28}
        async with acp.spawn_agent_process(
            cast(acp.Client, self), *words, env=variables, cwd=self.workspace.path, transport_kwargs=options
        ) as (self._connection, process):
            reading = asyncio.create_task(self._read_errors(cast(asyncio.StreamReader, process.stderr)))
            try:
                with self._with_errors():
                    await self._open_session()
                yield
            finally:
                kill_tree(process.pid)
                await asyncio.wait([reading], timeout=1)  # by then, all that it had written has been read
                reading.cancel()

    async def take_turn(self, prompt: str, pictures: Sequence[tuple[str, str]]) -> str:
        instructions = self.workspace.instructions.read_text("utf-8").strip()
        if self._is_set_up_by_user and instructions and not self.recorder.replies:
            prompt = f"{instructions}\n\n---\n\n{prompt}"  # few programs take a system prompt
        if prompt.lstrip().startswith(("/", "$")):
            prompt = _NOT_A_COMMAND + prompt
        content: list[Any] = [
            schema.ImageContentBlock(type="image", mime_type=kind, data=data) for kind, data in pictures
        ]
        content.append(schema.TextContentBlock(type="text", text=prompt))
        self.updates.begin_message()
        known_steps = len(self.recorder.steps)
        with self._with_errors():
            response = await self._connection.prompt(self._session, content)
        if response.stop_reason in _ENDINGS:
            self.recorder.end(*_ENDINGS[response.stop_reason])
        elif self._is_set_up_by_user and len(self.recorder.steps) == known_steps:
            # Some programs end a turn like this when their model could not be reached.
            self.recorder.end(
                "outage", f"{self.confinement.access.name} ended its turn without a word or a call.", retry=True
            )
        return self.updates.message

    async def session_update(self, session_id: str, update: Any, **more: Any) -> None:
        self.updates.take(update.model_dump(mode="json", exclude_none=True))
        self.results_reported = max(self.results_reported, self.updates.finished_calls)

    async def request_permission(
        self, options: list[schema.PermissionOption], session_id: str, tool_call: schema.ToolCallUpdate, **more: Any
    ) -> schema.RequestPermissionResponse:
        """Says yes where a user would. A program that we set up has only the tools that the scenario offers."""
        is_allowed = True
        if self._is_set_up_by_user:
            kind = self.updates.take_call(tool_call.model_dump(mode="json", exclude_none=True)).kind
            allowed = dict.fromkeys(("edit", "delete", "move"), self.confinement.may_write)
            is_allowed = (allowed | {"execute": self.trial.runs_commands, "fetch": False}).get(kind, True)
        wanted = "allow" if is_allowed else "reject"
        choices = sorted(
            (each for each in options if each.kind.startswith(wanted)), key=lambda each: "always" in each.kind
        )
        if not choices:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=choices[0].option_id)
        )

    async def _open_session(self) -> None:
        confinement, model = self.confinement, self.trial.model
        started = await self._connection.initialize(acp.PROTOCOL_VERSION)
        key = [schema.HttpHeader(name="Authorization", value=f"Bearer {confinement.key}")]
        servers: list[Any] = [
            schema.HttpMcpServer(type="http", name=name, url=url, headers=key)
            for name, url in server_urls(self.trial, confinement.url).items()
        ]
        mcp = started.agent_capabilities and started.agent_capabilities.mcp_capabilities
        if servers and not (mcp and mcp.http):
            self.recorder.end(
                "fatal", f"{confinement.access.name} takes no MCP server over HTTP, as skill-eval serves them."
            )
        session = await self._connection.new_session(str(self.workspace.path), mcp_servers=servers)
        self._session = session.session_id
        if self._is_set_up_by_user and model != DEFAULT_MODEL:
            option = next((each.id for each in session.config_options or () if each.category == "model"), "model")
            try:
                await self._connection.set_config_option(option, self._session, model)
            except acp.RequestError as error:
                self.recorder.end("fatal", f"{confinement.access.name} did not take '{model}': {error}. Drop --model.")

    @contextmanager
    def _with_errors(self) -> Iterator[None]:
        """Adds the program's last words to an error, which may say no more than that the connection closed."""
        try:
            yield
        except (acp.RequestError, ConnectionError) as error:
            if getattr(error, "code", None) in (_AUTH_REQUIRED, 401):
                name = self.confinement.access.name
                self.recorder.end(
                    "fatal", f"{name} has no credentials that work. Log in with it first. It said: {error}"
                )
            raise RuntimeError(" ".join([str(error), *self._errors])) from error

    async def _read_errors(self, stream: asyncio.StreamReader) -> None:
        with suppress(ValueError):
            async for line in stream:
                self._errors.append(line.decode(errors="replace").strip())
