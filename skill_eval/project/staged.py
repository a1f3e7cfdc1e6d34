"""The targets of a commit, and their files as the index has them.

What a target is and what it reaches is worked out in the working tree, so that only those files are exported.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.formats.subjects.plugin import MANIFESTS, has_manifest
from skill_eval.project.changes import Change, touched_targets
from skill_eval.project.file_list import FileList
from skill_eval.project.inputs import Inputs
from skill_eval.project.inventory import Inventory
from skill_eval.project.layout import main_file, project_of
from skill_eval.project.plugins import MARKETPLACE
from skill_eval.project.rules import rule_paths
from skill_eval.project.target import Target, every_target
from skill_eval.storage.folders import GIT_RULES, HISTORY, RESULTS, SUMMARY
from skill_eval.system.git import git, split_paths
from skill_eval.system.snapshot import Snapshot

_OUTPUTS = (RESULTS, HISTORY, SUMMARY, *GIT_RULES)


class StagedFiles:
    def __init__(self, index: Snapshot) -> None:
        self.index = index
        self._inventory = Inventory(index.repository, FileList.of_modes(index.repository, index.modes))
        self._inputs = Inputs(self._inventory)
        self._with_rules: set[Path] = set()
        """The projects whose rules have been exported."""

    def touched_by(self, names: Sequence[str], has_rules: bool) -> list[Target]:
        """The targets that the paths reach, as they lie in the working tree."""
        if not names:
            return []
        change, targets = Change(self.index.repository, names), every_target(self._inventory)
        touched = touched_targets(targets, self._inputs, change, has_rules)
        # A skill's own set may be staged, and yet be gone from the working tree.
        known = {skill.path for skill in self._inventory.skills}
        gone = [Target(path, path / "evals") for path in self._inventory.folders_with_skill_file if path not in known]
        without_set = [target for target in targets if not target.has_set]
        return [*touched, *(target for target in (*without_set, *gone) if self._has_staged_set(target, change))]

    def _has_staged_set(self, target: Target, change: Change) -> bool:
        return change.touches([target.subject or target.source]) and self._is_staged(target.source)

    def export_ahead(self, targets: Sequence[Target]) -> None:
        """Writes the targets' own files with one call of git, which saves `export` a call for each."""
        with suppress(UsageError):  # `export` raises it again for the target that it concerns
            self._export(path for target in targets for path in self._inputs.own(target))

    def export(self, target: Target) -> Target | None:
        """The target in the snapshot, with all that it needs. None if its subject or its set is not staged."""
        subject = target.subject
        if subject is None or not self._is_staged(subject):
            return None
        above = [folder for folder in subject.parents if folder.is_relative_to(self.index.repository)]
        manifests = [folder / name for folder in above for name in (*MANIFESTS, MARKETPLACE)]
        # Where a set in one file has its results depends on the files beside it.
        beside = list(target.source.parent.glob("*.*")) if target.source.is_file() else []
        outputs = [target.evals / name for name in _OUTPUTS]
        self._export([*self._inputs.own(target), *self._inputs.named(target), *manifests, *beside, *outputs])
        project = project_of(subject)
        if project and project.is_relative_to(self.index.repository) and project not in self._with_rules:
            self._export_rules(project)
            self._with_rules.add(project)
        staged = replace(
            target, subject=self._exported(subject), source=self._exported(target.source), sets_of_skill=()
        )
        return staged if staged.has_set and _has_instructions(self._exported(subject)) else None

    def real(self, path: Path) -> Path:
        """The path in the working tree for one in the snapshot."""
        root = self.index.root
        return self.index.repository / path.relative_to(root) if path.is_relative_to(root) else path

    def is_changed(self, path: Path) -> bool:
        """Whether a path in the snapshot, or anything below it, differs from the last commit."""
        return self._staged.touches([path])

    @cached_property
    def _staged(self) -> Change:
        return Change(self.index.root, self.index.staged_changes)

    def has_unstaged_edits(self, target: Target) -> bool:
        """Whether a run in the working tree would measure something else than what is staged."""
        return bool(touched_targets([target], self._inputs, self._unstaged))

    @cached_property
    def _unstaged(self) -> Change:
        command = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        names = split_paths(git(self.index.repository, *command, env=self.index.env))
        return Change(self.index.repository, [name for name in names if Path(name).name not in _OUTPUTS])

    def _export_rules(self, project: Path) -> None:
        """Exports the rules, then what those import, until there is no more."""
        staged_project, exported = self._exported(project), set[Path]()
        if (project / ".claude").is_dir():
            (staged_project / ".claude").mkdir(parents=True, exist_ok=True)  # it marks a project
        while paths := rule_paths(staged_project) - exported:
            exported |= paths
            self._export(map(self.real, paths))

    def _is_staged(self, path: Path) -> bool:
        repository = self.index.repository
        return path.is_relative_to(repository) and bool(self.index.below(path.relative_to(repository).as_posix()))

    def _exported(self, path: Path) -> Path:
        repository = self.index.repository
        return self.index.root / path.relative_to(repository) if path.is_relative_to(repository) else path

    def _export(self, paths: Iterable[Path]) -> None:
        repository = self.index.repository
        self.index.export_all(
            path.relative_to(repository).as_posix() for path in paths if path.is_relative_to(repository)
        )


def _has_instructions(subject: Path) -> bool:
    """Whether more than the set is left of a skill or plugin."""
    return bool(main_file(subject)) or has_manifest(subject) or (subject / "skills").is_dir()
