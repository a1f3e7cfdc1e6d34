"""Where corpora and reports live, and the thresholds: from our configuration, else from .claude/project-config.json."""

from pathlib import Path
from typing import Any

from skill_eval.core.review_results import Thresholds
from skill_eval.core.settings import ReviewSettings, Settings
from skill_eval.formats.parsing import Notes, read_json

_FILES = (".claude/project-config.defaults.json", ".claude/project-config.json")


def review_settings(project: Path, settings: Settings) -> ReviewSettings:
    """The project's files merged with our settings, which win. Each threshold and alias is overridden by itself."""
    notes, layers = Notes(), []
    for document in filter(None, (read_json(project / name, notes) for name in _FILES if (project / name).is_file())):
        section = document.data.get("eval_agents") if isinstance(document.data, dict) else None
        if section is not None and (layer := document.validate(ReviewSettings, _known_keys(section), ("eval_agents",))):
            layers.append(layer)
    notes.raise_errors()
    merged: dict[str, Any] = {"thresholds": {}, "aliases": {}}
    for each in (*layers, settings.review):
        for key, value in each.model_dump(exclude_unset=True).items():
            merged[key] = merged[key] | value if isinstance(value, dict) else value
    return ReviewSettings.model_validate(merged | {"thresholds": Thresholds(**merged["thresholds"])})


def _known_keys(section: object) -> object:
    """The section with only the keys that we read. The file is another tool's, with keys and _comments of its own."""
    if not isinstance(section, dict):
        return section
    known = {key: value for key, value in section.items() if key in ReviewSettings.model_fields}
    return {
        key: {name: part for name, part in value.items() if name[:1] not in "_$"} if isinstance(value, dict) else value
        for key, value in known.items()
    }
