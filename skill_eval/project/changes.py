"""Which sets a change in git touches."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.project.inputs import Inputs
from skill_eval.project.inventory import Inventory
from skill_eval.project.target import Target, every_target
from skill_eval.system.git import git, git_line, repository_of, split_paths
from skill_eval.system.snapshot import commit_of


class Change:
    """Some changed paths of a repository, which may have been deleted."""

    def __init__(self, repository: Path, names: Collection[str]) -> None:
        self.paths = {repository / name for name in names}
        self._with_folders = {place for path in self.paths for place in (path, *path.parents)}

    def touches(self, places: Collection[Path]) -> bool:
        """Whether one of the places has changed, or anything in it."""
        return not self._with_folders.isdisjoint(places)


def touched_targets(targets: Sequence[Target], inputs: Inputs, change: Change, has_rules: bool = True) -> list[Target]:
    """The targets with a set that the change reaches. `has_rules` is whether runs get the project's rules."""
    deleted = [path for path in change.paths if not os.path.lexists(path)]

    def is_touched(target: Target) -> bool:
        if change.touches(inputs.own(target)) or (has_rules and change.touches(inputs.rules(target))):
            return True
        return inputs.shares_any(target, change.touches) or inputs.names_one_of(target, deleted)

    return [target for target in targets if change.paths and target.has_set and is_touched(target)]


def is_uncommitted(path: Path) -> bool:
    """Whether a tracked file, or one in a folder, differs from the last commit."""
    repository = repository_of(path)
    command = ("--literal-pathspecs", "diff", "--name-only", "--no-renames", "HEAD", "--", str(path))
    return bool(repository and git(repository, *command))


def changed_since(ref: str, has_rules: bool = True) -> list[Target]:
    """The targets that changed since the branch left `ref`, uncommitted work included."""
    repository = repository_of(Path.cwd().resolve())
    commit = commit_of(repository, ref)
    base = git_line(repository, "merge-base", commit, "HEAD") if repository and commit else None
    if not repository or not base:
        raise UsageError(f"--changed {ref}: git knows no such ancestor here. In CI, check out with fetch-depth: 0.")
    names = split_paths(git(repository, "diff", "--name-only", "--no-renames", "-z", base))
    names += split_paths(git(repository, "ls-files", "-z", "--others", "--exclude-standard"))
    inventory = Inventory(repository)
    return touched_targets(every_target(inventory), Inputs(inventory), Change(repository, names), has_rules)
