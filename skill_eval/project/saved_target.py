"""What results and printed commands call a set, so that they lead back to it and to no other."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.subject import Subject
from skill_eval.project.layout import SKILL_FOLDERS, main_file, project_of, top_of, user_folder
from skill_eval.project.names import FROM_TOP, as_typed, first_named, unlike_a_name, usual_skills
from skill_eval.project.skill_links import in_checkout
from skill_eval.project.target import Target


def saved_target(target: Target, subject: Subject | None) -> str:
    """The path that reaches the set from the top of its repository. Empty if the subject's name reaches it."""
    if subject and subject.kind == "skill" and _leads_to_set(target):
        return _for_skill(subject.replace(path=in_checkout(subject.path)))
    is_plugins_own = target.source == target.evals and target.subject and target.source == target.subject / "evals"
    return _from_top(target.source.parent if is_plugins_own else target.source)


def other_sets_warnings(target: Target) -> list[str]:
    """A warning for each further set of the skill, which its name does not lead to."""
    others = target.sets_of_skill[1:] if _leads_to_set(target) else ()
    commands = (Command("run", (_from_top(source),)) for source in others)
    return [f"{target.name} has another set, which is not part of this one. To run it: {each}" for each in commands]


def typed_target(target: Target) -> str:
    """The path that reaches the set from the current folder, quoted for a shell."""
    return shlex.quote(as_typed(_path_to(target)))


def shortest_target(target: Target) -> str:
    """What reaches the set from the current folder, not quoted: the skill's name if that does, or else a path."""
    if _leads_to_set(target) and first_named(target.name, usual_skills()) == target.subject:
        return target.name
    return as_typed(_path_to(target))


def distinct_names(targets: Sequence[Target]) -> list[str]:
    """The name of each target, or its path where several have the same name."""
    counts = Counter(target.name for target in targets)
    return [
        target.name if counts[target.name] == 1 else _from_top(_path_to(target)) or target.name for target in targets
    ]


def _path_to(target: Target) -> Path:
    return target.subject if target.subject and _leads_to_set(target) else target.source


def _leads_to_set(target: Target) -> bool:
    """Whether the subject's folder leads to this set."""
    if target.subject is None:
        return False
    if target.source.parent == target.subject and target.source.name.lower() == "evals":
        return True
    is_by_skill = target.format is not None and not target.format.tests_plugins
    return is_by_skill and target.sets_of_skill[:1] == (target.source,)


def _for_skill(skill: Subject) -> str:
    """A name is kept only in the usual folders, where no skill that is added elsewhere can make it ambiguous."""
    top, here = top_of(skill.path), Path.cwd().resolve()
    if _first_in([top], skill.name) == _first_in([here, project_of(here), top], skill.name) == skill.path:
        return ""
    if top is None or top != top_of(here):
        usual = usual_skills()
        for path in usual:
            if path.resolve() == skill.path and first_named(path.name, usual) == skill.path:
                return "" if path.name == skill.name else path.name
    return _from_top(skill.path)


def _first_in(projects: Sequence[Path | None], name: str) -> Path | None:
    """The first skill with exactly this name in the projects' usual folders."""
    places = (project / folder / name for project in projects if project for folder in SKILL_FOLDERS)
    return next((place.resolve() for place in places if main_file(place)), None)


def _from_top(path: Path) -> str:
    """The path without any part that is particular to this machine. Empty if there is no such form."""
    home = Path.home().resolve()
    if path.is_relative_to(user_folder()) and path.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    if (top := top_of(path)) is None:
        return ""
    relative, here = path.relative_to(top).as_posix(), Path.cwd().resolve()
    means_another_here = top in here.parents and top == top_of(here) and os.path.lexists(here / relative)
    return f"{FROM_TOP}{relative}" if means_another_here else unlike_a_name(relative)
