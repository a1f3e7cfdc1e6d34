"""The SDK options for a trial. Each restriction here has a test in tests/e2e/test_isolation.py or test_git.py."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from skill_eval.agents.claude_code.access import LISTING_SETTING
from skill_eval.agents.claude_code.mcp_servers import McpServers, permission_rules
from skill_eval.agents.claude_code.pacing import Pacer
from skill_eval.agents.claude_code.permissions import Permissions, has_whole_shell, permission_settings
from skill_eval.agents.claude_code.script_player import ScriptPlayer
from skill_eval.agents.claude_code.shell import has_own_sandbox
from skill_eval.agents.claude_code.tools import GRANTED_TOOLS, HARMLESS_TOOLS, WRITE_TOOLS
from skill_eval.agents.claude_code.worker_spec import SessionOptions
from skill_eval.core.trial import Trial
from skill_eval.execution.processes import TRIAL_VARIABLE
from skill_eval.execution.workspace import Workspace
from skill_eval.system.git import NO_GIT_CONFIG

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
    permissions: Permissions,
    pacer: Pacer,
    shell_variables: Mapping[str, str],
    on_stderr: Callable[[str], None],
) -> ClaudeAgentOptions:
    options = isolated_options(workspace, hidden, session, on_stderr)
    options.env |= shell_variables
    options.mcp_servers = servers.configs(workspace)
    options.hooks = _all_hooks(pacer.hooks(), player.hooks(), permissions.hooks())
    if permissions.is_asked:
        options.permission_mode, options.can_use_tool = "default", permissions.decide
    return options


def isolated_options(
    workspace: Workspace, hidden: Sequence[Path], session: SessionOptions, on_stderr: Callable[[str], None]
) -> ClaudeAgentOptions:
    """The options without the hooks, the servers and the shell. They are enough only for a trial that has no tools."""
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
        plugins=[{"type": "local", "path": str(workspace.folder / name)} for name in trial.folders_in("plugins")],
        add_dirs=list(workspace.read_only),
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
    if "history.jsonl" in trial.outside_files:
        options.resume, options.fork_session = str(workspace.folder / "history.jsonl"), True
    return options


def _all_hooks(*groups: Mapping[Any, list[HookMatcher]]) -> dict[Any, list[HookMatcher]]:
    events = dict.fromkeys(event for group in groups for event in group)
    return {event: [matcher for group in groups for matcher in group.get(event, [])] for event in events}


def allowed_rules(trial: Trial) -> list[str]:
    """The trial's permission rules. A bare Read or Write would open the whole disk, and the workspace needs none."""
    narrowed = {grant.partition("(")[0] for grant in trial.grants}
    rules = [tool for tool in trial.tools if tool in GRANTED_TOOLS + HARMLESS_TOOLS and tool not in narrowed]
    rules += [*trial.grants, *permission_rules(trial)]
    return [*rules, "Edit(./**)"] if set(trial.tools) & {*WRITE_TOOLS, "Bash"} else rules


def _settings(workspace: Workspace, hidden: Sequence[Path], session: SessionOptions) -> dict[str, Any]:
    trial = workspace.trial
    settings: dict[str, Any] = {
        **permission_settings(trial),
        **session.helpers,
        "claudeMdExcludes": [
            (above / name).as_posix() for above in workspace.path.parents for name in _INSTRUCTION_FILES
        ],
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
        read_only = [*workspace.read_only, *workspace.equipment.readable]
        writable = [workspace.folder, workspace.commands_home]
        settings["sandbox"] = {
            # Beside our own sandbox, the rest matters only if a managed setting turns this one on.
            "enabled": not has_own_sandbox(trial),
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            # Left on, it would let every command through a grant such as Bash(git *).
            "autoAllowBashIfSandboxed": has_whole_shell(trial),
            "filesystem": {
                "denyRead": [str(path) for path in hidden],
                "allowRead": [str(path) for path in (*writable, workspace.tmp, *read_only)],
                "allowWrite": [str(path) for path in writable],
                "denyWrite": [str(path) for path in read_only],
            },
            "network": {"allowedDomains": list(trial.hosts), "strictAllowlist": True},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in session.secret_variables]},
        }
    return settings


def _environment(workspace: Workspace) -> dict[str, str]:
    trial = workspace.trial
    # A plugin's hooks are promised its suite's EVAL_ variables. Any other is for commands alone, and Shell sets it.
    variables = {name: value for name, value in trial.variables.items() if name.startswith("EVAL_")}
    variables |= _ENVIRONMENT | NO_GIT_CONFIG
    # Claude Code offers either TodoWrite or its successors, and the latter unless it is told otherwise.
    if "TodoWrite" in trial.tools and "TaskCreate" not in trial.tools:
        variables["CLAUDE_CODE_ENABLE_TASKS"] = "0"
    variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(workspace.tmp))
    variables[TRIAL_VARIABLE] = str(workspace.folder)
    return variables
