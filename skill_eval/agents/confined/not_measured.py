"""What a set can ask for that a confined agent is not given, or does not report."""

from skill_eval.agents.claude_code.injection import runs_commands_to_load
from skill_eval.agents.claude_code.tools import ASK_TOOL, offered_tools
from skill_eval.checks.regex import Regex
from skill_eval.checks.tool_calls import ToolOrder, ToolPattern
from skill_eval.checks.usage import UsageLimits
from skill_eval.core.case import Case
from skill_eval.core.row import Row
from skill_eval.core.settings import Permissions
from skill_eval.core.subject import Subject
from skill_eval.core.wording import listed

TOOLS_NOT_OFFERED = ("WebFetch", "WebSearch", ASK_TOOL)
"""A scenario that offers one of these is not run."""
_TOOLS_NOT_REPORTED = (
    *TOOLS_NOT_OFFERED,
    "NotebookEdit",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TaskStop",
)
_PLUGIN_PARTS = {"commands/": "commands", "agents/": "subagents", "output-styles/": "output styles"}


def why_not_case(case: Case, permissions: Permissions, program: str) -> str | None:
    conversation, environment = case.conversation, case.environment
    needs = {
        "scripted answers to questions": conversation.answers,
        "scripted approvals": conversation.approvals,
        "a Claude Code session to resume": "history.jsonl" in environment.outside_files,
    }
    lacking = [what for what, is_needed in needs.items() if is_needed]
    if case.is_scenario:
        tools = offered_tools(case, permissions)
        lacking += [f"the tool {tool}" for tool in tools if tool in TOOLS_NOT_OFFERED and tool != ASK_TOOL]
        narrowed = (rule for rule in permissions.allow_tools if "(" in rule and rule.partition("(")[0] in tools)
        lacking += [f"the narrowed grant {rule}" for rule in narrowed]
    return f"It needs {listed(lacking, 8)}, which skill-eval does not give {program}." if lacking else None


def why_not_row(row: Row, program: str) -> str | None:
    check = row.check
    if isinstance(check, UsageLimits) and check.max_cost_usd:
        return f"It limits the cost, and the prices of {program} are not known."
    if isinstance(check, Regex) and check.target == "trace" and not check.file:
        return f"It searches Claude Code's own log, which {program} does not write."
    unreported = {tool.lower() for tool in _TOOLS_NOT_REPORTED}
    if tool := next((tool for tool in tools_named(row) if tool.lower() in unreported), None):
        return f"It counts calls of {tool}, and {program} is given no such tool."
    return None


def tools_named(row: Row) -> list[str]:
    if isinstance(row.check, ToolOrder):
        return [row.check.before.tool, row.check.after.tool]
    return [row.check.tool] if isinstance(row.check, ToolPattern) else []


def parts_left_out(subject: Subject) -> list[str]:
    """The parts of a skill or a plugin that work only in Claude Code."""
    kinds = {companion.kind for companion in subject.companions}
    parts = {
        "the skill's !`commands`": subject.kind == "skill" and runs_commands_to_load(subject),
        "the skill's $ARGUMENTS": "$ARGUMENTS" in subject.body,
        "the skill's ${CLAUDE_...} variables": "${CLAUDE_" in subject.body,
        "the skill's `context` and `disallowed-tools`": subject.calling.changes_session,
        "the skill's `model` and `effort`": subject.calling.has_model or subject.calling.effort,
        "the commands that the skill names": "command" in kinds,
        "the subagents of Claude Code's that the skill names": "agent" in kinds,
        "the plugin's hooks": subject.has_hooks,
    }
    for folder, what in _PLUGIN_PARTS.items():
        has_part = subject.kind == "plugin" and any(path.startswith(folder) for path in subject.files)
        parts[f"the plugin's {what}"] = has_part
    return [what for what, is_there in parts.items() if is_there]
