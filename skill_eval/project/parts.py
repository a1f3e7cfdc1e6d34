"""The skills, commands and subagents that a skill can call by name, and the plugin that each belongs to."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from skill_eval.formats.parsing import FRONTMATTER, peek_json
from skill_eval.formats.subjects.plugin import MANIFEST, safe_plugin_name
from skill_eval.project.mentions import PartKind
from skill_eval.project.plugins import MARKETPLACE, Plugin, described_by, marketplace_entries
from skill_eval.project.project_files import ProjectFiles


@dataclass(frozen=True)
class Part:
    """A skill, a command or a subagent."""

    kind: PartKind
    name: str
    path: Path
    """A skill's folder, or the file of one of the others. Links are resolved."""
    plugin: Plugin | None = None
    alias: str = ""
    """The name in a skill's frontmatter."""

    @cached_property
    def names(self) -> list[str]:
        """Every name by which it can be called."""
        names = [self.name, self.alias] if self.alias else [self.name]
        if self.plugin:
            names += [f"{self.plugin.name}:{name}" for name in names]
        return names


class Catalogue:
    """Looks up names as seen from one skill."""

    def __init__(self, files: ProjectFiles, skill_folder: Path) -> None:
        self._files, self._folder = files, skill_folder
        self._skills: dict[Path, Part] = {}
        self._names: dict[PartKind, set[str]] = {}
        self._plugins: dict[Path, list[tuple[Plugin, list[Path]]]] = {}

    def skill_at(self, folder: Path) -> Part:
        if folder not in self._skills:
            self._skills[folder] = self._read_skill(folder)
        return self._skills[folder]

    def _read_skill(self, folder: Path) -> Part:
        self._files.is_folder(folder)  # in a snapshot, that puts a link on disk
        real = Path(os.path.realpath(folder))
        alias = frontmatter_name(self._files.text(self._files.main_file(real) or real))
        return Part("skill", folder.name, real, self.plugin_of(real), alias)

    @cached_property
    def neighbours(self) -> list[Part]:
        """What Claude Code offers along with the skill: the folders beside it, its plugin's parts and the project's."""
        plugin, project = self.plugin_of(self._folder), self._files.project
        homes = [self._folder.parent, *([plugin.root / "skills"] if plugin else [])]
        homes += [project / ".claude/skills"] if project else []
        folders = [folder for home in dict.fromkeys(homes) for folder in self._files.skills_in(home)]
        parts = [self.skill_at(folder) for folder in folders]
        if plugin:
            parts += self._commands_and_agents(plugin.root, plugin)
        if project:
            parts += self._commands_and_agents(project / ".claude", None)
        return parts

    @cached_property
    def names(self) -> set[str]:
        return {name for part in self.neighbours for name in part.names}

    def names_of(self, kind: PartKind) -> set[str]:
        if kind not in self._names:
            self._names[kind] = {name for part in self.neighbours if part.kind == kind for name in part.names}
        return self._names[kind]

    def near(self, kind: PartKind, called: str) -> list[Part]:
        """The nearest neighbour with this name, if there is one. A folder's name wins over one in frontmatter."""
        found = [part for part in self.neighbours if part.kind == kind and called in part.names]
        return sorted(found, key=lambda part: part.name != called.rpartition(":")[2])[:1]

    def skills_called(self, called: str) -> list[Part]:
        """The neighbour with this name, or else every skill of the repository that has it."""
        if called in self.names_of("skill"):
            return self.near("skill", called)
        name = called.rpartition(":")[2]
        found = (self.skill_at(folder) for folder in self._files.all_skills if folder.name == name)
        return list({part.path: part for part in found if called in part.names}.values())

    def plugin_of(self, folder: Path) -> Plugin | None:
        """The plugin that a skill belongs to, by a manifest or a marketplace above it."""
        for root in (folder, *folder.parents):
            if root.name == ".claude" or not self._files.holds(root):
                return None
            if root not in self._plugins:
                self._plugins[root] = list(self._declared_in(root))
            for plugin, skills in self._plugins[root]:
                if folder.is_relative_to(plugin.root) and any(map(folder.is_relative_to, skills)):
                    return plugin
        return None

    def _declared_in(self, root: Path) -> Iterator[tuple[Plugin, list[Path]]]:
        """The plugins that a folder declares, each with the folders of its skills."""
        if self._files.is_file(root / MANIFEST) and isinstance(manifest := peek_json(root / MANIFEST), dict):
            yield _named_for_a_folder(described_by(manifest, root)), [root]
        if self._files.is_file(root / MARKETPLACE):
            for plugin in marketplace_entries(root):
                yield _named_for_a_folder(plugin), list(plugin.listed) or [plugin.root / "skills"]

    def _commands_and_agents(self, root: Path, plugin: Plugin | None) -> Iterator[Part]:
        for path in self._files.below(root / "commands"):
            if path.suffix == ".md":
                name = ":".join(path.relative_to(root / "commands").with_suffix("").parts)
                yield Part("command", name, Path(os.path.realpath(path)), plugin)
        for path in self._files.below(root / "agents"):
            if path.suffix == ".md":
                name = frontmatter_name(self._files.text(path)) or path.stem
                yield Part("agent", name, Path(os.path.realpath(path)), plugin)


def frontmatter_name(text: str) -> str:
    frontmatter = FRONTMATTER.match(text)
    name = (
        re.search(r"""^name:[ \t]*["']?([\w-]+)["']?[ \t]*(?:#.*)?$""", frontmatter[2], re.M) if frontmatter else None
    )
    return name[1] if name else ""


def _named_for_a_folder(plugin: Plugin) -> Plugin:
    """The plugin, under a name that a trial's folder can have."""
    return replace(plugin, name=safe_plugin_name(plugin.name))
