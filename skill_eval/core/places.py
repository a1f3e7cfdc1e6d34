"""Where a skill's files go in a trial. A place is a path from the workspace; one that starts with ../ lies beside it."""

import posixpath
from pathlib import Path

from skill_eval.core.files import Tree

SKILLS, PLUGINS = ".claude/skills", "../plugins"
ALWAYS_LOADED = ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/")
"""The places of the rules that every agent sees without reading them."""
PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
_WORKSPACE, _TRIAL_FOLDER = "<skill-eval:workspace>", "<skill-eval:trial>"


def split_places(files: Tree) -> tuple[Tree, Tree]:
    """Files by place, as those in the workspace and those in the folder around it."""
    inside = {place: blob for place, blob in files.items() if not place.startswith("../")}
    return inside, {place.removeprefix("../"): blob for place, blob in files.items() if place not in inside}


def plugin_at(place: str) -> str | None:
    """The name of the plugin that a place lies in, if any."""
    return place.split("/")[2] if place.startswith(f"{PLUGINS}/") else None


def absolute(place: str) -> str:
    """Text that stands for a place's absolute path, which only the worker knows."""
    if place.startswith("../"):
        return _TRIAL_FOLDER + place.removeprefix("..")
    return posixpath.normpath(f"{_WORKSPACE}/{place}")


def place_of(path: str) -> str:
    """The place that a path means, whether it starts in the workspace or was made by `absolute`."""
    return posixpath.normpath(path.replace(_WORKSPACE, ".").replace(_TRIAL_FOLDER, ".."))


def with_real_paths(text: str, workspace: Path) -> str:
    return text.replace(_WORKSPACE, workspace.as_posix()).replace(_TRIAL_FOLDER, workspace.parent.as_posix())
