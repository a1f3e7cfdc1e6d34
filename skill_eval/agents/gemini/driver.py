"""Sets Gemini CLI up for one trial. Each restriction here has a test in tests/conformance/.

Over the protocol it reports no call's input, few outputs, and nothing of a call that it refuses. So its steps are read
from the requests and replies that pass the relay.
"""

import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from typing import Any

from skill_eval.agents.acp.driver import AcpDriver
from skill_eval.agents.confined.model_reply import ModelReply
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.agents.gemini.tools import call_of, file_withheld, own_tools, with_result
from skill_eval.core.transcript import ToolCall

_INSTRUCTIONS = "SESSION_CONTEXT.md"
"""It takes the place of GEMINI.md, so that no file of that name is loaded from anywhere else."""
_ALLOW_ALL = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 900\n'
"""`tools.core` decides which tools there are. By itself it would also deny every server's tools, and every subagent."""


class GeminiDriver(AcpDriver):
    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """No switch keeps it from obeying a .gemini that a scenario planted. So that is set aside while it starts."""
        planted, aside = self.workspace.path / ".gemini", self.workspace.own / "planted"
        async with AsyncExitStack() as stack:
            with ExitStack() as starting:
                if planted.is_dir():
                    starting.callback(planted.rename(aside).rename, planted)
                await stack.enter_async_context(super().running())
            yield

    def set_up(self) -> tuple[list[str], dict[str, str]]:
        confinement, folder = self.confinement, self.confinement.home / ".gemini"
        self._open_calls: dict[bool, list[tuple[object, ToolCall]]] = {}
        (folder / "policies").mkdir(parents=True)
        (folder / "policies/all.toml").write_text(_ALLOW_ALL, "utf-8")
        (folder / "settings.json").write_text(json.dumps(self._settings()), "utf-8")
        (folder / _INSTRUCTIONS).write_bytes(self.workspace.instructions.read_bytes())
        variables = {
            "GEMINI_API_KEY": confinement.key,
            "GOOGLE_GEMINI_BASE_URL": confinement.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        if self.trial.system != "default":
            variables["GEMINI_SYSTEM_MD"] = str((folder / _INSTRUCTIONS).rename(folder / "system.md"))
        words = [*confinement.command(needs_programs=["node", "rg"]), f"--model={self.trial.model}"]
        return words, confinement.variables | variables

    async def session_update(self, session_id: str, update: Any, **more: Any) -> None:
        """The relay has shown all of it already."""

    def is_of_subagent(self, request: ModelRequest) -> bool:
        tools = (each for group in request.body.get("tools", ()) for each in group.get("functionDeclarations", ()))
        return any(tool["name"] == "complete_task" for tool in tools)

    def take_reply(self, request: ModelRequest, reply: ModelReply) -> None:
        self.updates.begin_message()
        open_calls = self._open_calls[self.is_of_subagent(request)] = []
        for part in reply.parts:
            if "functionCall" in part:
                call = call_of(part["functionCall"], self.workspace.path, self.trial.server_names)
                open_calls.append((key := object(), call))
                self.recorder.put(key, call)
                self.updates.begin_message()
            else:
                self.updates.say(part.get("text", ""))

    async def take_request(self, request: ModelRequest) -> None:
        parts = [part for content in request.body["contents"] for part in content.get("parts", ())]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        open_calls = self._open_calls.pop(self.is_of_subagent(request), [])
        for (key, call), result in zip(reversed(open_calls), reversed(results), strict=False):
            self.recorder.put(key, done := with_result(call, result.get("response") or {}))
            if name := file_withheld(done, self.workspace.path):
                self.recorder.notes[
                    f"Gemini CLI refused to read {name}, as it does with .env files and files that git ignores."
                ] = None

    def _settings(self) -> dict[str, Any]:
        workspace = self.workspace
        beside = [workspace.folder, workspace.commands_tmp] if self.trial.runs_commands else workspace.read_only
        return {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "plan": {"enabled": False}, "topicUpdateNarration": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "advanced": {"ignoreLocalEnv": True},
            "hooksConfig": {"enabled": False},
            "experimental": {"enableAgents": "Agent" in self.trial.tools},
            "context": {
                "fileName": _INSTRUCTIONS,
                # The other format replaces each @word that is no file with an error.
                "importFormat": "flat",
                "includeDirectories": list(map(str, beside)),
            },
            "tools": {"core": own_tools(self.trial), "shell": {"enableInteractiveShell": False}},
        }
