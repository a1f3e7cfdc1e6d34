"""Whether what is about to be committed has been measured."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import InvalidInput, Problem, UsageError
from skill_eval.core.results import Breach
from skill_eval.core.suite import Suite
from skill_eval.project.changes import touched_skills
from skill_eval.project.layout import project_of
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.folders import GIT_RULES, HISTORY, RESULTS, SUMMARY
from skill_eval.storage.results import parse_results, why_modes_differ, why_stale
from skill_eval.storage.store import Store
from skill_eval.system.git import git, split_paths
from skill_eval.system.snapshot import EXECUTABLE_MODE, PLAIN_MODE, Snapshot, snapshot


@dataclass(frozen=True)
class StagedSkill:
    folder: Path
    """The skill's folder in the working tree."""
    suite: Suite | None
    """The staged skill and set, with outputs going to the working tree; None if they are not valid."""
    problem: str | None
    failed: bool = False
    """Whether it was measured, and the verdict was FAIL."""
    edited_since: bool = False
    """Whether the working tree has changes to it that are not staged."""


@contextmanager
def staged_skills(index_of: tuple[Path, dict[str, str]], paths: Sequence[str]) -> Iterator[list[StagedSkill]]:
    """The touched skills that have a set. Their files can be read until the block ends."""
    repository, env = index_of
    with snapshot(repository, env=env) as index:
        found = (_examine(index, folder) for folder in touched_skills(index, paths) if index.below(folder))
        yield [skill for skill in found if skill]


def _examine(index: Snapshot, folder: str) -> StagedSkill | None:
    def real(path: Path) -> Path:
        return index.repository / path.relative_to(index.root) if path.is_relative_to(index.root) else path

    target, home = locate(index.export(folder)), index.repository / folder
    if target.subject is None or not target.has_set:
        return None
    try:
        suite = load_suite(target, name=home.name)
        if blockers := [*suite.blockers, *(blocker for case in suite.cases for blocker in case.blockers)]:
            raise UsageError("\n".join(blockers).replace(f"{index.root}{os.sep}", ""))
    except InvalidInput as error:
        problems = InvalidInput(*(Problem(real(p.file), p.line, p.message) for p in error.problems))
        return StagedSkill(home, None, f"the staged eval set is not valid.\n{problems}")
    except UsageError as error:
        return StagedSkill(home, None, f"the staged eval set is not whole.\n{error}")
    assert suite.subject
    problem, failed = _problem_with_results(suite, index)
    if not failed and (breach := _breach(suite, real(suite.folder))):
        problem, failed = f"a safety rule is broken. {breach.sentence}", True
    suite = suite.replace(folder=real(suite.folder), project=project_of(home), subject=suite.subject.replace(path=home))
    unstaged = ("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", f":(literal){folder}")
    edited = split_paths(git(index.repository, *unstaged, env=index.env)) if problem else []
    return StagedSkill(
        home,
        suite,
        problem,
        failed,
        any(Path(name).name not in (RESULTS, HISTORY, SUMMARY, *GIT_RULES) for name in edited),
    )


def _problem_with_results(suite: Suite, index: Snapshot) -> tuple[str | None, bool]:
    """What is wrong with the staged results, if anything, and whether that is a FAIL."""
    path = suite.folder / RESULTS
    if not path.is_file():
        return f"no {RESULTS} is staged or committed.", False
    try:
        results = parse_results(path.read_bytes(), Path(RESULTS))
    except UsageError as error:
        return f"the staged {error}", False
    stale = why_stale(results, suite)
    if not stale and results.technical.scope.executables is None:
        stale = _why_staged_modes_differ(suite, index)
    if stale:
        return f"the staged {RESULTS} is stale: {stale}.", False
    if results.verdict.status == "FAIL":
        return f"the staged {RESULTS} says FAIL. {results.verdict.headline}", True
    return None, False


def _breach(staged: Suite, evals: Path) -> Breach | None:
    """A safety rule that the staged text is known to break, from staged results or from those in the working tree."""
    breaches = Breaches(staged, Store())
    return next(iter(breaches.current() or breaches.current(evals)), None)


def _why_staged_modes_differ(suite: Suite, index: Snapshot) -> str | None:
    """For results that name no executable files: a staged chmod that comes without new results was not measured."""
    changes = index.staged_changes
    if (suite.folder / RESULTS).relative_to(index.root).as_posix() in changes or not suite.subject:
        return None
    trees = [suite.subject.files, *(case.environment.files for case in suite.cases), *(row.files for row in suite.rows)]
    used = {blob.origin for tree in trees for blob in tree.values()}
    modes = {name: pair for name, pair in changes.items() if index.root / name in used}
    return why_modes_differ(
        {name for name, pair in modes.items() if pair == (EXECUTABLE_MODE, PLAIN_MODE)},
        {name for name, pair in modes.items() if pair == (PLAIN_MODE, EXECUTABLE_MODE)},
    )


def stage_outputs(suite: Suite, index_of: tuple[Path, dict[str, str]]) -> bool:
    repository, env = index_of
    names = [str(suite.folder / name) for name in (RESULTS, HISTORY, SUMMARY, *GIT_RULES)]
    return git(repository, "--literal-pathspecs", "add", "--", *names, env=env) is not None
