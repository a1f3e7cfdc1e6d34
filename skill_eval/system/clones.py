"""Source repositories in the cache, and standalone clones that hold nothing later than one commit."""

import os
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from skill_eval.core.errors import UsageError
from skill_eval.system.git import NO_GIT_CONFIG, fetch, git
from skill_eval.system.snapshot import commit_of


def source_url(repo: str) -> str:
    return f"{(os.environ.get('GITHUB_SERVER_URL') or 'https://github.com').rstrip('/')}/{repo}"


def cached_source(cache: Path, repo: str, url: str, pr: int | None, commits: Collection[str]) -> Path:
    """A bare repository that holds the commits, if the source has them. It is asked only for what is missing."""
    path = cache / f"{repo.lower()}.git"
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not (path / "HEAD").exists():
            git(path, "init", "--quiet", "--bare", "--template=")
        pull = [f"+refs/pull/{pr}/head:refs/pull/{pr}/head"] if pr else []
        for refspec in (*pull, "+refs/heads/*:refs/heads/*", *(f"+{sha}:refs/kept/{sha}" for sha in commits)):
            if not all(commit_of(path, sha) for sha in commits):
                fetch(path, url, refspec)
    return path


def standalone_clone(source: Path, commit: str, folder: Path) -> None:
    """Checks the commit out in a new repository that holds only its ancestry, so nothing leads to a later commit."""
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--template=", env=NO_GIT_CONFIG)
    # Git renames the pack into place, which works only within one file system: both lie in the cache.
    packed = git(
        source,
        "pack-objects",
        "--quiet",
        "--revs",
        str(folder / ".git/objects/pack/pack"),
        stdin=f"{commit}\n".encode(),
    )
    (folder / ".git/HEAD").write_bytes(f"{commit}\n".encode())
    if packed is None or git(folder, "read-tree", "--reset", "-u", "HEAD", env=NO_GIT_CONFIG) is None:
        raise UsageError(f"git could not check out {commit[:12]}. Delete {source} and try again.")
