"""A repository's skills and plugins, wherever they lie, and the names that they go by."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from skill_eval.formats.parsing import Notes, read_text
from skill_eval.formats.subjects.plugin import MANIFESTS
from skill_eval.formats.subjects.skill import split_frontmatter
from skill_eval.project.file_list import FileList, list_files
from skill_eval.project.layout import main_file, skills_directly_in, top_of
from skill_eval.project.plugins import plugins_of
from skill_eval.project.set_folders import SET_FOLDERS

_FIXTURE_FOLDERS = ("fixtures", "__fixtures__", "testdata", "node_modules")
_MANIFEST = re.compile(rf"(.*/|)(?:{'|'.join(map(re.escape, MANIFESTS))})")
_SET_FILE = re.compile(r"(.+)/(?:criteria\.json|evals\.json|case\.yaml|graders/[^/]+\.md)", re.IGNORECASE)


@dataclass
class Skill:
    """A skill that has been found. Only its name may have been read."""

    path: Path
    """Its folder, with every link resolved."""
    places: list[Path]
    """Each path under which the repository has it. All but one at most go through a link."""

    @cached_property
    def folder_names(self) -> list[str]:
        return list(dict.fromkeys(place.name for place in (self.path, *self.places)))

    @cached_property
    def declared_name(self) -> str:
        """The `name` in its frontmatter. Empty if there is none."""
        frontmatter, _ = split_frontmatter(self.path / "SKILL.md", self._text, Notes())
        return str(frontmatter.get("name") or "")

    def declares(self, name: str) -> bool:
        """Whether its frontmatter has the name, in any letter case. Parsing is slow, so the text is searched first."""
        return name.lower() in self._text.lower() and name.lower() == self.declared_name.lower()

    @cached_property
    def _text(self) -> str:
        file = main_file(self.path)
        return (read_text(file, Notes()) if file else None) or ""

    def is_below(self, folder: Path) -> bool:
        return any(place.is_relative_to(folder) for place in (self.path, *self.places))


def skills_named(name: str, skills: Sequence[Skill]) -> list[Skill]:
    """The skills that a bare name fits best: by folder, by folder in another letter case, or by frontmatter."""
    lower = name.lower()
    tests: list[Callable[[Skill], bool]] = [
        lambda skill: name in skill.folder_names,
        lambda skill: lower in map(str.lower, skill.folder_names),
        lambda skill: skill.declares(name),
    ]
    for fits in tests:
        if name and (found := list(filter(fits, skills))):
            return found
    return []


class Inventory:
    """What one listing of a repository holds. Some set's fixture is neither a skill nor a plugin."""

    def __init__(self, top: Path, files: FileList | None = None) -> None:
        self.top, self._given_files = top, files

    @classmethod
    def around(cls, path: Path) -> "Inventory":
        """The inventory of the repository or project that holds the path. Nothing is listed until it is needed."""
        top = top_of(path)
        return cls(top) if top else cls(path, FileList(path, [], []))

    @cached_property
    def files(self) -> FileList:
        return self._given_files or list_files(self.top)

    def is_listed(self, path: Path) -> bool:
        """Whether the listing has the file, which means that git does not ignore it."""
        return path.is_relative_to(self.top) and path.relative_to(self.top).as_posix() in self._names

    @cached_property
    def _names(self) -> set[str]:
        return set(self.files.names)

    @cached_property
    def folders_with_skill_file(self) -> list[Path]:
        """The folders that the listing has a SKILL.md in, whether or not they are still on disk."""
        return [self.top / folder for folder in sorted(self._skill_folders) if not self._is_fixture(folder)]

    @cached_property
    def skills(self) -> list[Skill]:
        places: dict[Path, list[Path]] = {}
        for place in (*filter(main_file, self.folders_with_skill_file), *self._linked_skills()):
            places.setdefault(place.resolve(), []).append(place)
        return [Skill(path, found) for path, found in places.items()]

    @cached_property
    def plugins(self) -> list[Path]:
        """The folders that have the manifest of a Claude Code plugin, a Tessl plugin or a tile."""
        return [self.top / folder for folder in sorted(self._plugin_folders) if not self._is_fixture(folder)]

    def named(self, name: str) -> list[Path]:
        """The folders that a name may mean: skills, those of one plugin for `plugin:name`, or else plugins."""
        found = skills_named(name, self.skills)
        if not found and ":" in name:
            plugin, _, own_name = name.partition(":")
            found = skills_named(own_name, [skill for skill in self.skills if self._is_in_plugin(skill, plugin)])
        return [skill.path for skill in found] or [path for path in self.plugins if path.name.lower() == name.lower()]

    def _is_in_plugin(self, skill: Skill, name: str) -> bool:
        plugins = [plugin for place in skill.places for plugin in plugins_of(place, self.top)]
        return any(name.lower() in (plugin.name.lower(), plugin.root.name.lower()) for plugin in plugins)

    def _linked_skills(self) -> Iterator[Path]:
        """The skills behind links to a skill, to a folder of skills or to a plugin."""
        for name in self.files.links:
            link = self.top / name
            if not os.path.isdir(link) or self._is_fixture(PurePosixPath(name)):  # noqa: PTH112  It never raises
                continue
            if main_file(link):
                yield link
            elif not self.top.is_relative_to(link.resolve()):
                yield from (*skills_directly_in(link), *skills_directly_in(link / "skills"))

    @cached_property
    def _skill_folders(self) -> set[PurePosixPath]:
        paths = (PurePosixPath(name) for name in self.files.names if name[-8:].lower() == "skill.md")
        return {path.parent for path in paths if path.name.lower() == "skill.md"}

    @cached_property
    def _plugin_folders(self) -> set[PurePosixPath]:
        matches = (_MANIFEST.fullmatch(name) for name in self.files.names if name.endswith(MANIFESTS))
        return {PurePosixPath(match[1]) for match in matches if match}

    @cached_property
    def _folders_with_cases(self) -> set[PurePosixPath]:
        """The folders that hold a set or a case, whatever they are called."""
        likely = (name for name in self.files.names if name.endswith((".json", ".yaml")) or "/graders/" in name)
        found = {PurePosixPath(match[1]) for match in map(_SET_FILE.fullmatch, likely) if match}
        return {folder for folder in found - self._skill_folders - self._plugin_folders if folder.name != "skills"}

    def _is_fixture(self, folder: PurePosixPath) -> bool:
        for above in folder.parents:
            is_like_a_set = above.name.lower() in (*SET_FOLDERS, *_FIXTURE_FOLDERS) or above in self._folders_with_cases
            if is_like_a_set and not _is_plugin_or_category(above, folder):
                return True
        return False


def _is_plugin_or_category(above: PurePosixPath, skill: PurePosixPath) -> bool:
    """Whether a folder that looks like a set's merely groups skills, as in plugins/evals/skills/NAME."""
    if above.parent.name == "plugins":
        return skill.parent == above / "skills"
    return above.parent.name == "skills" and skill.parent == above
