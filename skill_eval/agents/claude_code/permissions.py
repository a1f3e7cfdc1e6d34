"""Says yes where a user would: to a granted shell, and to writes in the workspace that Claude Code asks about.

A trial must not widen its own permissions that way. So it is fenced in by a hook, which no permission rule overrides,
and Claude Code is kept from applying what the trial writes to .claude/.
"""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from skill_eval.agents.claude_code.shell import has_own_sandbox, long_outputs_folder
from skill_eval.agents.claude_code.tools import ASK_TOOL, PATH_KEYS, READ_TOOLS, WRITE_TOOLS
from skill_eval.core.trial import Trial
from skill_eval.execution.sandbox import SHARED_TMP
from skill_eval.execution.workspace import Workspace

Decision = PermissionResultAllow | PermissionResultDeny
_PROGRAM_SETTINGS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
    *("otelHeadersHelper", "proxyAuthHelper"),
)
"""Each names a program that Claude Code runs outside any sandbox."""
_ATTACHMENT = re.compile(r'@(?:"([^"#]+)|([^\s#]*\w))')


def has_whole_shell(trial: Trial) -> bool:
    """Whether Bash is granted, and not narrowed to some programs."""
    return trial.runs_commands and not any(grant.startswith("Bash(") for grant in trial.grants)


def _has_write_tools(trial: Trial) -> bool:
    return any(tool in WRITE_TOOLS for tool in trial.tools)


def _changes_files(trial: Trial) -> bool:
    return _has_write_tools(trial) or trial.runs_commands


def permission_settings(trial: Trial) -> dict[str, Any]:
    """These outrank any settings file in the workspace."""
    permissions = {
        # It would refuse a skill whose !`command` it cannot analyse, and ask nobody.
        "blockReadsOutsideWorkingDirectories": not has_whole_shell(trial),
        # It would refuse .claude/settings.json too, which a skill that writes hooks has to write.
        "blockWritesOutsideWorkingDirectories": not _has_write_tools(trial),
        "disableBypassPermissionsMode": "disable",
    }
    return {**dict.fromkeys(_PROGRAM_SETTINGS if _changes_files(trial) else (), ""), "permissions": permissions}


class Permissions:
    def __init__(
        self,
        workspace: Workspace,
        private: Collection[Path],
        answer_question: Callable[[dict[str, Any], ToolPermissionContext], Awaitable[Decision]],
        policy_allows: Callable[[str], bool],
    ) -> None:
        """`policy_allows` says whether an organisation's managed rules leave the decision on a tool to us."""
        self._workspace, self._trial = workspace, workspace.trial
        self._private = private
        self._answer_question, self._policy_allows = answer_question, policy_allows

    @property
    def is_asked(self) -> bool:
        """Whether the trial can raise a question to which the answer is yes."""
        return has_whole_shell(self._trial) or _has_write_tools(self._trial) or ASK_TOOL in self._trial.tools

    def hooks(self) -> dict[Any, list[HookMatcher]]:
        if not _changes_files(self._trial):
            return {}
        tools = "|".join((*READ_TOOLS, *WRITE_TOOLS, "Skill"))
        return {
            "PreToolUse": [HookMatcher(matcher=tools, hooks=[self._before_file_tool])],
            "ConfigChange": [HookMatcher(hooks=[_ignore_change])],
        }

    async def decide(self, tool: str, arguments: dict[str, Any], context: ToolPermissionContext) -> Decision:
        if tool == ASK_TOOL:
            return await self._answer_question(arguments, context)
        is_allowed = tool == "Bash" and has_whole_shell(self._trial)
        if tool in WRITE_TOOLS or (tool in READ_TOOLS and has_whole_shell(self._trial)):
            paths = list(_paths_in(tool, arguments, self._workspace.path))
            is_allowed = bool(paths) and all(map(self._may_write if tool in WRITE_TOOLS else self._may_read, paths))
        if is_allowed and self._policy_allows(tool):
            return PermissionResultAllow()
        return PermissionResultDeny(message=f"Permission to use {tool} in this way has been denied.")

    async def _before_file_tool(self, data: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
        call: Any = data
        start, arguments = Path(call["cwd"]), dict(call["tool_input"])
        output: Any = {"hookEventName": "PreToolUse"}
        try:
            for key in (key for key in PATH_KEYS if key in arguments):
                if moved := self._in_commands_tmp(_real(arguments[key], start)):
                    output["updatedInput"] = arguments
                    arguments[key] = str(moved)
            may_use = self._may_write if call["tool_name"] in WRITE_TOOLS else self._may_read
            is_allowed = all(map(may_use, _paths_in(call["tool_name"], arguments, start)))
        except (OSError, ValueError):  # a hook that raises would let the tool run
            is_allowed = False
        if not is_allowed:
            output |= {
                "permissionDecision": "deny",
                "permissionDecisionReason": "That path is outside this task's files.",
            }
        return {"hookSpecificOutput": output}

    @property
    def _further_folders(self) -> list[Path]:
        """The file tools work wherever a command can write."""
        workspace = self._workspace
        if not self._trial.runs_commands:
            return []
        return [workspace.folder, workspace.commands_tmp, workspace.commands_home]

    def _in_commands_tmp(self, path: Path) -> Path | None:
        """Where a path in /tmp really is, if commands have a /tmp of their own."""
        known = (self._workspace.folder.parent, self._workspace.tmp, *self._private)
        is_known = any(path.is_relative_to(folder) for folder in known if folder != SHARED_TMP)
        if has_own_sandbox(self._trial) and path.is_relative_to(SHARED_TMP) and not is_known:
            return self._workspace.commands_tmp / path.relative_to(SHARED_TMP)
        return None

    def _may_read(self, path: Path) -> bool:
        workspace = self._workspace
        folders = [workspace.folder, workspace.tmp, long_outputs_folder(workspace).resolve(), *self._further_folders]
        return any(map(path.is_relative_to, [*folders, *workspace.equipment.readable]))

    def _may_write(self, path: Path) -> bool:
        workspace, trial = self._workspace, self._trial
        folder = next(filter(path.is_relative_to, (workspace.path, *self._further_folders)), None)
        if folder is None or any(map(path.is_relative_to, workspace.read_only)):
            return False
        parts = [part.lower().rstrip(". ") for part in path.relative_to(folder).parts]
        # Git runs what .git names. Beside a whole shell that is nothing new, if Claude Code's own git is as confined.
        if ".git" in parts:
            return has_whole_shell(trial) and (has_own_sandbox(trial) or not trial.sandbox)
        # It finds the skills in a .claude further down as it goes, and their allowed-tools would undo a narrowed grant.
        return not (trial.grants and ".claude" in parts[1:])


def _real(path: object, start: Path) -> Path:
    return Path(os.path.realpath(start / os.path.expanduser(str(path).strip())))  # noqa: PTH111


def _paths_in(tool: str, arguments: Mapping[str, Any], start: Path) -> Iterator[Path]:
    """The files and folders that a call names. A pattern for names can lead elsewhere too."""
    for key in (key for key in PATH_KEYS if key in arguments):
        yield _real(arguments[key], start)
    if tool == "Glob":
        yield _real(arguments.get("pattern", ""), _real(arguments.get("path", ""), start))
    elif tool == "Skill":
        # Claude Code attaches the file that an @path in a skill's arguments names.
        named = (_real(quoted or bare, start) for quoted, bare in _ATTACHMENT.findall(str(arguments.get("args", ""))))
        yield from filter(os.path.lexists, named)


async def _ignore_change(data: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
    return {"decision": "block", "reason": "A trial keeps the settings and skills that it started with."}
