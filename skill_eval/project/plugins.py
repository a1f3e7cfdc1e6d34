"""The plugins that a skill is shipped in, going by their manifests and by marketplace.json."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_eval.formats.parsing import peek_json
from skill_eval.formats.subjects.plugin import MANIFESTS

MARKETPLACE = ".claude-plugin/marketplace.json"


@dataclass(frozen=True)
class Plugin:
    name: str
    root: Path
    listed: tuple[Path, ...] = field(default=(), compare=False)
    """The skills, or folders of skills, that its manifest names besides skills/."""


def plugins_of(skill: Path, top: Path) -> list[Plugin]:
    """The nearest plugin above the skill, and the marketplace's entries that hold it."""
    above = [folder for folder in skill.parents if folder.is_relative_to(top)]
    nearest = next(filter(None, map(_plugin_at, above)), None)
    entries = [plugin for folder in above for plugin in marketplace_entries(folder) if _holds(plugin, skill)]
    return [*filter(None, [nearest]), *entries]


def _plugin_at(folder: Path) -> Plugin | None:
    for name in MANIFESTS:
        if (folder / name).is_file():
            return described_by(peek_json(folder / name), folder)
    # A plugin needs no manifest.
    is_plugin = folder.parent.name == "plugins" and (folder / "skills").is_dir()
    return Plugin(folder.name, folder) if is_plugin else None


def marketplace_entries(folder: Path) -> Iterator[Plugin]:
    marketplace = peek_json(folder / MARKETPLACE) if (folder / MARKETPLACE).is_file() else None
    entries = marketplace.get("plugins") if isinstance(marketplace, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(entry.get("source"), str):
            yield described_by(entry, _joined(folder, entry["source"]))


def described_by(manifest: Any, root: Path) -> Plugin:
    """The plugin in `root`, going by its parsed manifest or its entry in a marketplace."""
    keys = manifest if isinstance(manifest, dict) else {}
    skills = keys.get("skills")
    paths = [
        _joined(root, name) for name in (skills if isinstance(skills, list) else [skills]) if isinstance(name, str)
    ]
    return Plugin(str(keys.get("name") or root.name), root, tuple(path for path in paths if path.is_relative_to(root)))


def _holds(plugin: Plugin, skill: Path) -> bool:
    if plugin.listed:
        return skill in plugin.listed or skill.parent in plugin.listed
    return skill == plugin.root or skill.is_relative_to(plugin.root / "skills")


def _joined(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))
