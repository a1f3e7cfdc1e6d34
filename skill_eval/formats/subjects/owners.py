"""Finds the skill or plugin that a set belongs to, when the user named only the set."""

import glob
from collections.abc import Callable, Sequence
from pathlib import Path

from skill_eval.formats.parsing import find
from skill_eval.formats.subjects.plugin import has_manifest
from skill_eval.system.git import repository_of

MAX_LEVELS = 6
_SKILL_HOMES = ("skills", ".claude/skills", "skills/*", "plugins/*/skills")


def folders_above(source: Path) -> list[Path]:
    """The set's folder and those above it, nearest first, within the repository and below the home folder."""
    top, home = repository_of(source), Path.home().resolve()
    folders = [folder for folder in (source, *source.parents)[:MAX_LEVELS] if folder.is_dir()]
    return [
        folder
        for folder in folders
        if folder == top or (folder.is_relative_to(top or folder) and not home.is_relative_to(folder))
    ]


def nearest_owner(
    source: Path,
    skill_names: Sequence[str] = (),
    is_for_several_skills: bool = False,
    also_owns: Callable[[Path], bool] | None = None,
) -> Path | None:
    """The folder of the nearest skill or plugin above the set, or of a skill that the set or its path names.

    `also_owns` accepts a folder that has no SKILL.md.
    """
    for folder in folders_above(source):
        if find(folder, "SKILL.md") or (also_owns and also_owns(folder)):
            return folder
        skills = list(folder.glob("skills/*/SKILL.md"))
        if not is_for_several_skills:
            names_in_path = [part.removesuffix(".json") for part in reversed(source.relative_to(folder).parts)]
            if named := _skill_named(folder, [*skill_names, *names_in_path]):
                return named
            if len(skills) == 1:
                return skills[0].parent
        if skills or has_manifest(folder):
            return folder
    return None


def _skill_named(folder: Path, names: Sequence[str]) -> Path | None:
    """The skill below the folder that has the earliest of the names."""
    for name in names:
        for home in _SKILL_HOMES:
            if main := next(folder.glob(f"{home}/{glob.escape(name)}/SKILL.md"), None):
                return main.parent
    return None
