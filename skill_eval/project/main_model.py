"""Which model's results a project keeps in results.json."""

from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import alias_of, is_in_family, plain_name
from skill_eval.core.results import Scope
from skill_eval.core.settings import Settings
from skill_eval.project.config import load_settings


def replaces_main_model(settings: Settings, main: Scope) -> bool:
    """Whether a run with these settings takes results.json over from a run on another model, whose scope is `main`.

    The project's default model does. So does an alias that has moved on from that model, unless the project pins it.
    """
    asked = settings.models
    try:
        default = load_settings({}).models
    except UsageError:  # the configuration was edited during the run
        return not settings.given & {"model", "local"}
    if asked.local is not None:
        return asked.local == (default.local or "")
    if plain_name(asked.model) == plain_name(default.model):
        return True
    if (alias := alias_of(asked.model)) is None or plain_name(main.run_model) == plain_name(default.model):
        return False
    return alias_of(main.asked_model) == alias if main.asked_model else is_in_family(main.run_model, alias)


def model_asked_for(flag: str | None) -> str | None:
    """The model that a run would use, going by --model and the configuration."""
    try:
        return load_settings({"model": flag}).models.model
    except UsageError:
        return flag  # a run says what is wrong with the configuration
