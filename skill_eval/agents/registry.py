"""The agents, by name. Each is imported when it is first used."""

import shlex
from pkgutil import resolve_name

from skill_eval.agents.protocol import Agent
from skill_eval.core.agent import DEFAULT_AGENT, AgentProfile
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings

AGENTS = {
    "claude": "skill_eval.agents.claude_code.agent:ClaudeCode",
    "codex": "skill_eval.agents.codex.agent:Codex",
    "gemini": "skill_eval.agents.gemini.agent:GeminiCli",
    "opencode": "skill_eval.agents.opencode.agent:OpenCode",
    "local": "skill_eval.agents.local.agent:LocalModel",
}
ACP_MODULE = "skill_eval.agents.acp.agent"
ACP_VALUE, ACP_NAME = "acp:", "acp-"
"""How any other agent begins: as the value of --agent, and as the name in its profile."""
CHOICES = (*(name for name in AGENTS if name != "local"), f"{ACP_VALUE}COMMAND")


def check_agent(value: str, flag: str = "--agent ") -> None:
    """Raises UsageError unless the value names an agent. `flag` is what the user wrote before it."""
    if value.startswith(ACP_VALUE):
        try:
            words = shlex.split(value.removeprefix(ACP_VALUE))
        except ValueError as error:
            raise UsageError(f"The command in {flag}{value} cannot be read: {str(error).lower()}.") from None
        if not words:
            raise UsageError(f"{flag}acp: needs the command that starts the agent, as in {flag}'acp:my-agent --acp'.")
    elif value not in CHOICES:
        hint = " For the local model, use --local." if value == "local" else ""
        raise UsageError(f"{flag}{value} names no agent. Choose {', '.join(CHOICES[:-1])} or {CHOICES[-1]}.{hint}")


def agent_for(settings: Settings) -> Agent:
    name = settings.models.agent
    check_agent(name)
    if settings.models.local is not None:
        if name != DEFAULT_AGENT:
            raise UsageError(f"--local runs a model with no agent around it, so it cannot go with --agent {name}.")
        name = "local"
    agent: Agent = resolve_name(f"{ACP_MODULE}:AnyAcpAgent" if name.startswith(ACP_VALUE) else AGENTS[name])(settings)
    return agent


def profile_of(name: str) -> AgentProfile:
    """The profile of the agent that saved results name. One that a later release added has only its name."""
    profile: AgentProfile
    if name in AGENTS:
        profile = resolve_name(AGENTS[name]).profile
    elif name.startswith(ACP_NAME):
        profile = resolve_name(f"{ACP_MODULE}:profile_named")(name)
    else:
        profile = AgentProfile(name=name, program=name, flags=("--agent", name), is_priced=False)
    return profile
