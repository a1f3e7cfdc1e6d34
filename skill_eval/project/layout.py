"""Finds the project around a skill, the project's other skills, and the user's Claude Code folder."""

import os
from pathlib import Path

from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.system.git import repository_of

SKILL_FOLDERS = (".claude/skills", "skills")


def user_folder() -> Path:
    """The user's own Claude Code folder, which is ~/.claude unless CLAUDE_CONFIG_DIR moves it."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").resolve()


def project_of(path: Path) -> Path | None:
    """The folder whose rules apply to `path`. The home folder is never a project."""
    if path.is_relative_to(user_folder()):
        here = Path.cwd().resolve()
        return None if here.is_relative_to(user_folder()) else project_of(here)
    home, repository = Path.home().resolve(), repository_of(path)
    for folder in (path, *path.parents):
        if home.is_relative_to(folder) and (folder == home or folder != repository):
            break
        if folder == repository or (folder != path and (folder / ".claude").is_dir()):
            return folder
    holder = next((folder.parent for folder in path.parents if folder.name in ("skills", "output-styles")), None)
    if holder and holder != home:
        return holder
    here = Path.cwd().resolve()
    return here if path.is_relative_to(here) and here != home and here != here.parent else None


def skills_in(project: Path) -> list[Path]:
    folders = [project / name for name in SKILL_FOLDERS if (project / name).is_dir()]
    return [path for folder in folders for path in sorted(folder.iterdir()) if find(path, "SKILL.md")]


def other_skills(project: Path | None, subject: Subject) -> list[Subject]:
    """The skills that compete with the subject. An unreadable one is left out, as Claude Code would leave it."""
    paths = {path.name: path for path in reversed(skills_in(project))} if project else {}
    found = (read_subject(path.resolve(), Notes()) for name, path in sorted(paths.items()) if name != subject.name)
    return [skill for skill in found if skill and skill.path != subject.path]
