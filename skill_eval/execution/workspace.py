"""A trial's own folder: built from the trial, then compared with how it began."""

import json
import os
import posixpath
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from skill_eval.core.digests import tree_form
from skill_eval.core.files import Blob, staged
from skill_eval.core.places import with_real_paths
from skill_eval.core.record import Record, digest
from skill_eval.core.text import is_unicode
from skill_eval.core.transcript import WORKSPACE
from skill_eval.core.trial import Trial
from skill_eval.execution.equipment import Equipment, equip
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.repository import exclude, plant, settle, without_folder
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.system.disk import remove_tree, write_tree
from skill_eval.system.stamps import Stamp, stamps

MAX_KEPT_BYTES = 32_000_000
_AGENTS_BOOKKEEPING = ".claude/.cc-writes"
LINK = b"link to "
"""In a transcript, a link is a file with this and its target."""
R = TypeVar("R", bound=Record)


@dataclass
class Workspace:
    trial: Trial
    folder: Path
    """Holds the workspace, and what goes with it. The agent's commands may write here, as for `git worktree add ../x`."""
    tmp: Path
    """For the temporary files of the agent's own program."""
    equipment: Equipment
    copies: FixtureCopies
    before: dict[str, Stamp] = field(default_factory=dict)
    changed_shared: list[str] = field(default_factory=list)
    """The skill's shared files that `changes` last found changed, and left out."""
    _git_before: dict[str, Stamp] = field(default_factory=dict)

    @cached_property
    def _is_shared(self) -> bool:
        return self.trial.shares_files

    @property
    def path(self) -> Path:
        return self.folder / "workspace"

    @property
    def instructions(self) -> Path:
        return self.own / "instructions.md"

    @property
    def own(self) -> Path:
        """For the harness's files of this trial. A command sees only those that it is shown."""
        return _own_folder(self.folder)

    @property
    def commands_home(self) -> Path:
        """The home folder of sandboxed commands."""
        return self.own / "home"

    @property
    def commands_tmp(self) -> Path:
        """For the temporary files of commands."""
        return self.tmp / "tmp"

    @property
    def variables(self) -> dict[str, str]:
        """What the trial's commands get, on top of the system's variables."""
        return self.trial.variables | self.equipment.variables

    @property
    def read_only(self) -> list[Path]:
        """The folders beside the workspace that the trial was given to read."""
        return [self.folder / name for parent in ("plugins", "dirs") for name in self.trial.folders_in(parent)]

    @classmethod
    def build(cls, trial: Trial, config: WorkerConfig, copies: FixtureCopies) -> Self:
        folder = Path(tempfile.mkdtemp(prefix="", dir=config.scratch))
        _own_folder(folder).mkdir()
        equipment = equip(trial.toolbox, folder, _own_folder(folder), config.packages, config.private, config.blobs)
        workspace = cls(trial, folder, config.tmp / folder.name, equipment, copies)
        workspace.commands_tmp.mkdir(parents=True)
        if (modules := folder / "node_modules").is_symlink():
            (workspace.commands_tmp / modules.name).symlink_to(modules.readlink())  # for a script that is put there
        workspace.instructions.write_bytes(instructions_text(trial, workspace.path).encode())
        if trial.is_large:
            key = digest(tree_form(trial.files), tree_form(trial.repository), trial.runs_commands)
            copies.lend(key, workspace.path, lambda root: _plant(root, trial, config), linked=trial.shares_files)
        else:
            _plant(workspace.path, trial, config)
        context = {name: blob for name, blob in trial.context.items() if name not in trial.files}
        write_tree(workspace.path, staged(context, config.blobs))
        write_tree(folder, staged(trial.outside_files, config.blobs))
        settle(workspace.path, staged(trial.repository, config.blobs))
        exclude(workspace.path, [*context, _AGENTS_BOOKKEEPING])
        workspace.before = workspace._stamps()
        if trial.runs_commands:
            workspace._git_before = workspace._git_stamps()
        return workspace

    def remove(self) -> None:
        self.copies.take_back(self.path)
        remove_tree(self.folder)
        remove_tree(self.own)
        remove_tree(self.tmp)

    def without_host_paths(self, record: R) -> R:
        """The record with this trial's real paths replaced by portable ones. It must hold no bytes."""
        text = json.dumps(record.model_dump(), ensure_ascii=False)
        portable = self.equipment.portable_names | {self.own: "", self.path: WORKSPACE, self.folder: ""}
        portable |= {self.commands_tmp: "/tmp", self.tmp: "/tmp"}
        for path, name in portable.items():
            text = text.replace(json.dumps(str(path), ensure_ascii=False)[1:-1], name)
        # A model can emit half of a surrogate pair, which no file or terminal accepts.
        return record.model_validate(json.loads(text.encode(errors="replace")))

    def changes(self, room: int = MAX_KEPT_BYTES) -> tuple[dict[str, bytes | None], tuple[str, ...]]:
        """New content by path, with None for a deletion; and the changed paths that could not be kept."""
        planted = self.trial.context | self.trial.files
        after = self._stamps()
        changes: dict[str, bytes | None] = {name: None for name in self.before if name not in after}
        oversized = []
        touched = [name for name, stamp in after.items() if stamp != self.before.get(name)]
        for name in sorted(touched, key=lambda name: after[name].size):
            content = self._content(name) if after[name].size <= room else None
            printable = os.fsencode(name).decode(errors="replace")
            if content is None:
                oversized.append(printable)
            elif name not in planted or not self._is_as_planted(name, content, planted[name]):
                changes[printable] = without_folder(name, content, self.folder)
                room -= len(content)
        self.changed_shared = [name for name in self.trial.shared_paths if name in changes]
        kept = {name: content for name, content in sorted(changes.items()) if name not in self.changed_shared}
        return kept, tuple(oversized)

    def git_changes(self) -> dict[str, bytes | None] | None:
        """What changed in .git and beside the workspace, for a command check. None if it is too much to keep."""
        after = self._git_stamps() if self.trial.runs_commands else {}
        touched = [name for name, stamp in after.items() if stamp != self._git_before.get(name)]
        if sum(after[name].size for name in touched) > MAX_KEPT_BYTES:
            return None
        changes: dict[str, bytes | None] = {name: None for name in self._git_before if name not in after}
        for name in filter(is_unicode, touched):
            if (content := self._content(name)) is not None:
                changes[name] = without_folder(name, content, self.folder)
        return changes

    def modes(self) -> dict[str, int]:
        """The mode of each file and link that was touched, and of each folder that is empty or private."""
        if not self.trial.runs_commands:
            return {}
        after = dict(stamps(self.path, _is_ignored)) | self._git_stamps()
        before, parents = self.before | self._git_before, {name.rpartition("/")[0] for name in after}
        touched = {name: stamp for name, stamp in after.items() if stamp != before.get(name) and is_unicode(name)}
        return {
            name: stamp.mode
            for name, stamp in touched.items()
            if stamp.is_file_or_link or (stamp.is_folder and (name not in parents or not stamp.mode & 0o077))
        }

    def _git_stamps(self) -> dict[str, Stamp]:
        def is_skipped(name: str) -> bool:
            return name.startswith("workspace/") and name.split("/")[1] != ".git"

        found = {name: stamp for name, stamp in stamps(self.folder, is_skipped) if stamp.is_file_or_link}
        return {posixpath.relpath(f"/{name}", "/workspace"): stamp for name, stamp in found.items()}

    def _is_as_planted(self, name: str, content: bytes, planted: Blob) -> bool:
        is_link = planted.kind == "link"
        if (self.path / name).is_symlink() != is_link:
            return False
        return Blob.of(content.removeprefix(LINK) if is_link else content).digest == planted.digest

    def executable(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if os.name == "posix" and os.access(self.path / name, os.X_OK))

    def _content(self, name: str) -> bytes | None:
        path = self.path / name
        try:
            # Following a link would read, on the agent's behalf, a file that is hidden from it.
            if path.is_symlink():
                target = path.readlink()
                portable = os.path.relpath(target, path.parent) if target.is_relative_to(self.folder) else target
                return LINK + os.fsencode(portable)
            return path.read_bytes()
        except OSError:
            return None

    def _stamps(self) -> dict[str, Stamp]:
        found = {name: stamp for name, stamp in stamps(self.path, _is_ignored) if stamp.is_file_or_link}
        if self._is_shared:
            # Other trials' hard links move the change time. This trial runs no program, so it can do without.
            return {name: stamp._replace(changed_ns=0) for name, stamp in found.items()}
        return found


def instructions_text(trial: Trial, workspace: Path) -> str:
    """The trial's instructions as the agent gets them. They are never empty."""
    return with_real_paths(trial.instructions, workspace) or "\n"


def _is_ignored(name: str) -> bool:
    """Of .git, only the hooks are somebody's work."""
    if name.startswith(".git/"):
        return name.split("/")[1] != "hooks" or name.endswith(".sample")
    return name.rpartition("/")[2] in ("__pycache__", ".cc-writes")


def _own_folder(folder: Path) -> Path:
    return folder.parent / f"own-{folder.name}"


def _plant(root: Path, trial: Trial, config: WorkerConfig) -> None:
    files, history = staged(trial.files, config.blobs), staged(trial.repository, config.blobs)
    plant(root, files, history, commits=trial.runs_commands, is_large=trial.is_large)
