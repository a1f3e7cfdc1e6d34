"""Which model's results a project keeps in results.json."""

from skill_eval.core.model_names import alias_of, is_in_family, plain_name
from skill_eval.core.results import Scope
from skill_eval.core.settings import Settings
from skill_eval.project.config import settings_if_valid


def replaces_main_model(settings: Settings, main: Scope) -> bool:
    """Whether a run with these settings takes results.json over from a run on another model, whose scope is `main`.

    The project's default model does. So does an alias that has moved on from that model, unless the project pins it.
    """
    if (configured := settings_if_valid()) is None:  # the configuration was edited during the run
        return not settings.given & {"model", "local"}
    asked, default = settings.models, configured.models
    if asked.local is not None:
        return asked.local == (default.local or "")
    if plain_name(asked.model) == plain_name(default.model):
        return True
    if (alias := alias_of(asked.model)) is None or plain_name(main.run_model) == plain_name(default.model):
        return False
    return alias_of(main.asked_model) == alias if main.asked_model else is_in_family(main.run_model, alias)


def model_asked_for(flag: str | None) -> str | None:
    """The model that a run would use, going by --model and the configuration."""
    settings = settings_if_valid(model=flag)
    return settings.models.model if settings else flag
