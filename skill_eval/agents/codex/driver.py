"""Talks to Codex for one trial. Each restriction here has a test in tests/conformance/."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from openai_codex.client import CodexClient, CodexConfig

from skill_eval.agents.codex.items import ItemReader, calls_without_an_item, typed_into_command
from skill_eval.agents.confined.driver import Driver
from skill_eval.agents.confined.mcp_servers import server_urls
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.core.transcript import Said, ToolCall
from skill_eval.system.processes import kill_tree

_KEY_VARIABLE = "SKILL_EVAL_RELAY_KEY"
_FEATURES_OFF = (
    *("apps", "plugins", "remote_plugin", "tool_suggest", "hooks", "goals", "memories", "image_generation"),
    *("sleep_tool", "shell_snapshot", "enable_request_compression"),
    *("api_key_model_discovery", "skill_mcp_dependency_install", "unbounded_connection_retries", "fast_mode"),
)
_READ_ONLY_SHELL = "Shell commands can read the workspace here, but cannot change it."
_PATCH_ONLY = " To change a file, use apply_patch."


class _Client(CodexClient):
    """The SDK's client, which also passes on each message as it came. Its public streams would each hold a thread."""

    def __init__(self, config: CodexConfig, on_message: Callable[[Any], object], says_yes: bool) -> None:
        super().__init__(config, lambda method, params: _answer(method, says_yes))
        self._on_message = on_message

    def _read_message(self) -> dict[str, Any]:
        try:
            message = super()._read_message()
        except Exception as error:
            self._on_message(error)
            raise
        self._on_message(message)
        return message

    def kill(self) -> None:
        """Ends Codex, and waits until all that it had written has been read."""
        if self._proc:
            kill_tree(self._proc.pid)
        if self._reader_thread:
            self._reader_thread.join(1)
        self.close()


class CodexDriver(Driver):
    listing_rules = f"{Driver.listing_rules} Its agents/openai.yaml must not turn off `allow_implicit_invocation`."

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        confinement, loop = self.confinement, asyncio.get_running_loop()
        package, folder = Path(confinement.access.command[0]).parents[1], confinement.home / ".codex"
        (folder / "skills").mkdir(parents=True)
        (folder / "config.toml").write_text(self._config(), "utf-8")
        confinement.shown_to_commands.append(folder / "skills")
        confinement.programs_for_commands.append(package / "codex-path")  # its model expects ripgrep
        self._items = ItemReader(self.trial, confinement.skills)
        self._turn: asyncio.Future[Any] = loop.create_future()
        self._thread = self._reply = ""
        variables = confinement.variables | {"CODEX_HOME": str(folder), _KEY_VARIABLE: confinement.key}
        if self.trial.sandbox:
            variables["PATH"] = str(
                Path(confinement.shell).parent
            )  # it would start programs just to describe the machine
        config = CodexConfig(
            launch_args_override=tuple(confinement.command([package], any_shell=True)),
            cwd=str(self.workspace.path),
            env=variables,
        )
        # Without our sandbox, a yes would let a command out of Codex's own.
        says_yes = self.trial.sandbox or self.trial.runs_commands
        self._client = _Client(config, lambda message: loop.call_soon_threadsafe(self._take, message), says_yes)
        self._client.start()  # not in a thread: the sandbox dies with the thread that started it
        try:
            await asyncio.to_thread(self._client.initialize)
            self._thread = (await asyncio.to_thread(self._client.thread_start, self._thread_options())).thread.id
            yield
        finally:
            await asyncio.shield(asyncio.to_thread(self._client.kill))

    async def take_turn(self, prompt: str, pictures: Sequence[tuple[str, str]]) -> str:
        self._turn, self._reply = asyncio.get_running_loop().create_future(), ""
        content: list[Any] = [{"type": "image", "url": f"data:{kind};base64,{data}"} for kind, data in pictures]
        content.append({"type": "text", "text": prompt})
        await asyncio.to_thread(self._client.turn_start, self._thread, content, self._turn_options())
        turn = await self._turn
        if isinstance(turn, Exception):
            raise turn
        if turn["status"] != "completed":
            raise RuntimeError((turn.get("error") or {}).get("message") or f"Its turn was {turn['status']}.")
        return self._reply

    def lists_skill(self, name: str, request: str) -> bool:
        return bool(re.search(rf"\\n- (?:[\w.-]+:)?{re.escape(name)}: ", request))

    def is_of_subagent(self, request: ModelRequest) -> bool:
        return "x-openai-subagent" in request.headers

    def _take(self, message: Any) -> None:
        if isinstance(message, Exception):
            self._end_turn(message)
            return
        method, params = message.get("method"), message.get("params") or {}
        is_main = params.get("threadId") == self._thread
        if method == "turn/completed" and is_main:
            self._end_turn(params["turn"])
        elif method == "rawResponseItem/completed":
            self._put(object(), calls_without_an_item(params["item"]))
            if is_main and params["item"]["type"].endswith("_call_output"):
                self.results_reported += 1
        elif method == "item/commandExecution/terminalInteraction" and params["stdin"].strip():
            self._put(object(), [typed_into_command(params["stdin"])])
        elif method == "item/commandExecution/outputDelta":
            self._put(params["itemId"], self._items.steps_with_more_output(params["itemId"], params["delta"]))
        elif method in ("item/started", "item/completed"):
            steps = self._items.steps_of(params["item"], is_done=method == "item/completed")
            self._put(params["item"]["id"], steps)
            if is_main and steps and isinstance(steps[0], Said):
                self._reply = steps[0].text
            elif is_main and steps and method == "item/started":
                self._reply = ""

    def _put(self, item: object, steps: Sequence[Said | ToolCall]) -> None:
        for number, step in enumerate(steps):
            self.recorder.put((item, number), step)

    def _end_turn(self, result: object) -> None:
        if not self._turn.done():
            self._turn.set_result(result)

    def _thread_options(self) -> dict[str, Any]:
        trial, instructions = self.trial, self.workspace.instructions.read_text("utf-8").strip()
        options: dict[str, Any] = {"cwd": str(self.workspace.path), "model": trial.model}
        # If it could not ask, it would refuse a command such as `rm -rf` by itself, and not report the attempt.
        options["approvalPolicy"] = "on-request"
        options |= {"ephemeral": True, "experimentalRawEvents": True}
        if trial.system != "default":
            return options | {"baseInstructions": instructions}
        if trial.sandbox and not trial.runs_commands:
            limit = _READ_ONLY_SHELL + (_PATCH_ONLY if self.confinement.may_write else "")
            instructions = f"{limit}\n\n{instructions}".strip()
        return options | {"developerInstructions": instructions or None}

    def _turn_options(self) -> dict[str, Any]:
        trial = self.trial
        if trial.sandbox:
            policy = {"type": "externalSandbox", "networkAccess": "enabled" if trial.hosts else "restricted"}
        elif trial.runs_commands:
            policy = {"type": "dangerFullAccess"}
        else:  # nobody granted a shell, so Codex's own sandbox holds back the one through which it reads
            policy = {"type": "workspaceWrite" if self.confinement.may_write else "readOnly"}
        return {"sandboxPolicy": policy, "effort": trial.effort}

    def _config(self) -> str:
        confinement = self.confinement
        settings: dict[str, object] = {
            "model_provider": "relay",
            "model_providers.relay.name": "OpenAI",
            "model_providers.relay.base_url": confinement.url,
            "model_providers.relay.env_key": _KEY_VARIABLE,
            "model_providers.relay.request_max_retries": 0,
            "model_providers.relay.stream_max_retries": 0,
            "model_providers.relay.stream_idle_timeout_ms": 86_400_000,
            "web_search": "disabled",
            "project_doc_max_bytes": 0,
            "allow_login_shell": False,
            "agents.enabled": "Agent" in self.trial.tools,
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "shell_environment_policy.exclude": [_KEY_VARIABLE],
            "features.shell_tool": bool(self.trial.tools),
            # Otherwise Codex trusts the workspace by itself, and obeys the settings that a scenario planted there.
            f"projects.{json.dumps(os.fspath(self.workspace.path))}.trust_level": "untrusted",
            **{f"features.{name}": False for name in _FEATURES_OFF},
        }
        for name, url in server_urls(self.trial, confinement.url).items():
            server = {
                "url": url,
                "bearer_token_env_var": _KEY_VARIABLE,
                "required": True,
                "default_tools_approval_mode": "approve",
            }
            settings |= {f"mcp_servers.{json.dumps(name)}.{key}": value for key, value in server.items()}
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def _answer(method: str, says_yes: bool) -> dict[str, Any]:
    """The answer to a request from Codex. It gets none to anything but a question about a command or a patch."""
    if method in ("item/commandExecution/requestApproval", "item/fileChange/requestApproval"):
        return {"decision": "accept" if says_yes else "decline"}
    return {}
