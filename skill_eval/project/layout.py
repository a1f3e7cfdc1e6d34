"""Finds the project around a skill, the project's other skills, and the user's Claude Code folder."""

import os
from pathlib import Path

from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.skill import read_subject
from skill_eval.project.plugins import plugins_of
from skill_eval.project.set_folders import sets_within
from skill_eval.system.git import repository_of

SKILL_FOLDERS = (".claude/skills", "skills")
_OTHER_AGENTS_FOLDERS = (".agents/skills", ".github/skills")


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


def top_of(path: Path) -> Path | None:
    """The folder in which the skills and sets around `path` are looked for: its repository.

    Outside git it is the path's project, or that of the current folder if that holds more.
    """
    repository = repository_of(path)
    if repository and repository != Path.home().resolve():
        return repository
    projects = filter(None, (project_of(path), project_of(Path.cwd().resolve())))
    return min(filter(path.is_relative_to, projects), default=repository)


def main_file(folder: Path) -> Path | None:
    """The folder's SKILL.md. None if it has none, or cannot be read."""
    try:
        return folder / "SKILL.md" if (folder / "SKILL.md").is_file() else find(folder, "SKILL.md")
    except OSError:
        return None


def skills_directly_in(folder: Path) -> list[Path]:
    try:
        return list(filter(main_file, sorted(folder.iterdir())))
    except OSError:
        return []


def skills_in(project: Path) -> list[Path]:
    return [skill for name in SKILL_FOLDERS for skill in skills_directly_in(project / name)]


def other_skills(project: Path | None, subject: Subject) -> list[Subject]:
    """The skills that compete with the subject. An unreadable one is left out, as Claude Code would leave it."""
    paths = neighbour_folders(project, subject)
    found = (read_subject(path, Notes(), sets_within(path), name) for name, path in sorted(paths.items()))
    return [skill for skill in found if skill]


def neighbour_folders(project: Path | None, subject: Subject) -> dict[str, Path]:
    """The folders of those skills, by name."""
    paths: dict[str, Path] = {}
    taken = {subject.path}
    for place in neighbour_places(project, subject):
        is_one_skill = place not in subject.path.parents and main_file(place)
        for path in [place] if is_one_skill else skills_directly_in(place):
            if path.name != subject.name and path.name not in paths and path.resolve() not in taken:
                paths[path.name] = path.resolve()
                taken.add(path.resolve())
    return paths


def neighbour_places(project: Path | None, subject: Subject) -> list[Path]:
    """The folders of skills, and the single skills, that Claude Code offers beside the subject.

    Those are the project's own, and the ones that are installed together with it. Another plugin's are not.
    """
    if project is None:
        return [subject.path.parent] if subject.path.parent == user_folder() / "skills" else []
    top = top_of(project) or project
    own = [folder / ".claude/skills" for folder in (project, *project.parents) if folder.is_relative_to(top)]
    places = [subject.path, *_links_to(subject.path, project)] if subject.kind == "skill" else []
    shipped = [place.parent for place in places if top in place.parents or place.parent == user_folder() / "skills"]
    plugins = plugins_of(subject.path, top) if places and subject.path.parent not in own else []
    for plugin in plugins:
        shipped += [plugin.root / "skills", *plugin.listed]
    is_shipped_apart = bool(plugins) or (subject.path.parent.name == "skills" and subject.path.parent not in own)
    if not is_shipped_apart or not subject.path.is_relative_to(top):
        own.append(project / "skills")
    return list(dict.fromkeys([*own, *shipped]))


def _links_to(skill: Path, project: Path) -> list[Path]:
    """The links by which the project installs the skill for an agent."""
    installed = (path for name in _OTHER_AGENTS_FOLDERS for path in skills_directly_in(project / name))
    return [path for path in installed if path.resolve() == skill]
