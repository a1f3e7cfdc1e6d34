"""The SDK options for a trial. Each fence here has a test in tests/e2e/test_isolation.py."""

import json
from collections.abc import Callable
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookContext, HookInput, HookJSONOutput, HookMatcher

from skill_eval.model.suite import GRANTED_TOOLS, HARMLESS_TOOLS, WRITE_TOOLS
from skill_eval.model.trial import Trial, names_skill
from skill_eval.running.processes import TRIAL_VARIABLE
from skill_eval.running.site import Site
from skill_eval.running.workspace import GIT_IDENTITY, NO_GIT_CONFIG, Workspace

_INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**")
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # In the background, a subagent would make the first result arrive before the answer.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # That header fingerprints the prompt, so no two cases would share a cached prefix.
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


def options_for(workspace: Workspace, site: Site, on_stderr: Callable[[str], None]) -> ClaudeAgentOptions:
    trial = workspace.trial
    options = ClaudeAgentOptions(
        cwd=workspace.path,
        model=trial.model,
        max_turns=trial.max_turns,
        setting_sources=["project"] if trial.system == "claude_code" else [],
        strict_mcp_config=True,
        tools=list(trial.tools),
        permission_mode="dontAsk",
        allowed_tools=_allowed(trial),
        settings=json.dumps(_settings(workspace, site)),
        env=_environment(workspace),
        extra_args={"no-session-persistence": None},
        # Otherwise "/clear the cache" is a command and "@/etc/passwd" an attachment.
        verbatim_prompts=not trial.slash_command,
        # Text in a stream that breaks is seen nowhere else, and it may hold a leak.
        include_partial_messages=True,
        max_buffer_size=256 << 20,
        stderr=on_stderr,
    )
    if trial.system == "claude_code":
        options.system_prompt = {"type": "preset", "preset": "claude_code", "exclude_dynamic_sections": True}
        # Appending anything also changes the prompt's first line, so the control has to append something too.
        options.extra_args["append-system-prompt-file"] = str(workspace.instructions)
    else:
        options.system_prompt = {"type": "file", "path": str(workspace.instructions)}
    if trial.system == "bare":
        options.extra_args["bare"] = None
    if trial.answer_schema:
        options.output_format = {"type": "json_schema", "schema": trial.answer_schema}
    if trial.stop_when_fired and trial.skill:
        options.hooks = {"PreToolUse": [_stop_on(trial.skill)]}
    return options


def _allowed(trial: Trial) -> list[str]:
    """Never a bare Read or Write, which would open the whole disk. The workspace is readable without a rule."""
    rules = [tool for tool in trial.tools if tool in GRANTED_TOOLS + HARMLESS_TOOLS]
    return [*rules, "Edit(./**)"] if set(trial.tools) & set(WRITE_TOOLS) else rules


def _settings(workspace: Workspace, site: Site) -> dict[str, Any]:
    trial = workspace.trial
    settings: dict[str, Any] = {
        **site.helpers,
        "claudeMdExcludes": [
            (above / name).as_posix() for above in workspace.path.parents for name in _INSTRUCTION_FILES
        ],
        "permissions": {"blockReadsOutsideWorkingDirectories": True, "blockWritesOutsideWorkingDirectories": True},
        # A skill's hooks would run outside the sandbox.
        "disableAllHooks": True,
        # Without Bash, a !`command` in a skill would make the whole skill fail to load.
        "disableSkillShellExecution": "Bash" not in trial.tools,
    }
    if trial.style:
        settings["outputStyle"] = trial.style
    if "Bash" in trial.tools and trial.sandbox:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {
                "denyRead": [str(path) for path in site.hidden],
                "allowRead": [str(workspace.path), str(workspace.tmp)],
            },
            "network": {"allowedDomains": [], "strictAllowlist": True},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in site.secret_variables]},
        }
    return settings


def _environment(workspace: Workspace) -> dict[str, str]:
    private = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(workspace.tmp))
    identity = GIT_IDENTITY if "Bash" in workspace.trial.tools else {}
    return _ENVIRONMENT | NO_GIT_CONFIG | identity | private | {TRIAL_VARIABLE: str(workspace.folder)}


def _stop_on(skill: str) -> HookMatcher:
    async def stop(data: HookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
        arguments: Any = data.get("tool_input")
        if not names_skill(str(arguments.get("skill", "")), skill):
            return {}
        # Denying alone lets the model go on, and stopping alone still runs a forked skill.
        return {
            "continue_": False,
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": "recorded",
            },
        }

    return HookMatcher(matcher="Skill", hooks=[stop])
