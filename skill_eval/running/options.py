"""The SDK options for a trial. Each fence here has a test in tests/e2e/test_isolation.py."""

import json
from collections.abc import Callable
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

from skill_eval.model.suite import ASK_TOOL, GRANTED_TOOLS, HARMLESS_TOOLS, WRITE_TOOLS
from skill_eval.model.trial import Trial
from skill_eval.running.access import LISTING_SETTING
from skill_eval.running.actors import Actors
from skill_eval.running.pacing import Pacer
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
    # Otherwise a refusal or an error would hand one arm to another model.
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


def options_for(
    workspace: Workspace, site: Site, actors: Actors, pacer: Pacer, on_stderr: Callable[[str], None]
) -> ClaudeAgentOptions:
    trial = workspace.trial
    options = ClaudeAgentOptions(
        cwd=workspace.path,
        model=trial.model,
        max_turns=trial.max_turns,
        setting_sources=["project"] if trial.system == "claude_code" and trial.memory else [],
        strict_mcp_config=True,
        tools=list(trial.tools),
        permission_mode="dontAsk",
        allowed_tools=allowed_rules(trial),
        settings=json.dumps(_settings(workspace, site)),
        env=_environment(workspace),
        extra_args={"no-session-persistence": None},
        # Otherwise "/clear the cache" is a command and "@/etc/passwd" an attachment.
        verbatim_prompts=not trial.slash_command,
        # Text in a stream that breaks is seen nowhere else, and it may hold a leak.
        include_partial_messages=True,
        forward_subagent_text=True,
        mcp_servers=actors.servers(),
        plugins=[{"type": "local", "path": str(workspace.folder / name)} for name in trial.folders_in("plugins")],
        add_dirs=list(_readable(workspace)),
        hooks=pacer.hooks() | ({"PreToolUse": actors.hooks()} if actors.hooks() else {}),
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
    if ASK_TOOL in trial.tools:
        # Questions are put only in this mode. Whatever else would need a permission is still denied.
        options.permission_mode, options.can_use_tool = "default", actors.answer
    if "history.jsonl" in trial.beside:
        options.resume, options.fork_session = str(workspace.folder / "history.jsonl"), True
    return options


def _readable(workspace: Workspace) -> list[str]:
    return [
        str(workspace.folder / name) for parent in ("plugins", "dirs") for name in workspace.trial.folders_in(parent)
    ]


def allowed_rules(trial: Trial) -> list[str]:
    """Never a bare Read or Write, which would open the whole disk. The workspace is readable without a rule."""
    narrowed = {grant.partition("(")[0] for grant in trial.grants}
    rules = [tool for tool in trial.tools if tool in GRANTED_TOOLS + HARMLESS_TOOLS and tool not in narrowed]
    rules += [*trial.grants, *(mock.name for mock in trial.mocks)]
    return [*rules, "Edit(./**)"] if set(trial.tools) & {*WRITE_TOOLS, "Bash"} else rules


def _settings(workspace: Workspace, site: Site) -> dict[str, Any]:
    trial = workspace.trial
    settings: dict[str, Any] = {
        **site.helpers,
        "claudeMdExcludes": [
            (above / name).as_posix() for above in workspace.path.parents for name in _INSTRUCTION_FILES
        ],
        "permissions": {"blockReadsOutsideWorkingDirectories": True, "blockWritesOutsideWorkingDirectories": True},
        # A skill's hooks would run outside the sandbox.
        "disableAllHooks": not trial.hooks,
        # Without Bash, a !`command` in a skill would make the whole skill fail to load.
        "disableSkillShellExecution": "Bash" not in trial.tools,
    }
    if site.listing_fraction:
        settings[LISTING_SETTING] = site.listing_fraction
    if trial.style:
        settings["outputStyle"] = trial.style
    if "Bash" in trial.tools and trial.sandbox:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            # Left on, it would let every command through a grant such as Bash(git *).
            "autoAllowBashIfSandboxed": not any(grant.startswith("Bash(") for grant in trial.grants),
            "filesystem": {
                "denyRead": [str(path) for path in site.hidden],
                "allowRead": [str(workspace.path), str(workspace.tmp), *_readable(workspace)],
                "denyWrite": _readable(workspace),
            },
            "network": {"allowedDomains": [], "strictAllowlist": True},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in site.secret_variables]},
        }
    return settings


def _environment(workspace: Workspace) -> dict[str, str]:
    private = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(workspace.tmp))
    identity = GIT_IDENTITY if "Bash" in workspace.trial.tools else {}
    # Claude Code offers either TodoWrite or its successors, and the latter unless it is told otherwise.
    wants_todo = "TodoWrite" in workspace.trial.tools and "TaskCreate" not in workspace.trial.tools
    return (
        workspace.trial.env
        | _ENVIRONMENT
        | ({"CLAUDE_CODE_ENABLE_TASKS": "0"} if wants_todo else {})
        | NO_GIT_CONFIG
        | identity
        | private
        | {TRIAL_VARIABLE: str(workspace.folder)}
    )
