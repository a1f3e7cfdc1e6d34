"""Finds the cases of formats that keep each case in a folder of its own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.formats.parsing import find

MAX_DEPTH = 8


def folders_holding(folder: Path, names: Sequence[str], depth: int = 0) -> Iterator[Path]:
    """The folders at or below `folder` that hold a file with one of the names. Those are not searched further."""
    if any(find(folder, name) for name in names):
        yield folder
    elif folder.is_dir() and depth < MAX_DEPTH:
        for child in sorted(folder.iterdir()):
            if child.is_dir() and not child.is_symlink() and not _holds_no_cases(child):
                yield from folders_holding(child, names, depth + 1)


def _holds_no_cases(folder: Path) -> bool:
    """Whether the folder is a run's output or another tool's. A case may be called "partial" or "local"."""
    if folder.name in ("partial", "local"):
        return find(folder, "results.json") is not None
    return folder.name in ("results", "node_modules", ".git")


def is_input(case: Path, inputs: set[Path]) -> bool:
    """Whether `inputs` has the folder, one above it, or the file that makes it look like a case."""
    marking_files = [case / name for name in ("prompt.md", "case.yaml", "task.md")]
    return not inputs.isdisjoint([case, *case.parents, *marking_files])
