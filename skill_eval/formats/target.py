"""From what the user typed to a Suite."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from skill_eval.formats.changes import skills_in_repository
from skill_eval.formats.labels import LABELS_FILE, parse_labels
from skill_eval.formats.lint import lint
from skill_eval.formats.native import is_native, load_native
from skill_eval.formats.project import project_of, skills_in, user_folder
from skill_eval.formats.source import Notes, find
from skill_eval.formats.subject import read_subject
from skill_eval.model.errors import Problem, UsageError, short_path, suggest
from skill_eval.model.suite import Suite
from skill_eval.system.git import repository_of


@dataclass(frozen=True)
class Target:
    subject: Path | None
    """A skill's folder or an output style's file."""
    evals: Path

    @property
    def name(self) -> str:
        if self.subject is None:
            return self.evals.parent.name if self.evals.name.lower() == "evals" else self.evals.name
        return self.subject.stem if self.subject.is_file() else self.subject.name

    @property
    def has_set(self) -> bool:
        return is_native(self.evals)


def known_skills() -> list[Path]:
    """The project's skills, in the order in which a name is looked up."""
    here = Path.cwd().resolve()
    roots = dict.fromkeys(root for root in (here, project_of(here)) if root)
    return [skill for root in roots for skill in skills_in(root)]


def every_target() -> list[Target]:
    """The project's skills, wherever in the repository they are."""
    here = Path.cwd().resolve()
    return list(dict.fromkeys(map(locate, [*known_skills(), *skills_in_repository(repository_of(here) or here)])))


def locate(target: str | os.PathLike[str], evals: Path | None = None, may_be_new: bool = False) -> Target:
    path = _path_of(os.fspath(target))
    if path.name.lower() in ("skill.md", "scenarios.md", "criteria.json"):
        path = path.parent
    if evals is not None and not evals.is_dir() and (evals.exists() or not may_be_new):
        raise UsageError(f"--evals {evals} is not a folder. Name the folder that holds scenarios.md.")
    given = evals.resolve() if evals else None
    if path.is_file():
        if path.suffix.lower() != ".md":
            raise UsageError(f"{short_path(path)} is not a skill, an output style or an eval set.")
        if given is None:
            raise UsageError(f"{short_path(path)} is a single file, so name its eval set: add --evals DIR.")
        return Target(path, given)
    if find(path, "SKILL.md"):
        return Target(path, given or (find(path, "evals") or path / "evals").resolve())
    if is_native(path):
        return Target(path.parent if find(path.parent, "SKILL.md") else None, path)
    return Target(None, given or find(path, "evals") or path / "evals")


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
    if not target or not os.path.lexists(path := Path(target).expanduser()):
        raise UsageError(f"'{target}' does not exist. Give a skill's name, or the path to a skill or an eval set.")
    return path.resolve()


def load_suite(target: Target, name: str = "") -> Suite:
    """`name` is the skill's, when it is read from a copy of its folder."""
    if not target.has_set:
        where = shlex.quote(short_path(target.subject or target.evals.parent))
        raise UsageError(
            f"{target.name} has no eval set in {short_path(target.evals)}, so there is nothing to measure.\n"
            f"Write one: skill-eval init {where}"
        )
    notes = Notes()
    cases, rows = load_native(target.evals, notes)
    subject = read_subject(target.subject, notes, [target.evals], name) if target.subject else None
    if target.subject is None:
        fix = "Put the set in the skill's evals/ folder, or name the skill and add --evals."
        notes.absent.append(Problem(target.evals, None, f"there is no SKILL.md for this set. {fix}"))
    elif target.subject == target.evals:
        notes.error(target.evals, None, "the set lies among the skill's own files. Move it into evals/.")
    labelled = find(target.evals, LABELS_FILE)
    labels = parse_labels(labelled, cases, rows, notes) if labelled else {}
    if notes.errors:
        notes.errors += [problem for problem in notes.absent if target.subject]
    notes.raise_errors()
    suite = Suite(
        name=subject.name if subject else target.name,
        folder=target.evals,
        project=project_of(target.subject or target.evals),
        subject=subject,
        cases=tuple(cases),
        rows=tuple(rows),
        labels=labels,
        warnings=tuple(_portable(problem, target) for problem in notes.warnings),
        blockers=tuple(map(str, notes.absent)),
    )
    return suite.replace(warnings=(*suite.warnings, *lint(suite)))


def _portable(problem: Problem, target: Target) -> str:
    """Warnings go into results.json, which holds no path of this machine."""
    inside = problem.file.is_relative_to(target.evals)
    name = problem.file.relative_to(target.evals).as_posix() if inside else problem.file.name
    return f"{name}{f':{problem.line}' if problem.line else ''}: {problem.message}"
