"""Runs git on the user's repositories."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

# Git sets these for its hooks. Left in place, they would point a command in any folder at the hook's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes | None:
    """The command's output, or None if it failed or git is not installed."""
    clean = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**clean, **(env or {})}, input=stdin, capture_output=True
        )
    except OSError:
        return None
    return done.stdout if done.returncode == 0 else None


def git_line(folder: Path, *arguments: str) -> str | None:
    output = git(folder, *arguments)
    return None if output is None else os.fsdecode(output).strip()


def split_paths(output: bytes | None) -> list[str]:
    """The paths that a command run with -z printed."""
    return [os.fsdecode(path) for path in (output or b"").split(b"\0") if path]


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)
