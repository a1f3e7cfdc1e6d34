"""Which skills a change in git touches."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from skill_eval.core.errors import UsageError
from skill_eval.formats.subjects.plugin import MANIFEST
from skill_eval.system.git import git, git_line, repository_of, split_paths
from skill_eval.system.snapshot import Snapshot, commit_of, snapshot

_PLUGIN_CASE_IN_SKILL = re.compile(r"(skills/[^/]+)/evals/.*/(?:case\.yaml|graders/[^/]+\.md)")


def skill_folders(files: Collection[str]) -> list[str]:
    """The folders of the skills among a repository's files, and of the plugins that have a set of their own.

    A skill or plugin that is some set's fixture is left out.
    """
    folders = {PurePosixPath(name).parent for name in files if name.lower().rpartition("/")[2] == "skill.md"}
    plugins = [name.removesuffix(MANIFEST) for name in files if f"/{name}".endswith(f"/{MANIFEST}")]
    for plugin in plugins:
        inner_files = [name.removeprefix(plugin) for name in files if name.startswith(plugin)]
        matches = filter(None, map(_PLUGIN_CASE_IN_SKILL.fullmatch, inner_files))
        run_with_plugin = {PurePosixPath(plugin + match[1]) for match in matches}
        if run_with_plugin or any(name.startswith("evals/") for name in inner_files):
            folders -= run_with_plugin
            folders.add(PurePosixPath(plugin))
    return sorted(str(folder) for folder in folders if "evals" not in folder.parts[:-1])


def touched_skills(index: Snapshot, paths: Collection[str]) -> list[str]:
    """The folders of the skills that hold one of the paths, or link to it."""

    def holds(place: str) -> bool:
        return any(place in (".", path) or path.startswith(f"{place}/") for path in paths)

    return [
        folder
        for folder in skill_folders([*index.modes, *paths])
        if holds(folder) or any(map(holds, index.linked_from(folder)))
    ]


def skills_in_repository(here: Path) -> list[Path]:
    files = split_paths(git(here, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    return [here / folder for folder in skill_folders(files) if (here / folder).is_dir()]


def changed_since(ref: str) -> list[Path]:
    """The folders of the skills that changed since the branch left `ref`, uncommitted work included."""
    repository = repository_of(Path.cwd().resolve())
    commit = commit_of(repository, ref)
    base = git_line(repository, "merge-base", commit, "HEAD") if repository and commit else None
    if not repository or not base:
        raise UsageError(f"--changed {ref}: git knows no such ancestor here. In CI, check out with fetch-depth: 0.")
    paths = split_paths(git(repository, "diff", "--name-only", "--no-renames", "-z", base))
    paths += split_paths(git(repository, "ls-files", "-z", "--others", "--exclude-standard"))
    with snapshot(repository) as index:
        return [repository / folder for folder in touched_skills(index, paths) if (repository / folder).is_dir()]
