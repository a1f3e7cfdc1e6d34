"""Finds the eval set and the subject that the user means by a name or a path."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path, suggest
from skill_eval.formats.base import Format
from skill_eval.formats.parsing import find
from skill_eval.formats.registry import all_formats, format_of
from skill_eval.formats.subjects.plugin import eval_folder, has_manifest, is_plugin
from skill_eval.project.changes import skills_in_repository
from skill_eval.project.layout import project_of, skills_in, user_folder
from skill_eval.storage.results import result_folders
from skill_eval.system.disk import typed_path
from skill_eval.system.git import repository_of

_SUBJECT_FILES = ("skill.md", "plugin.json", "tile.json")


@dataclass(frozen=True)
class Target:
    """Where an eval set and its subject are. Neither has been read yet."""

    subject: Path | None
    """A skill's or a plugin's folder, or an output style's file."""
    source: Path
    """The set: a folder, or one JSON file."""

    @cached_property
    def evals(self) -> Path:
        """The folder for the set's outputs. Sets that are files in one folder must not share their results."""
        if not self.source.is_file():
            return self.source
        folder, own = self.source.parent, self.format
        if own and own.is_main_file(self.source) and folder != self.subject and format_of(folder) is own:
            return folder
        return self.source.with_suffix(".results")

    @cached_property
    def gathered_cases(self) -> dict[Format, list[Path]]:
        """The folders of the cases, for each format that takes in other sets' cases and finds any case here."""
        found = {each: each.gathered_cases(self.source, self.subject) for each in all_formats()}
        return {each: cases for each, cases in found.items() if cases}

    @cached_property
    def format(self) -> Format | None:
        """The set's format. None if there is no set."""
        return format_of(self.source) or next(iter(self.gathered_cases), None)

    @property
    def name(self) -> str:
        if self.subject is None:
            return self.evals.parent.name if self.evals.name.lower() == "evals" else self.evals.name
        return self.subject.stem if self.subject.is_file() else self.subject.name

    @property
    def has_set(self) -> bool:
        return self.format is not None


def known_skills() -> list[Path]:
    """The project's skills, in the order in which a name is looked up."""
    here = Path.cwd().resolve()
    roots = dict.fromkeys(root for root in (here, project_of(here)) if root)
    return [skill for root in roots for skill in skills_in(root)]


def every_target() -> list[Target]:
    """The project's skills, wherever in the repository they are, but for those whose cases another set runs."""
    here = Path.cwd().resolve()
    folders = [*known_skills(), *skills_in_repository(repository_of(here) or here)]
    targets = list(dict.fromkeys(map(locate, folders)))
    taken_in: set[Path] = set()
    for target in targets:
        for cases in target.gathered_cases.values():
            taken_in.update(case for case in cases if not case.is_relative_to(target.source))
    return [target for target in targets if not _is_run_by_another(target, taken_in)]


def _is_run_by_another(target: Target, taken_in: set[Path]) -> bool:
    if target.format is None or not target.source.exists():
        return False
    cases = target.gathered_cases.get(target.format)
    return cases is not None and taken_in.issuperset(cases)


def locate(
    target: str | os.PathLike[str], evals: Path | None = None, may_be_new: bool = False, eval_dir: str | None = None
) -> Target:
    """The Target for a skill's name or a path. `may_be_new` allows an `evals` folder that does not exist yet."""
    path = _folder_for_known_file(_path_of(os.fspath(target)))
    if evals is not None:
        is_to_be_made = may_be_new and not evals.exists()
        if not (evals.is_dir() or _has_set_suffix(evals) or is_to_be_made):
            raise UsageError(f"--evals {evals} is not a folder. Name the folder that holds the set.")
    given = evals.resolve() if evals else None
    if path.is_file():
        return _locate_file(path, given)
    return _locate_folder(path, given, eval_dir)


def _folder_for_known_file(path: Path) -> Path:
    """The folder that a file such as SKILL.md or scenarios.md stands for. Any other path is returned as it is."""
    known = [*_SUBJECT_FILES, *(name for each in all_formats() for name in each.file_names)]
    if not path.is_file() or path.name.lower() not in known:
        return path
    is_in_manifest_folder = path.parent.name.startswith(".") and path.parent.name.endswith("-plugin")
    return path.parent.parent if is_in_manifest_folder else path.parent


def _has_set_suffix(path: Path) -> bool:
    return any(path.suffix.lower() in each.file_suffixes for each in all_formats())


def _locate_file(path: Path, given: Path | None) -> Target:
    """The Target for a set in one file, or for an output style."""
    if _has_set_suffix(path):
        return _with_owner(path)
    if path.suffix.lower() != ".md":
        raise UsageError(f"{short_path(path)} is not a skill, an output style or an eval set.")
    if given is None:
        raise UsageError(f"{short_path(path)} is a single file, so name its eval set: add --evals DIR.")
    return Target(path, given)


def _locate_folder(path: Path, given: Path | None, eval_dir: str | None) -> Target:
    """The Target for the folder of a skill, a plugin, a project, a set or saved results."""
    if not given and _holds_only_results(path):
        return Target(None, path)
    inside = given or eval_folder(path, eval_dir).resolve()
    if find(path, "SKILL.md"):
        return Target(path, inside)
    if is_plugin(path) and (given or _is_empty_or_for_plugins(inside)):
        return Target(path, inside)
    if any(each.wins_over_inner_folders and each.recognises(path) for each in all_formats()):
        return _with_owner(path)
    # A whole project is not searched for stray cases.
    is_project = (path / ".git").exists() or (path / "skills").is_dir() or has_manifest(path)
    if given or is_project or format_of(inside) or not format_of(path):
        return _with_owner(inside)
    return _with_owner(path)


def _is_empty_or_for_plugins(source: Path) -> bool:
    set_format = format_of(source)
    return set_format is None or set_format.tests_plugins


def _with_owner(source: Path) -> Target:
    set_format = format_of(source)
    return Target(set_format.find_owner(source) if set_format else None, source)


def _holds_only_results(folder: Path) -> bool:
    """Whether the folder has results and no skill or set, as the output folders of `review` and `replay` do."""
    if not result_folders(folder):
        return False
    return not (is_plugin(folder) or find(folder, "evals") or format_of(folder))


def _path_of(target: str) -> Path:
    """The folder of the skill with this name, or else the path that was typed."""
    if target and Path(target).name == target and target != "..":
        user = user_folder() / "skills"
        skills = known_skills() + (sorted(user.iterdir()) if user.is_dir() else [])
        for skill in sorted(skills, key=lambda path: path.name != target):
            if skill.name.lower() == target.lower():
                return skill.resolve()
        if not os.path.lexists(target):
            hint = suggest(target, [skill.name for skill in skills]) if skills else "Give the path to its folder."
            raise UsageError(f"There is no skill '{target}' in .claude/skills/, skills/ or your own skills. {hint}")
    if not target or not os.path.lexists(path := typed_path(target)):
        raise UsageError(f"'{target}' does not exist. Give a skill's name, or the path to a skill or an eval set.")
    return path.resolve()
