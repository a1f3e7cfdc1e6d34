"""What keeps Claude Code from running a plan, and what it will leave out of one."""

from collections.abc import Iterator, Sequence
from itertools import product

from skill_eval.agents.claude_code.effort import EDIT_INSTEAD
from skill_eval.agents.claude_code.tools import GRANTED_TOOLS, allowed_tools, flag_granting, offered_tools
from skill_eval.agents.claude_code.trials import TrialMaker
from skill_eval.core.plan import Plan
from skill_eval.core.wording import listed
from skill_eval.execution.sandbox import why_no_sandbox


def grant_blockers(plan: Plan) -> Iterator[str]:
    permissions = plan.settings.permissions
    used_by = {tool: case.name for case in plan.scenarios for tool in offered_tools(case, permissions)}
    if wanted := [tool for tool in GRANTED_TOOLS if tool in used_by and tool not in allowed_tools(permissions)]:
        yield f"'{used_by[wanted[0]]}' uses {listed(wanted)}. To allow that, add {flag_granting(wanted, permissions)}."


def tool_blockers(plan: Plan) -> Iterator[str]:
    permissions = plan.settings.permissions
    has_shell = any("Bash" in offered_tools(case, permissions) for case in plan.scenarios)
    if ungranted := list(grant_blockers(plan)):
        yield from ungranted
    elif has_shell and permissions.sandbox and not plan.settings.execution.cluster and (why := why_no_sandbox()):
        yield f"Bash needs Claude Code's sandbox: {why}\nOr pass --no-sandbox, which lets the agent reach your files, key and network."


def planted_skill_blockers(plan: Plan, parents: Sequence[str] = (".claude",)) -> Iterator[str]:
    folders = [f"{parent}/skills/{plan.suite.name}" for parent in parents]
    for case, folder in product(plan.scenarios, folders):
        if any(path.startswith(f"{folder}/") for path in case.environment.files):
            yield f"'{case.name}' plants {folder}, so the trials without the skill would have it too. Remove it."


def warnings(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    allowed = allowed_tools(settings.permissions)
    if denied := {tool: case.name for case in plan.cases for tool in case.tools.optional if tool not in allowed}:
        cases = listed(list(dict.fromkeys(denied.values())))
        flag = flag_granting(denied, settings.permissions)
        yield f"Not granted, though {cases} asks for it: {listed(list(denied))}. Add {flag}."
    is_plugin = plan.suite.subject and plan.suite.subject.kind == "plugin"
    if is_plugin and "load" in settings.given and settings.comparison.load == "injected":
        yield "--load injected has no effect on a plugin, which is always installed."


def own_model_blockers(plan: Plan) -> Iterator[str]:
    """A skill that is called as /name runs on the model in its frontmatter, whatever its arm says."""
    for arm in plan.arms:
        if not (arm.model and arm.subject and arm.subject.calling.has_model):
            continue
        if any(TrialMaker(plan).scenario(case, arm).slash_command for case in plan.scenarios):
            yield f"--against {arm.name} would not change the skill, which sets a `model` of its own. {EDIT_INSTEAD}"
