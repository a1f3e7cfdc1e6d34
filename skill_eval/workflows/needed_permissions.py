"""The permissions without which a set is refused, for a command that a person will read before running it."""

from skill_eval.agents.registry import agent_for
from skill_eval.checks.command import Command as CommandCheck
from skill_eval.core.command import Command
from skill_eval.core.plan import Plan
from skill_eval.engine.environments import needs_trust


def with_needed_permissions(command: Command, plan: Plan) -> Command:
    """The command with the tools that the plan's scenarios ask for, and with --trust if the set has code to run."""
    agent = agent_for(plan.settings)
    granted = {rule.partition("(")[0] for rule in command.options.get("allow_tools") or ()}
    wanted = (tool for case in plan.scenarios for tool in agent.tool_setup(case, case.tools.offered or ()).grants)
    command = command.allowing(*(tool for tool in wanted if tool.partition("(")[0] not in granted))
    return command.but(trust=True) if _has_code_to_trust(plan) else command


def _has_code_to_trust(plan: Plan) -> bool:
    permissions = plan.settings.permissions
    checks = (row.check for row in plan.suite.rows if any(map(row.applies_to, plan.cases)))
    if needs_trust(plan) or any(isinstance(check, CommandCheck) for check in checks):
        return True
    if permissions.scaffold is None and any(case.environment.scaffold for case in plan.cases):
        return True
    plugins = [arm.subject for arm in plan.arms]
    plugins += [plugin for case in plan.cases for plugin in case.environment.plugins or ()]
    return not permissions.runs_hooks and any(plugin and plugin.has_hooks for plugin in plugins)
