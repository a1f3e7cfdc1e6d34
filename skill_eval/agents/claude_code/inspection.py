"""Compares what Claude Code really loaded with what the trial asked for."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from skill_eval.agents.claude_code.server_choice import is_server_tool
from skill_eval.agents.claude_code.shell import has_own_sandbox
from skill_eval.agents.claude_code.skill_list import is_name_only, listed_name
from skill_eval.core.transcript import names_skill
from skill_eval.core.trial import Trial

Report = Mapping[str, Any]
_BUILT_IN = ("built-in", "bundled")


def problems_at_start(trial: Trial, workspace: Path, server: Report, context: Report) -> Iterator[str]:
    """What loaded wrongly, as far as is known before the first prompt. A trial that stops here costs nothing."""
    has_plugins = bool(trial.folders_in("plugins"))
    for memory in context.get("memoryFiles", []):
        if memory.get("type") != "Managed" and not Path(memory["path"]).is_relative_to(workspace):
            yield f"{memory.get('type', 'other')} instructions ({Path(memory['path']).name}) loaded from outside the workspace"
    for skill in _skills(context):
        if skill["source"] not in _BUILT_IN and not _is_planted(skill, workspace, trial):
            yield f"the skill '{skill['name']}' loaded from outside the workspace"
    for agent in context.get("agents", []):
        if agent.get("source") not in ("built-in", *_planted_sources(trial)):
            yield f"the agent '{agent.get('agentType')}' loaded from outside the workspace"
    if trial.style and trial.style not in server["available_output_styles"]:
        yield f"the output style '{trial.style}' did not load; check its frontmatter"
    if server["output_style"] != (trial.style or "default") and not (has_plugins and ":" in server["output_style"]):
        yield f"the output style '{server['output_style']}' is on"
    if trial.runs_commands and trial.sandbox and not has_own_sandbox(trial) and not server.get("sandbox_enabled"):
        yield "the Bash sandbox is off"


def problems_at_init(trial: Trial, init: Report) -> Iterator[str]:
    expected = {*trial.tools, "StructuredOutput"}
    if "Agent" in trial.tools:
        expected.add("Task")
    expected |= {mock.name for mock in trial.mocks}
    expected |= {tool for tool in init.get("tools", []) if is_server_tool(tool, trial.servers)}
    if extra := sorted(set(init.get("tools", [])) - expected):
        yield f"tools that were not granted are on offer: {', '.join(extra)}"
    for server in init.get("mcp_servers", []):
        if server["name"] not in {*(mock.server for mock in trial.mocks), *(real.name for real in trial.servers)}:
            yield f"the MCP server '{server['name']}' started"
    if absent := sorted({mock.name for mock in trial.mocks} - set(init.get("tools", []))):
        yield f"the mocked tool {absent[0]} is not on offer; check its schema in _tools.json"
    wanted = set(trial.folders_in("plugins"))
    loaded = {
        "/".join(Path(p["path"]).parts[-2:]): p["name"] for p in init.get("plugins", []) if p.get("path") != "builtin"
    }
    for folder in loaded.keys() - wanted:
        yield f"the plugin '{loaded[folder]}' loaded"
    for folder in wanted - loaded.keys():
        yield f"the plugin '{Path(folder).name}' did not load; try `claude plugin validate` on it"


def is_offered(trial: Trial, workspace: Path, context: Report) -> bool:
    return any(_is_under_test(entry, workspace, trial) for entry in _skills(context))


def why_shadowed(trial: Trial, context: Report) -> str | None:
    """The message for a skill that is not offered, if one of Claude Code's own has taken its name."""
    for entry in _skills(context):
        if entry["source"] in _BUILT_IN and entry["name"] in trial.skills:
            return (
                f"Claude Code has a skill of its own named '{entry['name']}', and loads that in place of yours. "
                "Rename yours. Until then, a run with --only scenarios --load injected measures its text."
            )
    return None


def why_unlisted(trial: Trial, workspace: Path, context: Report) -> str | None:
    """The message for a skill that the model sees by name alone, as happens when the list outgrows its budget."""
    for entry in _skills(context):
        if _is_under_test(entry, workspace, trial) and is_name_only(entry):
            return (
                f"With {len(_skills(context))} skills installed, Claude Code's listing budget dropped the description "
                f"of '{entry['name']}', so the model saw only its name."
            )
    return None


def dropped_descriptions(trial: Trial, workspace: Path, context: Report) -> tuple[str, ...]:
    """The trial's skills and commands that the model sees by name alone. Claude Code's own are left out."""
    planted = (entry for entry in _skills(context) if _is_planted(entry, workspace, trial))
    return tuple(listed_name(entry) for entry in planted if is_name_only(entry))


def built_in_skills(context: Report) -> tuple[str, ...]:
    """The names that load a skill of Claude Code's own, even where the project has a skill of that name."""
    return tuple(entry["name"] for entry in _skills(context) if entry["source"] in _BUILT_IN)


def _skills(context: Report) -> list[Report]:
    return list((context.get("skills") or {}).get("skillFrontmatter", []))


def _is_under_test(skill: Report, workspace: Path, trial: Trial) -> bool:
    """The report has a skill's frontmatter name. The model calls it by its folder's, which is in the path."""
    path = Path(skill.get("path", ""))
    names = (skill["name"], path.parent.name if path.name == "SKILL.md" else path.name)
    return _is_planted(skill, workspace, trial) and any(names_skill(n, own) for n in names for own in trial.skills)


def _is_planted(skill: Report, workspace: Path, trial: Trial) -> bool:
    if "path" in skill:
        return Path(skill["path"]).is_relative_to(workspace.parent)
    return skill["source"] in _planted_sources(trial)


def _planted_sources(trial: Trial) -> tuple[str, ...]:
    """Claude Code's names for the places to which a trial's skills and agents are written."""
    return ("projectSettings", "plugin") if trial.folders_in("plugins") else ("projectSettings",)
