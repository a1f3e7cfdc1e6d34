"""Compares what Claude Code really loaded with what the trial asked for."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from skill_eval.model.trial import Trial

Report = Mapping[str, Any]


def problems_at_start(trial: Trial, workspace: Path, server: Report, context: Report) -> Iterator[str]:
    """These are known before the first prompt, so a trial that has one costs nothing."""
    for memory in context.get("memoryFiles", []):
        if not Path(memory["path"]).is_relative_to(workspace):
            yield f"{memory.get('type', 'other')} instructions ({Path(memory['path']).name}) loaded from outside the workspace"
    for skill in _skills(context):
        if skill["source"] not in ("built-in", "bundled") and not _is_planted(skill, workspace):
            yield f"the skill '{skill['name']}' loaded from outside the workspace"
    for agent in context.get("agents", []):
        if agent.get("source") not in ("built-in", "projectSettings"):
            yield f"the agent '{agent.get('agentType')}' loaded from outside the workspace"
    if trial.style and trial.style not in server["available_output_styles"]:
        yield f"the output style '{trial.style}' did not load; check its frontmatter"
    if server["output_style"] != (trial.style or "default"):
        yield f"the output style '{server['output_style']}' is on"
    if "Bash" in trial.tools and trial.sandbox and not server.get("sandbox_enabled"):
        yield "the Bash sandbox is off"


def problems_at_init(trial: Trial, init: Report) -> Iterator[str]:
    expected = {*trial.tools, "StructuredOutput", *(["Task"] if "Agent" in trial.tools else [])}
    if extra := sorted(set(init.get("tools", [])) - expected):
        yield f"tools that were not granted are on offer: {', '.join(extra)}"
    for server in init.get("mcp_servers", []):
        yield f"the MCP server '{server['name']}' started"
    for plugin in init.get("plugins", []):
        if plugin.get("path") != "builtin":
            yield f"the plugin '{plugin['name']}' loaded"


def is_offered(skill: str, workspace: Path, context: Report) -> bool:
    return any(entry["name"] == skill and _is_planted(entry, workspace) for entry in _skills(context))


def _skills(context: Report) -> list[Report]:
    return list((context.get("skills") or {}).get("skillFrontmatter", []))


def _is_planted(skill: Report, workspace: Path) -> bool:
    return Path(skill["path"]).is_relative_to(workspace) if "path" in skill else skill["source"] == "projectSettings"
