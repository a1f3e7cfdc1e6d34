"""The agent that a configuration file is written for, and which of its options hold for no other."""

from collections.abc import Iterator, Mapping
from typing import Any

from skill_eval.agents.registry import ACP_VALUE, CHOICES, agent_for, check_agent
from skill_eval.core.agent import DEFAULT_AGENT, agent_named_by
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings

_AGENTS_OWN = ("model", "judge_model", "effort", "local")
_AGENTS_OWN_ARMS = ("model:", "effort:", "model=", "effort=")


def agent_as_meant(value: str) -> str:
    """A name in lower case. The command of acp:COMMAND keeps its letters."""
    name, colon, command = value.strip().partition(":")
    return f"{name.lower()}{colon}{command}"


def arm_as_meant(against: str) -> str:
    return f"agent:{agent}" if (agent := _agent_in(against)) else against


def folder_name_of(agent: str) -> str:
    """The name under which results are saved, for a value of --agent."""
    return agent_for(Settings.of(agent=agent)).profile.name if agent.startswith(ACP_VALUE) else agent


def agent_of(options: Mapping[str, Any]) -> str:
    return str(options.get("agent", DEFAULT_AGENT))


def chosen_agent(configured: Mapping[str, Any], flags: Mapping[str, Any]) -> str:
    """--agent beats the file's agent, and so does --local."""
    return agent_of(flags if flags.keys() & {"agent", "local"} else configured)


def options_for(agent: str, configured: Mapping[str, Any]) -> dict[str, Any]:
    """The file's options as they hold for this agent. Another agent than the file's gets none of its models."""
    if agent == agent_of(configured):
        return dict(configured)
    options = {name: value for name, value in configured.items() if name not in _AGENTS_OWN} | {"agent": agent}
    if against := configured.get("against"):
        options["against"] = [
            each for each in against if not each.lower().startswith(_AGENTS_OWN_ARMS) and _agent_in(each) != agent
        ]
    return options


def options_left_out(agent: str, configured: Mapping[str, Any]) -> list[str]:
    """The names of the file's options that this agent does not get, and the values of its `against`."""
    options = options_for(agent, configured)
    names = [name for name in configured if name not in options]
    arms = [arm for arm in configured.get("against", ()) if arm not in options["against"] and not _agent_in(arm)]
    return [name for name in names if name != "judge_model" or not default_agents_judge(configured)] + arms


def _agent_in(against: str) -> str:
    return agent_as_meant(agent_named_by(against) or "")


def default_agents_judge(configured: Mapping[str, Any]) -> str | None:
    """The file's `judge_model`, if it names a model of the default agent's. That one judges for every agent."""
    if (model := configured.get("judge_model")) is None:
        return None
    from skill_eval.agents.judge_choice import names_claude  # slow to import

    return str(model) if names_claude(model) else None


def agent_problems(configured: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """What is wrong with a file's choice of agents, each with the setting's name. Its types must be valid."""
    agent = agent_of(configured)
    if agent.startswith(ACP_VALUE):
        yield "agent", "acp:COMMAND starts a program, so it cannot be set in a file. Give it with --agent."
    elif agent not in CHOICES:
        try:
            check_agent(agent, "agent = ")
        except UsageError as error:
            yield "agent", str(error)
    elif agent != DEFAULT_AGENT and "local" in configured:
        yield "local", f"'local' runs a model with no agent around it, so it cannot go with agent = {agent}. Keep one."
    for arm in configured.get("against", ()):
        if _agent_in(arm).startswith(ACP_VALUE):
            yield "against", f"{arm} starts a program, so it cannot be set in a file. Give it with --against."
