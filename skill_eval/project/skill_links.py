"""A skill that Claude Code reaches through a symbolic link takes its name and its project from the link."""

import os
from pathlib import Path

from skill_eval.project.layout import project_of, user_folder
from skill_eval.system.snapshot import snapshot_holding


def linked_name(folder: Path) -> str:
    """The name under which a link offers the skill. Empty if none does, or if one has the folder's own name."""
    names = [link.name for link in _entries_for(in_checkout(folder))]
    return names[0] if names and folder.name not in names else ""


def project_using(folder: Path) -> Path | None:
    """The project in which a skill is used: the one around it, or the current one if that links to it."""
    real, here = in_checkout(folder), project_of(Path.cwd().resolve())
    project = project_of(real)
    if here and not real.is_relative_to(here) and any(link.is_relative_to(here) for link in _entries_for(real)):
        project = here
    snapshot = snapshot_holding(folder)
    if snapshot and project and project.is_relative_to(snapshot.repository):
        return snapshot.root / project.relative_to(snapshot.repository)
    return project


def in_checkout(path: Path) -> Path:
    """The path in the checkout, for one in a snapshot. A snapshot has only some of its files on disk."""
    snapshot = snapshot_holding(path)
    return snapshot.repository / path.relative_to(snapshot.root) if snapshot else path


def _entries_for(folder: Path) -> list[Path]:
    """The entries in the .claude/skills folders that are the skill, or lead to it."""
    projects = dict.fromkeys(filter(None, (project_of(Path.cwd().resolve()), project_of(folder))))
    homes = [*(project / ".claude/skills" for project in projects), user_folder() / "skills"]
    return [entry for home in homes for entry in sorted(home.glob("*")) if Path(os.path.realpath(entry)) == folder]
