"""Decides where a skill and what it leads to go in a trial, so that every path in its text still resolves."""

import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from skill_eval.core.places import PLUGINS, SKILLS, plugin_at
from skill_eval.project.parts import Part
from skill_eval.project.plugins import Plugin
from skill_eval.project.reach import NamedFile, Reach
from skill_eval.system.disk import relative_path

STAND_IN_PLUGIN = "project"
"""The plugin for a skill that lies so deep in its project that its relative paths need more folders above it."""
_RULES = re.compile(r"(.*/)?(CLAUDE|CLAUDE\.local)\.md|AGENTS\.md|\.claude/rules/.*", re.I)
# Claude Code would obey these, and some of them start programs outside the sandbox.
_SETTINGS = re.compile(
    r"\.claude/[^/]*\.json|\.\./plugins/[^/]+/(settings\.json|\.[lm][sc]p\.json|hooks/hooks\.json|monitors/.*)", re.I
)


class Placing:
    """The places of some parts that are installed together.

    A skill goes into .claude/skills, unless one of the parts names something by way of its plugin, or its own
    relative paths would not resolve from there. It then goes into a plugin, at the path that it has at home.
    """

    def __init__(self, reaches: Sequence[Reach], project: Path | None) -> None:
        self._project = project
        self._plugins: Collection[Plugin] = {plugin for reach in reaches for plugin in reach.plugins}
        self._homes = {reach.part: self._choose_home(reach) for reach in reaches}

    def home(self, part: Part) -> str:
        """The place of a skill's folder, or of the file of a command or a subagent."""
        return self._homes[part]

    def place(self, part: Part, named: NamedFile) -> str | None:
        """The place of a file that the part names. None if the file cannot be put where the part looks for it."""
        return self._place_from(self.home(part), part, named)

    def is_rule(self, named: NamedFile, place: str) -> bool:
        """Whether the file is one of the project's rules, at its own place. Those are given to the arms as rules."""
        return bool(self._project and named.path == self._project / place and _RULES.fullmatch(place))

    def _choose_home(self, reach: Reach) -> str:
        part = reach.part
        if part.plugin and part.plugin in self._plugins:
            return _in_plugin(part.plugin, part)
        if part.kind != "skill":
            return f".claude/{_file_of(part)}"
        home = f"{SKILLS}/{part.name}"
        relative = [named for named in reach.files if named.anchor == "skill"]
        if self._project and part.path.is_relative_to(self._project):
            for candidate in (home, _in_plugin(Plugin(STAND_IN_PLUGIN, self._project), part)):
                if all(self._place_from(candidate, part, named) for named in relative):
                    return candidate
        return home

    def _place_from(self, home: str, part: Part, named: NamedFile) -> str | None:
        if named.anchor == "project":
            place = relative_path(named.path, self._project or part.path)
        else:
            place = posixpath.normpath(f"{home}/{relative_path(named.path, part.path)}")
        plugin = plugin_at(home) if named.anchor != "project" else None
        stays_inside = place.startswith(f"{PLUGINS}/{plugin}/") if plugin else not place.startswith("../")
        if not stays_inside or _SETTINGS.fullmatch(place):
            return None
        return None if not plugin and _RULES.fullmatch(place) and not self.is_rule(named, place) else place


def _in_plugin(plugin: Plugin, part: Part) -> str:
    if part.kind != "skill":
        return f"{PLUGINS}/{plugin.name}/{_file_of(part)}"
    if part.path == plugin.root:
        return f"{PLUGINS}/{plugin.name}"
    return posixpath.normpath(f"{PLUGINS}/{plugin.name}/{relative_path(part.path.parent, plugin.root)}/{part.name}")


def _file_of(part: Part) -> str:
    """The path at which Claude Code finds a command or a subagent under its name."""
    return f"{part.kind}s/{part.name.replace(':', '/')}.md"
