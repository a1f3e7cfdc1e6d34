"""Has Claude Code connect to a trial's real MCP servers, and stops the run when one does not start or dies."""

import asyncio
import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

from skill_eval.agents.claude_code.server_choice import RESOURCE_TOOLS, is_model_credential
from skill_eval.agents.shared.failure import Failure
from skill_eval.core.servers import Server
from skill_eval.core.trial import Trial
from skill_eval.execution.server_failures import SHOWN_CHARACTERS, START_LIMIT_S, sentence, why_server_failed
from skill_eval.execution.server_variables import ServerSecrets
from skill_eval.execution.servers import CannotStart, ServerFolder
from skill_eval.execution.workspace import Workspace

POLL_EVERY_S = 0.05


class RealServers:
    def __init__(self, trial: Trial, credentials: Collection[str], fail: Callable[[Failure], None]) -> None:
        """`credentials` names the variables by which the model is reached."""
        self._trial, self._fail = trial, fail
        self._of_machine = {
            name: value for name, value in trial.server_variables.items() if not is_model_credential(name, credentials)
        }
        self.secrets = ServerSecrets(trial)
        self._folders: dict[str, ServerFolder] = {}
        self._called: dict[str, Server] = {}
        """The server that each call went to, by the call's id."""

    def add_to(self, options: ClaudeAgentOptions, workspace: Workspace, blobs: Path) -> None:
        if not self._trial.servers:
            return
        definitions = {}
        for server in self._trial.servers:
            folder = self._folders[server.name] = ServerFolder(server, workspace)
            try:
                definitions[server.name] = folder.prepare(blobs, self._of_machine)
            except CannotStart as error:
                self._stop(server, "did not start", str(error))
        # On the command line, where the SDK puts definitions, any user of the machine could read their tokens.
        path = workspace.own / "servers.json"
        path.write_bytes(json.dumps({"mcpServers": definitions}).encode())
        options.extra_args["mcp-config"] = str(path)
        options.env["MCP_TIMEOUT"] = str(START_LIMIT_S * 1000)
        options.disallowed_tools += [rule for server in self._trial.servers for rule in server.banned]
        if isinstance(options.tools, list) and any(server.rule in server.grants for server in self._trial.servers):
            options.tools += RESOURCE_TOOLS
            options.allowed_tools += RESOURCE_TOOLS

    async def wait_until_started(self, client: ClaudeSDKClient, halt: asyncio.Event) -> None:
        """Returns once every server offers its tools, or the trial has ended. Claude Code would go on without them."""
        waiting = {server.name: server for server in self._trial.servers}
        while waiting and not halt.is_set():
            reports = {report["name"]: report for report in (await client.get_mcp_status())["mcpServers"]}
            for name, server in list(waiting.items()):
                report: Mapping[str, Any] = reports.get(name, {})
                if report.get("status") == "connected":
                    del waiting[name]
                elif report.get("status") != "pending":
                    self._stop(server, "did not start", self._folders[name].ending or _why_not_connected(report))
            if waiting:
                await asyncio.sleep(POLL_EVERY_S)

    def watched(self, data: dict[str, Any]) -> dict[str, Any]:
        """One line of Claude Code's output, without the servers' secrets. A server that has gone ends the trial."""
        if not self._folders:
            return data
        if data.get("type") == "assistant":
            for block in data["message"]["content"]:
                owners = (server for server in self._trial.servers if server.has_tool(block.get("name", "")))
                if server := next(owners, None):
                    self._called[block["id"]] = server
        elif data.get("type") in ("user", "result"):
            self._stop_if_gone(data)
        masked: dict[str, Any] = self.secrets.hidden_in(data)
        return masked

    def _stop_if_gone(self, data: Mapping[str, Any]) -> None:
        for folder in self._folders.values():
            if ending := folder.ending:
                self._stop(folder.server, "died during a trial", ending)
        for details in data.get("tool_result_meta", ()):
            if details.get("mcp_error_source") == "downstream_unreachable" and details["id"] in self._called:
                said = self.secrets.hidden_in(str(data.get("tool_use_result", "")))[:SHOWN_CHARACTERS]
                self._stop(self._called[details["id"]], "could not be reached during a trial", sentence(said))

    def _stop(self, server: Server, what: str, why: str) -> None:
        """Stops the run, since its other trials would meet the same server."""
        self._fail(Failure("fatal", why_server_failed(self._folders[server.name], self.secrets, what, why)))


def _why_not_connected(report: Mapping[str, Any]) -> str:
    if not report:
        return "Claude Code left it out. Its name may be reserved, or managed settings may forbid it."
    if report["status"] == "needs-auth":
        return "It wants a sign-in, which a trial cannot do. Send a token under its 'headers'."
    return sentence(f"Claude Code said: {report.get('error') or report['status']}")
