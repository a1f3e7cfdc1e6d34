"""The paths of a repository whose content decides a target's measurement."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from skill_eval.project.inventory import Inventory
from skill_eval.project.layout import main_file, project_of
from skill_eval.project.mentions import PROSE, SCRIPTS, hyphenated_words, names_called, paths_in, possible_names
from skill_eval.project.named_by_set import named_by_set, skills_in_setup
from skill_eval.project.reach import Explorer, Explorers
from skill_eval.project.rules import rule_paths
from skill_eval.project.target import Target


class Inputs:
    """Finds the inputs of the targets in one repository. A path may be a folder, and need not exist."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._project_of = cache(project_of)
        self._rules: dict[Path, set[Path]] = {}
        self._explorers = Explorers(inventory.is_listed)
        self._reached: dict[Path, set[Path]] = {}

    def own(self, target: Target) -> set[Path]:
        """The subject, the set, and what their links lead to."""
        return self._with_link_targets(filter(None, (target.subject, target.source, target.evals)))

    def rules(self, target: Target) -> set[Path]:
        """The project's rules and their imports. A plugin suite runs without them."""
        project = self._project_of(target.subject or target.evals)
        if project is None or (target.format and target.format.tests_plugins):
            return set()
        if project not in self._rules:
            self._rules[project] = self._with_link_targets(rule_paths(project))
        return self._rules[project]

    def named(self, target: Target) -> set[Path]:
        """What the set's setup names, such as a requirements file or a helper skill."""
        return self._with_link_targets(named_by_set(target, self._inventory))

    def shared(self, target: Target) -> set[Path]:
        """What the set and the skill name elsewhere in the project, with all that helper skills name in turn."""
        named = self.named(target)
        return named.union(*map(self._reached_from, filter(main_file, [*_skill_of(target), *named])))

    def shares_any(self, target: Target, are_changed: Callable[[set[Path]], bool]) -> bool:
        """Whether `shared` has a changed path. It reads no skill that an unchanged one is known to call."""
        named = self.named(target)
        if are_changed(named):
            return True
        for main in filter(None, map(main_file, [*_skill_of(target), *named])):
            callers = (reached for reached in self._reached.values() if main in reached)
            if all(map(are_changed, callers)) and are_changed(self._reached_from(main.parent)):
                return True
        return False

    def names_one_of(self, target: Target, deleted: Collection[Path]) -> bool:
        """Whether the skill or its set still names one of the deleted files, its folder or its skill."""
        if not deleted:
            return False
        gone = {path.parent.name for path in deleted if path.name.lower() == "skill.md"}
        if gone and _calls_one_of(gone, skills_in_setup(target)):
            return True
        for skill in _skill_of(target):
            files = self._explorer(skill).files
            for file in (*files.below(skill), *self._reached_from(skill)):
                text = files.text(file) if file.suffix.lower() in (*PROSE, *SCRIPTS) else ""
                if _names_one_of(deleted, file, text, skill, files.project):
                    return True
        return False

    def _explorer(self, skill: Path) -> Explorer:
        return self._explorers.of(skill, self._project_of(skill))

    def _reached_from(self, skill: Path) -> set[Path]:
        if skill not in self._reached:
            self._reached[skill] = self._explorer(skill).paths_from(skill)
        return self._reached[skill]

    def _with_link_targets(self, paths: Iterable[Path]) -> set[Path]:
        found, top = list(paths), self._inventory.top
        for path in found:
            if path.is_relative_to(top):
                prefix = "" if path == top else f"{path.relative_to(top).as_posix()}/"
                links = [top / name for name in self._inventory.files.links if f"{name}/".startswith(prefix)]
                found += [each for link in links for each in _link_targets(link) if each not in found]
        return set(found)


def _link_targets(link: Path) -> Iterator[Path]:
    """Where a link points, which may be another link, and where it ends."""
    if link.is_symlink():
        yield Path(os.path.normpath(link.parent / link.readlink()))
        yield Path(os.path.realpath(link))


def _skill_of(target: Target) -> list[Path]:
    """The target's skill. A plugin has none here: it is installed as it is, with nothing from around it."""
    return [target.subject] if target.subject and main_file(target.subject) else []


def _calls_one_of(skills: set[str], called: Collection[str]) -> bool:
    return any(name.rpartition(":")[2] in skills for name in called)


def _names_one_of(deleted: Collection[Path], file: Path, text: str, skill: Path, project: Path | None) -> bool:
    """Whether the text of one of a skill's files names a deleted file, the folder that it was in, or its skill."""
    likely = [path for path in deleted if path.stem in text or path.parent.name in text]
    if not likely:
        return False
    gone = {path.parent.name for path in likely if path.name.lower() == "skill.md"}
    if gone and _calls_one_of(gone, names_called(text) | possible_names(text, "skill") | hyphenated_words(text)):
        return True
    meant: set[Path] = set()
    for mention in paths_in(file.name, text):
        starts = list(skill.parents[:3]) if mention.start == "plugin" else [file.parent, skill]
        # A bare src/ or README.md means that of whichever project the skill is used in.
        if project and (mention.is_marked or "/" in mention.path.strip("/")):
            starts.append(project)
        meant.update(Path(os.path.normpath(start / mention.path)) for start in starts)
    return any(path in meant or (path.parent in meant and not skill.is_relative_to(path.parent)) for path in likely)
