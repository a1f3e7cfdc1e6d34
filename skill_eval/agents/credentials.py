"""Refuses a run on several agents if one has no credentials, since the others would spend before that showed."""

from skill_eval.agents.judge_choice import has_claude_credentials
from skill_eval.agents.protocol import Agent
from skill_eval.agents.team import member_of
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.run_command import command_for


def refuse_without_credentials(plan: Plan, team: Agent) -> None:
    problems = {each.agent.name: _why_unreachable(member_of(team, each.agent.name)) for each in plan.on_each_agent}
    if not (lines := list(dict.fromkeys(filter(None, problems.values())))):
        return
    if ready := next((each for each in plan.on_each_agent if not problems[each.agent.name]), None):
        comparison = ready.settings.comparison
        against = tuple(value for value in comparison.against if value not in comparison.agent_arms)
        command = command_for(ready.suite, ready.settings).but(against=against)
        lines.append(f"Or run on {ready.agent.program} alone: {command}")
    raise UsageError("\n".join(lines))


def _why_unreachable(agent: Agent) -> str | None:
    if agent.profile.name == DEFAULT_AGENT:  # it connects without credentials, and fails at its first request
        fix = "Set ANTHROPIC_API_KEY (or your cloud provider's Claude Code variables)."
        return None if has_claude_credentials() else f"{agent.profile.program} has no credentials. {fix}"
    try:
        with agent.connect(lambda line: None):
            return None
    except UsageError as error:
        return str(error)
