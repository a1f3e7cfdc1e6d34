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


class Bulk:
    """The bulk in one trial's workspace. A file that the task names is never bulk."""

    def __init__(self, task: str, ignore_files: Mapping[str, str]) -> None:
        """`ignore_files` holds the text of each .gitignore by its path."""
        self._task = task
        self._ignores = {path.removesuffix(".gitignore"): _spec(text) for path, text in ignore_files.items()}
        self._folders: dict[str, str | None] = {"": None}

    @classmethod
    def of(cls, context: GradingContext) -> "Bulk":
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
        return path if path.endswith(LOCK_FILE_ENDINGS) or self._is_ignored(path) else None

    def last(self, paths: Iterable[str]) -> list[str]:
        """The paths, with the bulk moved to the end."""
        return sorted(paths, key=lambda path: self.group_of(path) is not None)

    def left_out(self, sizes: Mapping[str, int], room: int) -> dict[str, list[str]]:
        """The files of each group that does not fit in `room` beside the rest. Small groups go in first, and whole."""
        groups = defaultdict(list)
        for path, size in sizes.items():
            if group := self.group_of(path):
                groups[group].append(path)
            else:
                room -= size
        room, excess = min(room, MAX_BULK_CHARS), {}
        for size, group in sorted((sum(sizes[path] for path in paths), group) for group, paths in groups.items()):
            room -= size
            if room < 0:
                excess[group] = groups[group]
        return dict(reversed(excess.items()))

    def _folder_group(self, folder: str) -> str | None:
        """`folder` ends in a slash."""
        if folder not in self._folders:
            name = folder[:-1].rpartition("/")[2]
            above = self._folder_group(_parent(folder[:-1]))
            self._folders[folder] = above or (folder if name in VENDORED_FOLDERS or self._is_ignored(folder) else None)
        return self._folders[folder]

    def _is_ignored(self, path: str) -> bool:
        """As in git, the nearest .gitignore that has a word on the path decides."""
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


def described(groups: Mapping[str, list[str]]) -> list[str]:
    return [
        f"{group} ({count(len(paths), 'file')})" if group.endswith("/") else group for group, paths in groups.items()
    ]


def _parent(path: str) -> str:
    """With its closing slash; empty at the top."""
    return path[: path.rfind("/") + 1]


def _spec(text: str) -> GitIgnoreSpec:
    spec = GitIgnoreSpec.from_lines([])
    for line in text.splitlines():
        with suppress(ValueError):  # git skips a pattern that it cannot read
            spec += GitIgnoreSpec.from_lines([line])
    return spec
