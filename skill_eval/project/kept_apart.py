"""Finds the sets that are kept apart from their skills, as in evals/NAME, and tells whose each one is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.formats.base import Format
from skill_eval.formats.parsing import peek_json
from skill_eval.formats.registry import all_formats, format_of
from skill_eval.formats.subjects.plugin import has_manifest
from skill_eval.project.inventory import Inventory, Skill, skills_named
from skill_eval.project.layout import main_file, skills_in
from skill_eval.project.set_folders import set_folders_in

_TEST_FOLDERS = ("testing", "tests")
"""Folders that hold much else, so that only NAME/evals counts in them."""
_GROUPS = ("skills", "plugins", "triggers")
"""Folders that sort the sets in a folder of sets, as do those named after a plugin or a category."""


@dataclass(frozen=True)
class SetApart:
    source: Path
    subject: Path | None
    """The skill or plugin that it tests. None if its name fits several skills."""
    skills: tuple[Path, ...] = ()
    """The skill whose name leads to it, or all those that its name fits."""


class SetsApart:
    """The sets kept apart in one repository. Each folder is examined once, and only when it is asked about."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._by_home: dict[Path, list[SetApart]] = {}

    def of(self, skill: Path) -> list[SetApart]:
        """The sets that are, or may be, the skill's. The nearest comes first."""
        return [found for found in self._around(skill) if skill in found.skills]

    def at(self, source: Path) -> SetApart | None:
        """The set that is the given file or folder, or that has it as one of its cases."""
        sets = [found for found in self._around(source.parent) if source.is_relative_to(found.source)]
        return max(sets, key=lambda found: len(found.source.parts), default=None)

    def everything(self) -> list[SetApart]:
        inventory = self.inventory
        places = [*(skill.path for skill in inventory.skills), *inventory.plugins]
        homes = dict.fromkeys(home for place in places for home in self._homes(place))
        return [found for home in homes for found in self._kept_in(home)]

    def _homes(self, path: Path) -> list[Path]:
        return [folder for folder in (path, *path.parents) if folder.is_relative_to(self.inventory.top)]

    def _around(self, path: Path) -> list[SetApart]:
        return [found for home in self._homes(path) for found in self._kept_in(home)]

    def _kept_in(self, home: Path) -> list[SetApart]:
        if home not in self._by_home:
            self._by_home[home] = list(self._search(home))
        return self._by_home[home]

    def _search(self, home: Path) -> Iterator[SetApart]:
        is_skill = main_file(home) is not None
        folders = [folder for folder in set_folders_in(home) if not (is_skill and _is_skills_own_set(folder))]
        in_tests = [path for name in _TEST_FOLDERS for path in sorted(home.glob(f"{name}/*/evals"))]
        if not folders and not in_tests:
            return
        skills = [skill for skill in self.inventory.skills if skill.is_below(home)]
        if is_skill and not any(skill.path == home for skill in skills):
            skills.append(Skill(home, [home]))  # git ignores it
        for folder in folders:
            yield from _sets_in(folder, skills)
        for folder in in_tests:
            if (owners := skills_named(folder.parent.name, skills)) and format_of(folder):
                yield _set_of(owners, folder, home)


def _is_skills_own_set(folder: Path) -> bool:
    return folder.name.lower() == "evals" and format_of(folder) is not None


def _sets_in(folder: Path, skills: Sequence[Skill]) -> list[SetApart]:
    """The sets in a folder such as evals/: one for each skill, or the folder as a whole."""
    home, set_format = folder.parent, format_of(folder)
    named = list(_named_after_skills(folder, skills, home)) if skills else []
    if set_format is None:
        return named
    parts, taken = set_format.parts(folder), {found.source for found in named}
    if taken.isdisjoint(parts) and (whole := _as_one_set(folder, set_format, skills, is_shared=bool(named))):
        return [whole, *named]
    for part in (part for part in parts if part not in taken):
        if owners := _declared_owners(part, set_format, skills):
            named.append(_set_of(owners, part, home))
            taken.add(part)
    others = [part for part in parts if part not in taken]
    if not has_manifest(home):
        return named
    # A plugin's own set may have a case that happens to be named like a skill.
    if len(others) * 2 > len(parts):
        return [SetApart(folder, set_format.find_owner(folder)), *(each for each in named if each.source not in parts)]
    return [*named, *(SetApart(part, set_format.find_owner(part)) for part in others)]


def _named_after_skills(folder: Path, skills: Sequence[Skill], home: Path) -> Iterator[SetApart]:
    """The sets that are called NAME, NAME/evals or NAME.json, in the folder or in one that groups them."""
    files = [part for each in all_formats() if each.file_suffixes for part in each.parts(folder) if part.is_file()]
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_file(), path.name)):
        if path.is_file():
            if (path in files or _is_broken_set(path)) and (owners := skills_named(path.stem, skills)):
                yield _set_of(owners, path, home)
        elif path.is_dir():
            owners = skills_named(path.name, skills)
            source = next(filter(format_of, (path / "evals", path)), None) if owners else None
            if source:
                yield _set_of(owners, source, home)
            elif not path.is_symlink() and (members := _members(path.name, skills, home)):
                yield from _named_after_skills(path, members, home)


def _is_broken_set(file: Path) -> bool:
    """Whether the file would be a set if it could be read. It counts as one, so that the user hears why."""
    return file.suffix.lower() == ".json" and peek_json(file) is None


def _members(group: str, skills: Sequence[Skill], home: Path) -> list[Skill]:
    """The skills whose sets a folder with this name may hold."""
    if group.lower() in _GROUPS:
        return list(skills)
    depth = len(home.parts)
    return [skill for skill in skills if any(group in place.parts[depth:-1] for place in skill.places)]


def _set_of(owners: Sequence[Skill], source: Path, home: Path) -> SetApart:
    """The set for the skills that its name fits. Among several, the one that the bare name means in `home` has it."""
    paths = tuple(skill.path for skill in owners)
    if len(paths) > 1:
        paths = tuple(path.resolve() for path in skills_in(home) if path.resolve() in paths)[:1] or paths
    if len(paths) > 1:
        return SetApart(source.resolve(), None, paths)
    set_format = format_of(source)
    # A plugin suite needs the whole plugin, with its hooks and servers, wherever there is one.
    plugin = set_format.find_owner(source) if set_format and set_format.tests_plugins else None
    return SetApart(source.resolve(), plugin or paths[0], paths)


def _declared_owners(source: Path, set_format: Format, skills: Sequence[Skill]) -> list[Skill]:
    """The skills that the set's files name, if they all give the same name."""
    names = set_format.declared_skills(source)
    return skills_named(min(names), skills) if len(names) == 1 else []


def _as_one_set(folder: Path, set_format: Format, skills: Sequence[Skill], is_shared: bool) -> SetApart | None:
    """The whole folder as the set of one skill or plugin. None if nothing shows whose it is."""
    home = folder.parent
    if main_file(home):
        return SetApart(folder.resolve(), home, (home,))
    if owners := _declared_owners(folder, set_format, skills):
        return _set_of(owners, folder, home)
    if is_shared and set_format.tests_plugins:
        return None
    owner = set_format.find_owner(folder)
    # An application's own evals/ may hold prompts too, and is not about the one skill that the project has.
    is_about_skills = owner or folder.name.lower() == "skill-evals" or not set_format.file_suffixes
    if len(skills) == 1 and is_about_skills:
        return SetApart(folder.resolve(), owner or skills[0].path, (skills[0].path,))
    is_for_several = set_format.declared_skills(folder) and not all(
        _declared_owners(part, set_format, skills) for part in set_format.parts(folder)
    )
    is_plugins = not set_format.declared_skills(folder) and (has_manifest(home) or not set_format.file_suffixes)
    return SetApart(folder.resolve(), owner) if owner == home and (is_for_several or is_plugins) else None
