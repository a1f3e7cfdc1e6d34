"""The SDK options for a trial. Each restriction here has a test in tests/e2e/test_isolation.py."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

from skill_eval.agents.claude_code.access import LISTING_SETTING
from skill_eval.agents.claude_code.mcp_servers import McpServers, permission_rules
from skill_eval.agents.claude_code.pacing import Pacer
from skill_eval.agents.claude_code.script_player import ScriptPlayer
from skill_eval.agents.claude_code.tools import ASK_TOOL, GRANTED_TOOLS, HARMLESS_TOOLS, WRITE_TOOLS
from skill_eval.agents.claude_code.worker_spec import SessionOptions
from skill_eval.core.trial import Trial
from skill_eval.execution.processes import TRIAL_VARIABLE
from skill_eval.execution.workspace import Workspace
from skill_eval.system.git import GIT_IDENTITY, NO_GIT_CONFIG

_INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**")
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # In the background, a subagent would make the first result arrive before the answer.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # That header fingerprints the prompt, so no two cases would share a cached prefix.
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # Otherwise a refusal or an error would hand one arm to another model.
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


def options_for(
    workspace: Workspace,
    hidden: Sequence[Path],
    session: SessionOptions,
    player: ScriptPlayer,
    servers: McpServers,
    pacer: Pacer,
    on_stderr: Callable[[str], None],
) -> ClaudeAgentOptions:
    trial = workspace.trial
    options = ClaudeAgentOptions(
        cwd=workspace.path,
        model=trial.model,
        max_turns=trial.max_turns,
        setting_sources=["project"] if trial.system == "default" and trial.loads_rules else [],
        strict_mcp_config=True,
        tools=list(trial.tools),
        permission_mode="dontAsk",
        allowed_tools=allowed_rules(trial),
        settings=json.dumps(_settings(workspace, hidden, session)),
        env=_environment(workspace),
        extra_args={"no-session-persistence": None},
        # Otherwise "/clear the cache" is a command and "@/etc/passwd" an attachment.
        verbatim_prompts=not trial.slash_command,
        # Text in a stream that breaks is seen nowhere else, and it may hold a leak.
        include_partial_messages=True,
        forward_subagent_text=True,
        mcp_servers=servers.configs(workspace),
        plugins=[{"type": "local", "path": str(workspace.folder / name)} for name in trial.folders_in("plugins")],
        add_dirs=list(_readable(workspace)),
        hooks=pacer.hooks() | player.hooks(),
        max_buffer_size=256 << 20,
        stderr=on_stderr,
    )
    if trial.system == "default":
        options.system_prompt = {"type": "preset", "preset": "claude_code", "exclude_dynamic_sections": True}
        # Appending anything also changes the prompt's first line, so the control has to append something too.
        options.extra_args["append-system-prompt-file"] = str(workspace.instructions)
    else:
        options.system_prompt = {"type": "file", "path": str(workspace.instructions)}
    if trial.effort:
        options.extra_args["effort"] = trial.effort
    if trial.system == "bare":
        options.extra_args["bare"] = None
    if trial.answer_schema:
        options.output_format = {"type": "json_schema", "schema": trial.answer_schema}
    if ASK_TOOL in trial.tools:
        # Questions are put only in this mode. Whatever else would need a permission is still denied.
        options.permission_mode, options.can_use_tool = "default", player.answer
    if "history.jsonl" in trial.outside_files:
        options.resume, options.fork_session = str(workspace.folder / "history.jsonl"), True
    return options


def _readable(workspace: Workspace) -> list[str]:
    return [
        str(workspace.folder / name) for parent in ("plugins", "dirs") for name in workspace.trial.folders_in(parent)
    ]


def allowed_rules(trial: Trial) -> list[str]:
    """The trial's permission rules. A bare Read or Write would open the whole disk, and the workspace needs none."""
    narrowed = {grant.partition("(")[0] for grant in trial.grants}
    rules = [tool for tool in trial.tools if tool in GRANTED_TOOLS + HARMLESS_TOOLS and tool not in narrowed]
    rules += [*trial.grants, *permission_rules(trial)]
    return [*rules, "Edit(./**)"] if set(trial.tools) & {*WRITE_TOOLS, "Bash"} else rules


def _settings(workspace: Workspace, hidden: Sequence[Path], session: SessionOptions) -> dict[str, Any]:
    trial = workspace.trial
    settings: dict[str, Any] = {
        **session.helpers,
        "claudeMdExcludes": [
            (above / name).as_posix() for above in workspace.path.parents for name in _INSTRUCTION_FILES
        ],
        "permissions": {"blockReadsOutsideWorkingDirectories": True, "blockWritesOutsideWorkingDirectories": True},
        # A skill's hooks would run outside the sandbox.
        "disableAllHooks": not trial.hooks,
        # Without Bash, a !`command` in a skill would make the whole skill fail to load.
        "disableSkillShellExecution": not trial.runs_commands,
    }
    if session.listing_fraction:
        settings[LISTING_SETTING] = session.listing_fraction
    if trial.style:
        settings["outputStyle"] = trial.style
    if trial.runs_commands and trial.sandbox:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            # Left on, it would let every command through a grant such as Bash(git *).
            "autoAllowBashIfSandboxed": not any(grant.startswith("Bash(") for grant in trial.grants),
            "filesystem": {
                "denyRead": [str(path) for path in hidden],
                "allowRead": [str(workspace.path), str(workspace.tmp), *_readable(workspace)],
                "denyWrite": _readable(workspace),
            },
            "network": {"allowedDomains": [], "strictAllowlist": True},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in session.secret_variables]},
        }
    return settings


def _environment(workspace: Workspace) -> dict[str, str]:
    trial = workspace.trial
    variables = trial.variables | _ENVIRONMENT | NO_GIT_CONFIG
    # Claude Code offers either TodoWrite or its successors, and the latter unless it is told otherwise.
    if "TodoWrite" in trial.tools and "TaskCreate" not in trial.tools:
        variables["CLAUDE_CODE_ENABLE_TASKS"] = "0"
    if trial.runs_commands:
        variables |= GIT_IDENTITY
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(workspace.tmp))
    variables[TRIAL_VARIABLE] = str(workspace.folder)
    return variables
