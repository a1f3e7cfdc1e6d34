"""How one of a set's saved runs is told from the others."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.agents.registry import profile_of
from skill_eval.core.results import Breach, Scope
from skill_eval.storage.agent_folders import is_agents_folder
from skill_eval.storage.folders import has_other_models


def breach_sentence(breach: Breach, agent: str, reader: str) -> str:
    """It names the agent that broke the rule, unless that is `reader`, whose results are being shown."""
    return breach.sentence if agent == reader else f"On {profile_of(agent).program}: {breach.sentence}"


def ran_on(scope: Scope, model: str, folders: Sequence[Path]) -> str:
    """What follows 'on' for a run among those in these folders. Empty if they are all of one agent and model."""
    if scope.agent_name:
        return f"{profile_of(scope.agent).program} with {model}"
    has_other_agents = any(is_agents_folder(place) for folder in folders for place in (folder, folder.parent))
    return model if has_other_agents or has_other_models(folders) else ""
