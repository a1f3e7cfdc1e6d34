"""Finds the eval set and the subject that the user means by a name or a path."""

import os
import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path
from skill_eval.formats.base import Format
from skill_eval.formats.parsing import find
from skill_eval.formats.registry import all_formats, format_of
from skill_eval.formats.subjects.plugin import eval_folder, has_manifest, is_plugin
from skill_eval.project.inventory import Inventory
from skill_eval.project.kept_apart import SetApart, SetsApart
from skill_eval.project.layout import main_file
from skill_eval.project.names import as_typed, known_skills, path_of
from skill_eval.storage.results import result_folders

_SUBJECT_FILES = ("skill.md", "plugin.json", "tile.json")


@dataclass(frozen=True)
class Target:
    """Where an eval set and its subject are. Neither has been read yet."""

    subject: Path | None
    """A skill's or a plugin's folder, or an output style's file."""
    source: Path
    """The set: a folder, or one JSON file."""
    sets_of_skill: tuple[Path, ...] = field(default=(), compare=False)
    """All the sets of the skill, if this one was found from the skill. Its name leads to the first."""
    problem: str = field(default="", compare=False)
    """Why it is not known what the set is for, or where it is."""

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
        return self.format is not None or bool(self.problem)


def locate(
    target: str | os.PathLike[str], evals: Path | None = None, may_be_new: bool = False, eval_dir: str | None = None
) -> Target:
    """The Target for a skill's name or a path. `may_be_new` allows an `evals` folder that does not exist yet."""
    path = _folder_for_known_file(path_of(os.fspath(target)))
    if evals is not None:
        is_to_be_made = may_be_new and not evals.exists()
        if not (evals.is_dir() or _has_set_suffix(evals) or is_to_be_made):
            raise UsageError(f"--evals {evals} is not a folder. Name the folder that holds the set.")
    given = evals.resolve() if evals else None
    if path.is_file():
        return _locate_file(path, given)
    if not given and not eval_dir and find(path, "SKILL.md"):
        return _locate_skill(path)
    return _locate_folder(path, given, eval_dir)


def _locate_skill(skill: Path) -> Target:
    """The Target for a skill's first set. If there is only one that may be another skill's, that is its problem."""
    apart = SetsApart(Inventory.around(skill))
    first = targets_of_skill(skill, apart)[0]
    if not first.has_set and (doubtful := apart.of(skill)):
        return replace(first, problem=target_apart(doubtful[0]).problem)
    return first


def targets_of_skill(skill: Path, apart: SetsApart) -> list[Target]:
    """One for each of the skill's sets, its own evals/ first. Without any, the one that `init` would write."""
    own = Target(skill, eval_folder(skill, None).resolve())
    found = apart.of(skill)
    targets = [own] if own.has_set else []
    targets = list(dict.fromkeys([*targets, *(target_apart(each) for each in found if each.subject)]))
    if not targets:
        return [own]
    others = tuple(target.source for target in targets)
    return [replace(target, sets_of_skill=others) for target in targets]


def every_target(inventory: Inventory | None = None) -> list[Target]:
    """Every set of the repository, each case once, and the skills that have none."""
    known = [] if inventory else [path.resolve() for path in known_skills()]
    inventory = inventory or Inventory.around(Path.cwd().resolve())
    apart, targets = SetsApart(inventory), []
    for folder in dict.fromkeys([*known, *(skill.path for skill in inventory.skills), *inventory.plugins]):
        try:
            targets += targets_of_skill(folder, apart) if main_file(folder) else _own_suite(folder)
        except UsageError as error:
            targets.append(Target(folder, folder / "evals", problem=f"{short_path(folder)}: {error}"))
    sources = {target.source for target in targets}
    targets += [target_apart(found) for found in apart.everything() if found.source not in sources]
    return _without_repeated_cases(list(dict.fromkeys(targets)))


def _own_suite(plugin: Path) -> list[Target]:
    """The plugin's suite, if it is one for `claude plugin eval` or lies where the manifest says."""
    source = eval_folder(plugin, None).resolve()
    if source.name.lower() != "evals":
        target = _locate_folder(plugin, None, None)
        return [target] if target.has_set else []
    target = Target(plugin, source)
    return [target] if is_plugin(plugin) and target.format and target.format.tests_plugins else []


def _without_repeated_cases(targets: list[Target]) -> list[Target]:
    """The targets but for those whose cases a plugin's suite takes in."""
    cases = {target: set(target.gathered_cases.get(target.format, ())) for target in targets if target.format}
    suites = [target for target in cases if cases[target]]

    def takes_in(outer: Target, inner: Target) -> bool:
        return cases[inner] <= cases[outer] and len(outer.source.parts) < len(inner.source.parts)

    repeated = {inner for inner in suites for outer in suites if takes_in(outer, inner)}
    return [target for target in targets if target not in repeated]


def target_apart(found: SetApart) -> Target:
    if found.subject or not found.skills:
        return Target(found.subject, found.source)
    choices = (shlex.join([as_typed(skill), "--evals", as_typed(found.source)]) for skill in found.skills)
    problem = (
        f"{short_path(found.source)} is named after {len(found.skills)} skills. "
        "Move it beside its own, or give one of these as the target:"
    )
    return Target(None, found.source, problem="\n  ".join([problem, *choices]))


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
    if set_format is None:
        return Target(None, source)
    owner = set_format.find_owner(source)
    is_in_skill = owner is not None and source.is_relative_to(owner / "evals") and main_file(owner)
    found = None if is_in_skill else SetsApart(Inventory.around(source)).at(source)
    if found is None or not found.skills:
        return Target(owner, source)
    # `claude plugin eval` loads nothing for a suite in the project's evals/ that has no plugin above it.
    is_projects_own = found.source.name == "evals" and found.skills[0].is_relative_to(found.source.parent)
    if set_format.tests_plugins and is_projects_own:
        return Target(owner, source)
    return replace(target_apart(found), source=source)


def _holds_only_results(folder: Path) -> bool:
    """Whether the folder has results and no skill or set, as the output folders of `review` and `replay` do."""
    if not result_folders(folder):
        return False
    return not (is_plugin(folder) or find(folder, "evals") or format_of(folder))
