"""Which model's results a project keeps in results.json."""

from skill_eval.agents.registry import agent_for, check_agent
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.model_names import alias_of, is_in_family, plain_name
from skill_eval.core.results import Scope
from skill_eval.core.settings import Settings
from skill_eval.project.config import settings_if_valid
from skill_eval.project.configured_agent import agent_as_meant, folder_name_of


def replaces_main_model(settings: Settings, main: Scope) -> bool:
    """Whether a run with these settings takes results.json over from a run on another model, whose scope is `main`.

    The project's default model does. So does an alias that has moved on from that model, unless the project pins it.
    """
    if (
        configured := settings_if_valid(agent=settings.models.agent)
    ) is None:  # the configuration was edited during the run
        return not settings.given & {"model", "local"}
    asked, default = settings.models, configured.models
    if asked.agent != DEFAULT_AGENT:  # its names are no aliases
        return model_of(settings) == model_of(configured)
    if asked.local is not None:
        return asked.local == (default.local or "")
    if plain_name(asked.model) == plain_name(default.model):
        return True
    if (alias := alias_of(asked.model)) is None or plain_name(main.run_model) == plain_name(default.model):
        return False
    return alias_of(main.asked_model) == alias if main.asked_model else is_in_family(main.run_model, alias)


def model_of(settings: Settings) -> str:
    """The model that was asked for, or else the agent's own default."""
    if "model" in settings.given or settings.models.agent == DEFAULT_AGENT:
        return settings.models.model
    return agent_for(settings).profile.default_model


def results_asked_for(agent: str | None, model: str | None) -> tuple[str, str | None]:
    """The name of the agent and the model that a run would use, going by these flags and the configuration."""
    if agent is not None:
        check_agent(agent_as_meant(agent))
    if (settings := settings_if_valid(agent=agent, model=model)) is None:
        return folder_name_of(agent_as_meant(agent or DEFAULT_AGENT)), model
    return folder_name_of(settings.models.agent), model_of(settings)
