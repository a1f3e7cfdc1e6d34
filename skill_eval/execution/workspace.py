"""A trial's own folder: built from the trial, then compared with how it began."""

import json
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from skill_eval.core.digests import tree_form
from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import Record, digest
from skill_eval.core.transcript import WORKSPACE
from skill_eval.core.trial import Trial
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.worker_config import WorkerConfig
from skill_eval.system.disk import remove_tree, write_tree
from skill_eval.system.git import GIT_IDENTITY, NO_GIT_CONFIG, git
from skill_eval.system.stamps import Stamp, stamps

MAX_KEPT_BYTES = 32_000_000
_NOT_THE_AGENTS_WORK = (".git", ".claude/.cc-writes")
_SANDBOX_PLACEHOLDERS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc"),
    *(".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".ripgreprc", ".vscode"),
)
"""Where one of these is absent, the sandbox puts a device in its place so that no command can create it."""
_LONG_AGO = 1_700_000_000
_LINK = b"link to "
_QUICK_GIT = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.looseCompression=0")
R = TypeVar("R", bound=Record)


@dataclass
class Workspace:
    trial: Trial
    folder: Path
    """Holds the workspace, and what goes with it."""
    tmp: Path
    copies: FixtureCopies
    before: dict[str, Stamp]

    @cached_property
    def _is_shared(self) -> bool:
        return self.trial.shares_files

    @property
    def path(self) -> Path:
        return self.folder / "workspace"

    @property
    def instructions(self) -> Path:
        return self.folder / "instructions.md"

    @classmethod
    def build(cls, trial: Trial, config: WorkerConfig, copies: FixtureCopies) -> Self:
        folder = Path(tempfile.mkdtemp(prefix="", dir=config.scratch))
        workspace = cls(trial, folder, config.tmp / folder.name, copies, {})
        workspace.tmp.mkdir()
        workspace.instructions.write_bytes(trial.instructions.encode() or b"\n")
        if trial.is_large:
            key = digest(tree_form(trial.files), tree_form(trial.repository), trial.runs_commands)
            copies.lend(key, workspace.path, lambda root: _plant(root, trial, config), linked=trial.shares_files)
        else:
            _plant(workspace.path, trial, config)
        context = {name: blob for name, blob in trial.context.items() if name not in trial.files}
        write_tree(workspace.path, _staged(context, config))
        write_tree(folder, _staged(trial.outside_files, config))
        if context and not trial.repository:
            _git_exclude(workspace.path, [name for name in context if not name.startswith(".claude/")])
        if trial.runs_commands and trial.sandbox:
            _git_exclude_placeholders(workspace.path)
        workspace.before = workspace._stamps()
        return workspace

    def remove(self) -> None:
        self.copies.take_back(self.path)
        remove_tree(self.folder)
        remove_tree(self.tmp)

    def without_host_paths(self, record: R) -> R:
        """The record with this trial's real paths replaced by portable ones. It must hold no bytes."""
        text = json.dumps(record.model_dump(), ensure_ascii=False)
        for path, name in ((self.path, WORKSPACE), (self.folder, ""), (self.tmp, "/tmp")):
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
                changes[printable] = content
                room -= len(content)
        return dict(sorted(changes.items())), tuple(oversized)

    def _is_as_planted(self, name: str, content: bytes, planted: Blob) -> bool:
        is_link = planted.kind == "link"
        if (self.path / name).is_symlink() != is_link:
            return False
        return Blob.of(content.removeprefix(_LINK) if is_link else content).digest == planted.digest

    def executable(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if os.name == "posix" and os.access(self.path / name, os.X_OK))

    def _content(self, name: str) -> bytes | None:
        path = self.path / name
        try:
            # Following a link would read, on the agent's behalf, a file that is hidden from it.
            return _LINK + os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        except OSError:
            return None

    def _stamps(self) -> dict[str, Stamp]:
        found = {name: stamp for name, stamp in stamps(self.path, _is_ignored) if stamp.is_file_or_link}
        if self._is_shared:
            # Other trials' hard links move the change time. This trial runs no program, so it can do without.
            return {name: stamp._replace(changed_ns=0) for name, stamp in found.items()}
        return found


def _is_ignored(name: str) -> bool:
    return name in _NOT_THE_AGENTS_WORK or name.rpartition("/")[2] == "__pycache__"


def _staged(tree: Tree, config: WorkerConfig) -> Tree:
    return {name: blob.replace(origin=config.blobs / blob.digest) for name, blob in tree.items()}


def _git_exclude(root: Path, names: Iterable[str]) -> None:
    (path := root / ".git/info/exclude").unlink(missing_ok=True)  # it may be a hard link
    path.write_bytes("".join(f"/{name}\n" for name in (".claude/", *names)).encode())


def _git_exclude_placeholders(root: Path) -> None:
    """The sandbox's placeholders would show in `git status`, and make `git add -A` fail."""
    path = root / ".git/info/exclude"
    absent = "".join(f"\n/{name}" for name in _SANDBOX_PLACEHOLDERS if not (root / name).exists())
    path.write_bytes(path.read_bytes() + f"{absent}\n".encode())


def _plant(root: Path, trial: Trial, config: WorkerConfig) -> None:
    """Writes the case's files into a new git repository, which keeps the agent from looking for skills above it."""
    # Writing the repository by hand saves a process.
    for name in ("objects", "refs", "info"):
        (root / ".git" / name).mkdir(parents=True)
    (root / ".git/HEAD").write_bytes(b"ref: refs/heads/main\n")
    # The sandbox guards a missing config with a device that git cannot read.
    (root / ".git/config").write_bytes(b"[core]\n\trepositoryformatversion = 0\n")
    _git_exclude(root, ())
    write_tree(root, _staged(trial.files | trial.repository, config))
    commands = []
    if trial.is_large:
        # Git reads a file again unless its index vouches for it: by an old time and the size, which copies keep.
        for name in (name for name, blob in trial.files.items() if blob.kind == "file"):
            os.utime(root / name, (_LONG_AGO, _LONG_AGO))
        commands = [
            ["config", "core.checkStat", "minimal"],
            ["config", "core.trustctime", "false"],
            ["update-index", "-q", "--refresh"],
        ]
    if trial.runs_commands and not trial.repository:
        commands += [["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message", "Initial commit"]]
    for command in commands:
        git(root, *_QUICK_GIT, *command, env=NO_GIT_CONFIG | GIT_IDENTITY)
