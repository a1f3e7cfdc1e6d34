"""Runs git on the user's repositories."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from skill_eval.core.errors import UsageError

FETCH_LIMIT_S = 900
# Git sets these for its hooks. Left in place, they would point a command in any folder at the hook's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# A fixed author and date give every arm the same commit id.
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "dev"), ("EMAIL", "dev@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}


def git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit_s: float | None = None,
) -> bytes | None:
    """The command's output, or None if it failed or git is not installed."""
    clean = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={**clean, **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=limit_s,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def git_line(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str | None:
    output = git(folder, *arguments, env=env)
    return None if output is None else os.fsdecode(output).strip()


def fetch(folder: Path, remote: str, refspec: str) -> bool:
    """Fetches only the refs that `refspec` names, without asking for a password. Returns whether it worked."""
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
    return (
        git(folder, "fetch", *options, "--", remote, refspec, env={"GIT_TERMINAL_PROMPT": "0"}, limit_s=FETCH_LIMIT_S)
        is not None
    )


def diff_of(folder: Path, commits: str) -> str | None:
    """The diff of a range of commits, in one form whatever the user's configuration says."""
    options = (
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--no-relative",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "-U3",
    )
    output = git(folder, "-c", "core.quotePath=false", "diff", *options, "--end-of-options", commits, "--")
    return None if output is None else output.decode(errors="replace")


def split_paths(output: bytes | None) -> list[str]:
    """The paths that a command run with -z printed."""
    return [os.fsdecode(path) for path in (output or b"").split(b"\0") if path]


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def current_index() -> tuple[Path, dict[str, str]]:
    """The repository, and the variables that select the index being committed: `commit -a` uses a temporary one."""
    env = {name: str(Path(value).absolute()) for name in _HOOK_VARIABLES[:3] if (value := os.environ.get(name))}
    # With GIT_DIR set, git would take the current folder for the top.
    root = git_line(Path.cwd(), "rev-parse", "--show-toplevel", env=env if "GIT_WORK_TREE" in env else None)
    if not root:
        raise UsageError("This is not a git repository, so nothing is staged. Run it inside one.")
    return Path(root).resolve(), env
