"""A trial's own folder: built from the trial, then compared with how it began."""

import json
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from skill_eval.model.files import Blob, Tree
from skill_eval.model.record import Record, digest
from skill_eval.model.trial import WORKSPACE, Trial
from skill_eval.running.copies import Copies
from skill_eval.running.site import Site
from skill_eval.system.disk import remove_tree, write_tree
from skill_eval.system.git import git

MAX_KEPT_BYTES = 32_000_000
_CLAUDE_CODES_OWN = (".git", ".claude/.cc-writes")
_SANDBOX_GUARDS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc"),
    *(".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".ripgreprc", ".vscode"),
)
"""Where one of these is absent, the sandbox puts a device in its place so that no command can create it."""
_LONG_AGO = 1_700_000_000
_LINK = b"link to "
NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# A fixed author and date give every arm the same commit id.
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "dev"), ("EMAIL", "dev@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}
Stamp = tuple[int, int, int, int]
R = TypeVar("R", bound=Record)


@dataclass
class Workspace:
    trial: Trial
    folder: Path
    """Holds the workspace, and what goes with it."""
    tmp: Path
    copies: Copies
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
    def build(cls, trial: Trial, site: Site, copies: Copies) -> Self:
        folder = Path(tempfile.mkdtemp(prefix="", dir=site.scratch))
        workspace = cls(trial, folder, site.tmp / folder.name, copies, {})
        workspace.tmp.mkdir()
        workspace.instructions.write_bytes(trial.instructions.encode() or b"\n")
        if trial.is_large:
            key = digest(trial.files, trial.repository, "Bash" in trial.tools)
            copies.lend(key, workspace.path, lambda root: _plant(root, trial, site), linked=trial.shares_files)
        else:
            _plant(workspace.path, trial, site)
        context = {name: blob for name, blob in trial.context.items() if name not in trial.files}
        write_tree(workspace.path, _staged(context, site))
        write_tree(folder, _staged(trial.beside, site))
        if context and not trial.repository:
            _unlist(workspace.path, [name for name in context if not name.startswith(".claude/")])
        if "Bash" in trial.tools and trial.sandbox:
            _unlist_guards(workspace.path)
        workspace.before = dict(workspace._stamps(workspace.path))
        return workspace

    def remove(self) -> None:
        self.copies.take_back(self.path)
        remove_tree(self.folder)
        remove_tree(self.tmp)

    def without_host_paths(self, record: R) -> R:
        """The record must hold no bytes."""
        text = json.dumps(record.model_dump(), ensure_ascii=False)
        for path, name in ((self.path, WORKSPACE), (self.folder, ""), (self.tmp, "/tmp")):
            text = text.replace(json.dumps(str(path), ensure_ascii=False)[1:-1], name)
        # A model can emit half of a surrogate pair, which no file or terminal accepts.
        return record.model_validate(json.loads(text.encode(errors="replace")))

    def changes(self, room: int = MAX_KEPT_BYTES) -> tuple[dict[str, bytes | None], tuple[str, ...]]:
        """New content by path, with None for a deletion; and the changed paths that could not be kept."""
        planted = self.trial.context | self.trial.files
        after = dict(self._stamps(self.path))
        changes: dict[str, bytes | None] = {name: None for name in self.before if name not in after}
        oversized = []
        touched = [name for name, stamp in after.items() if stamp != self.before.get(name)]
        for name in sorted(touched, key=lambda name: after[name][0]):
            content = self._content(name) if after[name][0] <= room else None
            printable = os.fsencode(name).decode(errors="replace")
            if content is None:
                oversized.append(printable)
            elif name not in planted or not self._is_as_planted(name, content, planted[name]):
                changes[printable] = content
                room -= len(content)
        return dict(sorted(changes.items())), tuple(oversized)

    def _is_as_planted(self, name: str, content: bytes, planted: Blob) -> bool:
        return (self.path / name).is_symlink() == (planted.kind == "link") and Blob.of(
            content.removeprefix(_LINK if planted.kind == "link" else b"")
        ).digest == planted.digest

    def executable(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if os.name == "posix" and os.access(self.path / name, os.X_OK))

    def _content(self, name: str) -> bytes | None:
        path = self.path / name
        try:
            # Following a link would read, on the agent's behalf, a file that it is fenced off from.
            return _LINK + os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        except OSError:
            return None

    def _stamps(self, folder: Path, prefix: str = "") -> Iterator[tuple[str, Stamp]]:
        """The change time is in the stamp because, unlike the modification time, a program cannot set it back.

        Other trials' links move it, so a trial that shares its files goes without. It runs no program.
        """
        with os.scandir(folder) as entries:
            for entry in entries:
                name, info = prefix + entry.name, entry.stat(follow_symlinks=False)
                if name in _CLAUDE_CODES_OWN or entry.name == "__pycache__":
                    continue
                if stat.S_ISDIR(info.st_mode):
                    yield from self._stamps(Path(entry.path), name + "/")
                elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
                    yield (
                        name,
                        (info.st_size, info.st_mtime_ns, 0 if self._is_shared else info.st_ctime_ns, info.st_ino),
                    )


def _staged(tree: Tree, site: Site) -> Tree:
    return {name: blob.replace(origin=site.blobs / blob.digest) for name, blob in tree.items()}


def _unlist(root: Path, names: Iterable[str]) -> None:
    (path := root / ".git/info/exclude").unlink(missing_ok=True)  # it may be a hard link
    path.write_bytes("".join(f"/{name}\n" for name in (".claude/", *names)).encode())


def _unlist_guards(root: Path) -> None:
    """They would show in `git status`, and make `git add -A` fail."""
    path = root / ".git/info/exclude"
    absent = "".join(f"\n/{name}" for name in _SANDBOX_GUARDS if not (root / name).exists())
    path.write_bytes(path.read_bytes() + f"{absent}\n".encode())


def _plant(root: Path, trial: Trial, site: Site) -> None:
    """Claude Code looks for skills in parent folders up to a git root. Writing one by hand saves a process."""
    for name in ("objects", "refs", "info"):
        (root / ".git" / name).mkdir(parents=True)
    (root / ".git/HEAD").write_bytes(b"ref: refs/heads/main\n")
    # The sandbox guards a missing config with a device that git cannot read.
    (root / ".git/config").write_bytes(b"[core]\n\trepositoryformatversion = 0\n")
    _unlist(root, ())
    write_tree(root, _staged(trial.files | trial.repository, site))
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
    if "Bash" in trial.tools and not trial.repository:
        commands += [["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message", "Initial commit"]]
    for command in commands:
        git(
            root,
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "-c",
            "core.looseCompression=0",
            *command,
            env=NO_GIT_CONFIG | GIT_IDENTITY,
        )
