"""Sets OpenCode up for one trial. Each restriction here has a test in tests/conformance/."""

import json
from typing import Any

from skill_eval.agents.acp.driver import AcpDriver
from skill_eval.agents.acp.updates import Call
from skill_eval.agents.confined.model_request import ModelRequest
from skill_eval.agents.opencode.tools import described, of_subagent, permissions
from skill_eval.core.transcript import ToolCall

_SWITCHES = (
    *("PURE", "DISABLE_PROJECT_CONFIG", "DISABLE_CLAUDE_CODE", "DISABLE_DEFAULT_PLUGINS", "DISABLE_MODELS_FETCH"),
    *("DISABLE_AUTOUPDATE", "DISABLE_LSP_DOWNLOAD", "EXPERIMENTAL_DISABLE_FILEWATCHER"),
)


class OpenCodeDriver(AcpDriver):
    def set_up(self) -> tuple[list[str], dict[str, str]]:
        confinement = self.confinement
        (instructions := confinement.home / "instructions.md").write_bytes(self.workspace.instructions.read_bytes())
        config = self._config()
        if self.trial.system != "default":
            config["agent"]["build"] = {"prompt": f"{{file:{instructions.as_posix()}}}"}
        elif self.trial.instructions:
            config["instructions"] = [str(instructions)]
        variables = {f"OPENCODE_{name}": "1" for name in _SWITCHES}
        variables |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        return confinement.command(needs_programs=["rg"]), confinement.variables | variables

    def describe(self, call: Call) -> ToolCall:
        return described(call, self.workspace.path, self.trial.server_names)

    def is_of_subagent(self, request: ModelRequest) -> bool:
        return "x-parent-session-id" in request.headers

    async def take_request(self, request: ModelRequest) -> None:
        """It reports nothing of a subagent over the protocol, so those calls are read from the subagent's requests."""
        await super().take_request(request)
        for number, call in enumerate(request.calls if self.is_of_subagent(request) else ()):
            key = (request.headers.get("x-session-id"), number, call.name)
            self.recorder.put(key, of_subagent(call, self.workspace.path, self.trial.server_names))

    def _config(self) -> dict[str, Any]:
        confinement, workspace = self.confinement, self.workspace
        name, _, model = self.trial.model.partition("/")
        provider: dict[str, Any] = dict(confinement.access.providers.get(name, {}))
        # Given a model that it does not know, it would quietly take a free one from its maker's server.
        provider["models"] = {model: {}} | provider.get("models", {})
        provider["options"] = {"baseURL": confinement.url, "apiKey": confinement.key}
        beside = [workspace.folder, workspace.commands_tmp, confinement.skills_folder]
        return {
            "model": self.trial.model,
            "small_model": self.trial.model,
            "enabled_providers": [name],
            "provider": {name: provider},
            "agent": {"title": {"disable": True}},
            "permission": permissions(self.trial, beside),
            "shell": confinement.shell,
            "share": "disabled",
            "snapshot": False,
            "formatter": False,
            "lsp": False,
        }
