"""The agents, by name. Each is imported when it is first used."""

import difflib
import shlex
from pkgutil import resolve_name

from skill_eval.agents.protocol import Agent
from skill_eval.agents.team import team_of
from skill_eval.core.agent import DEFAULT_AGENT, AgentProfile, agent_named_by
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Models, Settings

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
        if not hint and (nearest := difflib.get_close_matches(value.lower(), CHOICES[:-1], n=1)):
            hint = f" Did you mean {nearest[0]}?"
        raise UsageError(f"{flag}{value} names no agent. Choose {', '.join(CHOICES[:-1])} or {CHOICES[-1]}.{hint}")


def agent_for(settings: Settings) -> Agent:
    """The run's agent. Where another one runs trials or may judge too, team.py's functions lead to that one."""
    own, others = _lone_agent(settings), map(_lone_agent, settings_of_others(settings))
    by_name = {agent.profile.name: agent for agent in others}
    if not by_name and settings.models.agent == DEFAULT_AGENT:
        return own

    def judge() -> Agent:
        from skill_eval.agents.judge_choice import is_judged_by_claude

        if settings.models.agent == DEFAULT_AGENT or not is_judged_by_claude(settings, own.profile.program):
            return own
        return by_name.get(DEFAULT_AGENT) or _lone_agent(_on_agent(DEFAULT_AGENT, settings))

    return team_of(own, by_name, judge)


def _lone_agent(settings: Settings) -> Agent:
    name = settings.models.agent
    check_agent(name)
    if settings.models.local is not None:
        if name != DEFAULT_AGENT:
            raise UsageError(f"--local runs a model with no agent around it, so it cannot go with --agent {name}.")
        name = "local"
    agent: Agent = resolve_name(f"{ACP_MODULE}:AnyAcpAgent" if name.startswith(ACP_VALUE) else AGENTS[name])(settings)
    return agent


def settings_of_others(settings: Settings) -> list[Settings]:
    """For each --against agent:NAME, the settings of a run on that agent alone. A noise run has none."""
    values = [value for value in map(agent_named_by, settings.comparison.against) if value is not None]
    if not values or settings.comparison.noise:
        return []
    if settings.models.local is not None:
        raise UsageError(
            f"--local runs a model with no agent around it, so it cannot go with --against agent:{values[0]}."
        )
    others, seen = [], {_lone_agent(settings).profile.name: "is the agent of this run already"}
    for value in values:
        check_agent(value, "--against agent:")
        other = _on_agent(value, settings)
        if (name := _lone_agent(other).profile.name) in seen:
            raise UsageError(f"--against agent:{value} {seen[name]}. Leave it out, or name another agent.")
        seen[name] = "names an agent for the second time"
        others.append(other)
    return others


def _on_agent(value: str, settings: Settings) -> Settings:
    """The settings for another agent: with the model and effort that --agent would give it, and only its own two arms."""
    from skill_eval.agents.judge_choice import names_claude

    configured = settings.configured if settings.configured.get("agent", DEFAULT_AGENT) == value else {}
    own = {name: configured[name] for name in ("model", "effort") if name in configured}
    models = Models(agent=value, **own)
    given = settings.given - {"model", "effort", "against", "compare_edits", "settle"} | frozenset(own)
    if names_claude(settings.models.judge_model):  # it also plays a scenario's user
        models = models.replace(judge_model=settings.models.judge_model)
    else:
        given -= {"judge_model"}
    comparison = settings.comparison.replace(against=(), compare_edits=False, settle=None)
    return settings.replace(models=models, comparison=comparison, given=given | {"agent"})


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
