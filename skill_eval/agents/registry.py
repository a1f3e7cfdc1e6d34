"""The agents, by name. Each is imported when it is first used."""

from pkgutil import resolve_name

from skill_eval.agents.protocol import Agent
from skill_eval.core.agent import DEFAULT_AGENT, AgentProfile
from skill_eval.core.settings import Settings

AGENTS = {
    "claude": "skill_eval.agents.claude_code.agent:ClaudeCode",
    "local": "skill_eval.agents.local.agent:LocalModel",
}


def agent_for(settings: Settings) -> Agent:
    name = DEFAULT_AGENT if settings.models.local is None else "local"
    agent: Agent = resolve_name(AGENTS[name])(settings)
    return agent


def profile_of(name: str) -> AgentProfile:
    """The profile of the agent that saved results name."""
    profile: AgentProfile = resolve_name(AGENTS[name]).profile
    return profile
