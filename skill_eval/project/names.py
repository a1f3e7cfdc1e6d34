"""From what the user typed to a path, and from a path to what the user can type."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from skill_eval.core.errors import UsageError, suggest
from skill_eval.formats.parsing import find
from skill_eval.formats.registry import format_of
from skill_eval.formats.subjects.plugin import has_manifest
from skill_eval.project.inventory import Inventory
from skill_eval.project.layout import main_file, project_of, skills_in, top_of, user_folder
from skill_eval.storage.results import result_folders
from skill_eval.system.disk import relative_path, typed_path

FROM_TOP = ":/"
"""As in git, it marks a path that starts at the top of the repository."""


def known_skills() -> list[Path]:
    """The skills in the usual folders of the project, in the order in which a name is looked up."""
    here = Path.cwd().resolve()
    roots = dict.fromkeys(root for root in (here, project_of(here)) if root)
    return [skill for root in roots for skill in skills_in(root)]


def usual_skills() -> list[Path]:
    """The skills whose names are never ambiguous, since the first of them wins: the project's, then the user's."""
    user = user_folder() / "skills"
    return known_skills() + (sorted(user.iterdir()) if user.is_dir() else [])


def first_named(name: str, skills: Iterable[Path]) -> Path | None:
    """The folder of the first skill with this name, or else with this name in another letter case."""
    fitting = [skill for skill in skills if skill.name.lower() == name.lower()]
    best = min(fitting, key=lambda skill: skill.name != name, default=None)
    return best.resolve() if best else None


def path_of(target: str) -> Path:
    """The folder of the skill with this name, or else the path that was typed."""
    if _is_bare_name(target):
        return _path_of_name(target)
    path, top = typed_path(target), top_of(Path.cwd().resolve())
    # Saved commands give a path from the top, and have to work in every folder.
    for candidate in (path, (top or Path()) / target.removeprefix(FROM_TOP)):
        if target and os.path.lexists(candidate):
            return candidate.resolve()
    raise UsageError(f"'{target}' does not exist. Give a skill's name, or the path to a skill or an eval set.")


def _is_bare_name(target: str) -> bool:
    return target not in ("", "..") and Path(target).name == target


def as_typed(path: Path) -> str:
    """The path as the user can type it in the current folder."""
    here = Path.cwd().resolve()
    if not path.is_relative_to(top_of(here) or here):
        return str(path)
    return unlike_a_name(relative_path(path, here))


def unlike_a_name(relative: str) -> str:
    """A relative path in a form that is not taken for a skill's name, a flag or a home folder."""
    return f"./{relative}" if _is_bare_name(relative) or relative.startswith(("-", "~")) else relative


def _path_of_name(name: str) -> Path:
    usual = usual_skills()
    if skill := first_named(name, usual):
        return skill
    if os.path.lexists(name) and _is_a_target(Path(name)):
        return Path(name).resolve()
    inventory = Inventory.around(Path.cwd().resolve())
    found = inventory.named(name)
    if len(found) > 1:
        paths = sorted(shlex.quote(as_typed(path)) for path in found)
        raise UsageError("\n  ".join([f"'{name}' is ambiguous. Give the path of the one that you mean:", *paths]))
    for path in (*found, Path(name), inventory.top / name):
        if os.path.lexists(path):
            return path.resolve()
    names = [*(skill.name for skill in usual), *(skill.path.name for skill in inventory.skills)]
    hint = suggest(name.rpartition(":")[2], names) if names else "Give the path to its folder."
    raise UsageError(f"There is no skill '{name}' in this project or among your own skills. {hint}")


def _is_a_target(path: Path) -> bool:
    """Whether a file or folder here can be what is meant. A source folder may merely share a skill's name."""
    if not path.is_dir():
        return path.suffix != ""
    has_subject = main_file(path) or has_manifest(path) or (path / "skills").is_dir()
    return bool(has_subject or find(path, "evals") or result_folders(path) or format_of(path.resolve()))
