"""What keeps a plan from running, and what its reader should know if it does."""

from collections.abc import Iterator

from skill_eval.agents.protocol import Agent
from skill_eval.agents.team import member_of
from skill_eval.checks.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.text import is_unicode
from skill_eval.core.wording import listed
from skill_eval.engine.environments import environment_blockers, environment_warnings
from skill_eval.execution.sandbox import why_no_sandbox


def blockers(plan: Plan, agent: Agent) -> Iterator[str]:
    """A message for each thing that has to be mended first, with its fix."""
    for each in plan.on_each_agent:
        yield from _blockers_on(each, member_of(agent, each.agent.name))


def _blockers_on(plan: Plan, agent: Agent) -> Iterator[str]:
    yield from plan.suite.blockers
    yield from (blocker for case in plan.cases for blocker in case.blockers)
    yield from _untrusted_scaffolds(plan)
    yield from environment_blockers(plan)
    yield from _untrusted_commands_and_hooks(plan)
    yield from _unsavable_names(plan)
    of_agent = list(agent.blockers(plan))
    yield from of_agent
    # The agent may have asked for the sandbox already.
    if not of_agent and _command_rows(plan) and plan.settings.permissions.sandbox and (why := why_no_sandbox()):
        yield f"A command check needs a sandbox: {why}\nOr pass --no-sandbox, which lets the agent's code reach your files and network."


def refuse_if_blocked(plan: Plan, agent: Agent) -> None:
    if found := list(blockers(plan, agent)):
        raise UsageError("\n".join(dict.fromkeys(found)))


def plan_warnings(plan: Plan, agent: Agent) -> Iterator[str]:
    """A message for each part of the set that the run goes without."""
    yield from agent.warnings(plan)
    yield from environment_warnings(plan, agent)
    scripted = [case.name for case in plan.cases if case.environment.scaffold]
    if scripted and plan.settings.permissions.scaffold is False:
        yield f"Run without the scaffold script, on an empty workspace: {listed(scripted)}."


def _untrusted_scaffolds(plan: Plan) -> Iterator[str]:
    permissions = plan.settings.permissions
    scripts = {case.name: case.environment.scaffold.path for case in plan.cases if case.environment.scaffold}
    if scripts and permissions.scaffold is None and not permissions.trust:
        yield (
            f"A scaffold script builds the workspace of {listed(list(scripts))}, and runs as you. "
            "Read it, then add --trust. Or add --no-scaffold to start from an empty workspace."
        )
    for name, path in scripts.items():
        if permissions.runs_scaffolds and not path.is_file():
            yield f"The scaffold script of '{name}', {path.name}, does not exist. Add it."


def _untrusted_commands_and_hooks(plan: Plan) -> Iterator[str]:
    permissions = plan.settings.permissions
    if not permissions.trust and (commands := _command_rows(plan)):
        yield f"The set runs a command of its own for {listed(commands)}. Read it, then add --trust."
    plugins = [arm.subject for arm in plan.arms]
    plugins += [plugin for case in plan.cases for plugin in case.environment.plugins or ()]
    hooked = sorted({plugin.name for plugin in plugins if plugin and plugin.has_hooks})
    if hooked and plan.agent.runs_hooks and not permissions.runs_hooks:
        yield f"The hooks of {listed(hooked)} run as you, outside any sandbox. Read them, then add --trust."


def _unsavable_names(plan: Plan) -> Iterator[str]:
    """Results are saved as UTF-8, and a name that comes from a folder may not be."""
    suite = plan.suite
    names = [suite.name, suite.target, *suite.warnings]
    names += [case.name for case in plan.cases] + [row.name for row in suite.rows] + [arm.name for arm in plan.arms]
    if name := next((name for name in names if not is_unicode(name)), None):
        yield f"'{name}' holds a name that is not UTF-8, so the results could not be saved. Rename the file or folder."


def _command_rows(plan: Plan) -> list[str]:
    rows = (row for row in plan.suite.rows if isinstance(row.check, Command))
    return [row.name for row in rows if any(map(row.applies_to, plan.cases))]
