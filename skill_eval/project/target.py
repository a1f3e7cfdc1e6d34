"""From what the user typed to a set and its subject."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path, suggest
from skill_eval.formats.parsing import find
from skill_eval.formats.recognition import Format, format_of, json_sets, plugin_cases
from skill_eval.formats.subjects.plugin import MANIFESTS, eval_folder, is_plugin
from skill_eval.project.changes import skills_in_repository
from skill_eval.project.layout import project_of, skills_in, user_folder
from skill_eval.project.owners import owner_of
from skill_eval.storage.results import result_folders
from skill_eval.system.disk import typed_path
from skill_eval.system.git import repository_of

_STAND_FOR_THEIR_FOLDER = (
    "skill.md",
    "scenarios.md",
    "criteria.json",
    "case.yaml",
    "prompt.md",
    "task.md",
    "tile.json",
)


@dataclass(frozen=True)
class Target:
    subject: Path | None
    """A skill's or a plugin's folder, or an output style's file."""
    source: Path
    """The set: a folder, or one JSON file."""

    @cached_property
    def evals(self) -> Path:
        """Where the outputs go. Files that share a folder must not share their results."""
        if not self.source.is_file():
            return self.source
        folder = self.source.parent
        is_main = self.source.name.lower() == "evals.json" or json_sets(folder) == [self.source]
        is_free = folder != self.subject and format_of(folder) == "json"
        return folder if is_main and is_free else self.source.with_suffix(".results")

    @cached_property
    def plugin_cases(self) -> list[Path]:
        """A plugin's own suite takes in those of its skills."""
        whole = self.subject and self.source.parent == self.subject and is_plugin(self.subject)
        others = sorted(self.subject.glob("skills/*/evals")) if self.subject and whole else []
        return [case for folder in (self.source, *others) for case in plugin_cases(folder)]

    @cached_property
    def format(self) -> Format | None:
        return format_of(self.source) or ("plugin" if self.plugin_cases else None)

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
    """The project's skills, wherever in the repository they are."""
    here = Path.cwd().resolve()
    targets = list(dict.fromkeys(map(locate, [*known_skills(), *skills_in_repository(repository_of(here) or here)])))
    covered = {case for t in targets for case in t.plugin_cases if not case.is_relative_to(t.source)}
    return [
        target
        for target in targets
        if target.format != "plugin" or not covered.issuperset(target.plugin_cases) or not target.source.exists()
    ]


def locate(
    target: str | os.PathLike[str], evals: Path | None = None, may_be_new: bool = False, eval_dir: str | None = None
) -> Target:
    path = _path_of(os.fspath(target))
    if path.is_file() and path.name.lower() in (*_STAND_FOR_THEIR_FOLDER, "plugin.json"):
        path = (
            path.parent.parent if path.parent.name.endswith("-plugin") and path.parent.name[0] == "." else path.parent
        )
    if (
        evals is not None
        and not evals.is_dir()
        and evals.suffix.lower() != ".json"
        and (evals.exists() or not may_be_new)
    ):
        raise UsageError(f"--evals {evals} is not a folder. Name the folder that holds the set.")
    given = evals.resolve() if evals else None
    if path.is_file():
        if path.suffix.lower() == ".json":
            return Target(owner_of(path, "json"), path)
        if path.suffix.lower() != ".md":
            raise UsageError(f"{short_path(path)} is not a skill, an output style or an eval set.")
        if given is None:
            raise UsageError(f"{short_path(path)} is a single file, so name its eval set: add --evals DIR.")
        return Target(path, given)
    if not given and _holds_only_results(path):
        return Target(None, path)
    inside = given or eval_folder(path, eval_dir).resolve()
    if find(path, "SKILL.md"):
        return Target(path, inside)
    if is_plugin(path) and (given or format_of(inside) in (None, "plugin")):
        return Target(path, inside)
    # A whole project is not searched for stray cases.
    is_project = (
        (path / ".git").exists() or (path / "skills").is_dir() or any((path / name).is_file() for name in MANIFESTS)
    )
    source = inside if given or is_project or format_of(inside) or not format_of(path) else path
    source = path if find(path, "scenarios.md") else source
    kind = format_of(source)
    return Target(owner_of(source, kind) if kind else None, source)


def _holds_only_results(folder: Path) -> bool:
    """As the folders of `review` and `replay` do."""
    return (
        bool(result_folders(folder)) and not is_plugin(folder) and not find(folder, "evals") and not format_of(folder)
    )


def _path_of(target: str) -> Path:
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
