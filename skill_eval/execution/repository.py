"""The git repository that a workspace is, and how it is carried from one folder to another."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import digest
from skill_eval.system.disk import write_tree
from skill_eval.system.git import GIT_IDENTITY, NO_GIT_CONFIG, git

GLOBAL_CONFIG = "[user]\n\tname = dev\n\temail = dev@example.com\n[init]\n\tdefaultBranch = main\n"
"""The user's own git configuration, as commands find it."""
_FOLDER = b"/skill-eval-trial-folder"
"""Stands for the folder above the workspace. Git writes that path into its records of remotes and worktrees."""
_NAMES_FOLDERS = re.compile(r"(.*/)?(\.git|config|config\.worktree|gitdir|commondir|alternates|FETCH_HEAD)|.*/logs/.*")
_DIFFERS_ON_EVERY_BUILD = re.compile(r".*/(index|logs/.*|objects/.*|hooks/.*\.sample)")
_EXCLUDED = ".git/info/not-listed"
_LONG_AGO = 1_700_000_000
_QUICK_GIT = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.looseCompression=0")


def plant(root: Path, files: Tree, history: Tree, commits: bool, is_large: bool = False) -> None:
    """Writes the files into a git repository, which also keeps the agent from looking for skills above it.

    Without a `history`, `commits` makes the files its first commit. `settle` has to follow where there is one.
    """
    own_history = {name: blob for name, blob in history.items() if name.startswith(".git/")}
    # Writing the repository by hand saves a process.
    for name in ("objects", "refs", "info", "hooks"):
        (root / ".git" / name).mkdir(parents=True)
    (root / ".git/HEAD").write_bytes(b"ref: refs/heads/main\n")
    (root / ".git/config").write_bytes(b"[core]\n\trepositoryformatversion = 0\n")
    write_tree(root, files | own_history)
    commands = []
    if is_large:
        # Git reads a file again unless its index vouches for it: by an old time and the size, which copies keep.
        for name in (name for name, blob in files.items() if blob.kind == "file" and blob.modified_s is None):
            os.utime(root / name, (_LONG_AGO, _LONG_AGO))
        commands = [["config", "core.checkStat", "minimal"], ["config", "core.trustctime", "false"]]
    if own_history:
        commands += [["update-index", "-q", "--refresh"]]
    elif commits:
        commands += [["add", "--all"], ["commit", "--quiet", "--allow-empty", "--message", "Initial commit"]]
    for command in commands:
        git(root, *_QUICK_GIT, *command, env=NO_GIT_CONFIG | GIT_IDENTITY)


def settle(root: Path, history: Tree) -> None:
    """Writes what is outside .git, such as a remote beside the workspace, and puts the new path into git's records."""
    write_tree(root, {name: blob for name, blob in history.items() if not name.startswith(".git/")})
    for name, blob in history.items():
        if blob.kind == "file" and _NAMES_FOLDERS.fullmatch(name) and _FOLDER in (content := blob.read()):
            _rewrite(root / name, content.replace(_FOLDER, os.fsencode(root.parent.as_posix())))


def exclude(root: Path, names: Iterable[str]) -> None:
    """Keeps files that are not the case's own out of `git status`, so that it is the same in every arm.

    Search tools obey .git/info/exclude and would skip them. They do not read the repository's configuration.
    """
    patterns = "".join("/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) + "\n" for name in names)
    _rewrite(root / _EXCLUDED, patterns.encode())
    config = root / ".git/config"
    _rewrite(config, config.read_bytes() + f"\n[core]\n\texcludesFile = {_EXCLUDED}\n".encode())


def _rewrite(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)  # it may be a hard link
    path.write_bytes(content)


def without_folder(name: str, content: bytes, folder: Path) -> bytes:
    """A file's content in a form that suits any folder. `folder` is the one above the workspace."""
    return content.replace(os.fsencode(folder.as_posix()), _FOLDER) if _NAMES_FOLDERS.fullmatch(name) else content


def history_in(made: Tree, folder: Path) -> Tree:
    """The part of a built workspace that is git's own or lies beside it, in a form that suits any folder."""
    history = {}
    for name, blob in made.items():
        if name.startswith((".git/", "../")) or name.endswith("/.git"):
            names_folders = blob.kind == "file" and _NAMES_FOLDERS.fullmatch(name)
            history[name] = Blob.of(without_folder(name, blob.read(), folder)) if names_folders else blob
    return history


def history_key(root: Path, history: Tree) -> str:
    """A digest of the refs, the configuration, what is staged and what lies beside: the same for equal builds."""
    staged = git(root, "ls-files", "--stage", env=NO_GIT_CONFIG) if ".git/index" in history else None
    stable = {name: blob.digest for name, blob in history.items() if not _DIFFERS_ON_EVERY_BUILD.fullmatch(name)}
    return digest(stable, Blob.of(staged or b"").digest)
