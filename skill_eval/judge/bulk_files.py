"""Tells an agent's own work from bulk: files that git ignores, installed packages and lock files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from pathspec import GitIgnoreSpec

from skill_eval.checks.context import GradingContext
from skill_eval.core.wording import count

MAX_BULK_CHARS = 100_000
"""The most of a prompt that bulk may take."""
VENDORED_FOLDERS = frozenset(
    {"node_modules", "bower_components", ".yarn", ".pnpm-store", "vendor", "third_party", "Pods"}
    | {".venv", "venv", "site-packages", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".terraform"}
)
LOCK_FILE_ENDINGS = (".lock", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json", "go.sum")


class BulkFiles:
    """The bulk in one trial's workspace. A file that the task names is never bulk."""

    def __init__(self, task: str, ignore_files: Mapping[str, str]) -> None:
        """`ignore_files` holds the text of each .gitignore by its path."""
        self._task = task
        self._ignores = {path.removesuffix(".gitignore"): _spec(text) for path, text in ignore_files.items()}
        self._folders: dict[str, str | None] = {"": None}

    @classmethod
    def of(cls, context: GradingContext) -> "BulkFiles":
        """The bulk in the workspace as a trial left it."""
        paths = (path for path in context.present if is_ignore_file(path))
        return cls(
            "\n".join(context.inputs.case.conversation.prompts),
            {path: context.final_text(path) or "" for path in paths},
        )

    def group_of(self, path: str) -> str | None:
        """The topmost bulk folder that holds the file, or the file if it is bulk by itself; else None."""
        if path in self._task:
            return None
        if folder := self._folder_group(_parent(path)):
            return folder
        if path.endswith(LOCK_FILE_ENDINGS) or self._is_ignored(path):
            return path
        return None

    def bulk_last(self, paths: Iterable[str]) -> list[str]:
        """The paths, with the bulk moved to the end."""
        return sorted(paths, key=lambda path: self.group_of(path) is not None)

    def groups_left_out(self, sizes: Mapping[str, int], room: int) -> dict[str, list[str]]:
        """The files of each bulk group that does not fit in `room` beside the other files, the largest group first.

        Small groups get the room first, and a group goes in whole or not at all.
        """
        groups = defaultdict(list)
        for path, size in sizes.items():
            if group := self.group_of(path):
                groups[group].append(path)
            else:
                room -= size
        room = min(room, MAX_BULK_CHARS)
        group_sizes = {group: sum(sizes[path] for path in paths) for group, paths in groups.items()}
        left_out = []
        for group in sorted(groups, key=lambda group: (group_sizes[group], group)):
            room -= group_sizes[group]
            if room < 0:
                left_out.append(group)
        return {group: groups[group] for group in reversed(left_out)}

    def _folder_group(self, folder: str) -> str | None:
        """The topmost bulk folder that is or holds this one, or None. Folders' paths end in a slash."""
        if folder not in self._folders:
            name = folder[:-1].rpartition("/")[2]
            group = self._folder_group(_parent(folder[:-1]))
            if not group and (name in VENDORED_FOLDERS or self._is_ignored(folder)):
                group = folder
            self._folders[folder] = group
        return self._folders[folder]

    def _is_ignored(self, path: str) -> bool:
        """Whether git ignores the path. The nearest .gitignore with a pattern that matches it decides."""
        folder = path.rstrip("/")
        while folder:
            prefix = _parent(folder)
            if prefix in self._ignores:
                verdict = self._ignores[prefix].check_file(path.removeprefix(prefix)).include
                if verdict is not None:
                    return verdict
            folder = prefix[:-1]
        return False


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def describe_groups(groups: Mapping[str, list[str]]) -> list[str]:
    """Each bulk group in words: a folder with its number of files, or a single file's path."""
    return [
        f"{group} ({count(len(paths), 'file')})" if group.endswith("/") else group for group, paths in groups.items()
    ]


def _parent(path: str) -> str:
    """The folder that holds a path, with its closing slash; empty at the top."""
    return path[: path.rfind("/") + 1]


def _spec(text: str) -> GitIgnoreSpec:
    spec = GitIgnoreSpec.from_lines([])
    for line in text.splitlines():
        with suppress(ValueError):  # git skips a pattern that it cannot read
            spec += GitIgnoreSpec.from_lines([line])
    return spec
