"""Which of a set's saved files have a merge conflict, and what each side had in them."""

from pathlib import Path

from skill_eval.storage.folders import (
    BY_MODEL,
    CALIBRATION,
    FLAKY,
    GIT_RULES,
    HISTORY,
    RESULTS,
    RUN_OUTPUTS,
    is_own_git_rule,
)
from skill_eval.storage.store import EXPORT_SUFFIX
from skill_eval.system.git import git, split_paths
from skill_eval.system.merges import conflict_of, conflicts_around, marked_sides, marker_lines

LINE_FILES = (HISTORY, FLAKY, *GIT_RULES)
"""The files to which runs only add lines."""
_PATTERNS = (*RUN_OUTPUTS, CALIBRATION, *LINE_FILES, *(f"{BY_MODEL}/*/{pattern}" for pattern in RUN_OUTPUTS))


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def is_unresolved(path: Path) -> bool:
    """Whether the file has markers, or is still only the one side that git left in its place."""
    content = content_of(path)
    if marker_lines(content):
        return True
    conflict = conflict_of(path)
    return conflict is not None and not conflict.is_added and same_text(content, *conflict.sides())


def same_text(content: bytes, *others: bytes) -> bool:
    """Whether it is one of the others, whichever line ends a checkout gave it."""
    return content.replace(b"\r\n", b"\n") in (other.replace(b"\r\n", b"\n") for other in others)


def sides_of(path: Path) -> list[bytes]:
    """What the two sides had in the file. Once git has forgotten the conflict, the markers are all there is to go by."""
    conflict = conflict_of(path)
    return conflict.sides() if conflict else marked_sides(content_of(path))


def files_in_conflict(home: Path) -> list[Path]:
    """The saved files that git calls unmerged, or that have markers. `home` is an agent's folder for full runs."""
    unmerged = [path for path in _known_to_git(home) if (conflict := conflict_of(path)) and not conflict.is_added]
    marked = [path for pattern in _PATTERNS for path in home.glob(pattern) if marker_lines(content_of(path))]
    return sorted(path for path in {*unmerged, *marked} if is_saved_file(path, home))


def unmerged_around(home: Path) -> list[Path]:
    """Every file of the repository that git calls unmerged, by its resolved path."""
    return sorted(path for path, conflict in conflicts_around(home).items() if not conflict.is_added)


def left_at_former_place(home: Path) -> list[Path]:
    """The saved files that one side changed, in a folder like `home` that the other side has moved or deleted."""
    real, unmerged = home.resolve(), unmerged_around(home)
    folders = {
        folder
        for path in unmerged
        for folder in path.parents[:3]
        if folder != real and (folder.name == real.name or folder.parent == real.parent)
        if _is_named_as_saved(path, folder) and path.name not in GIT_RULES
    }
    left = []
    for folder in filter(Path.is_dir, sorted(folders)):
        tracked = {folder / name for name in split_paths(git(folder, "ls-files", "-z"))}
        if all(path in unmerged and len(sides_of(path)) < 2 for path in tracked):
            left += [
                path for path in sorted(tracked) if _is_named_as_saved(path, folder) or path.suffix == EXPORT_SUFFIX
            ]
    return left


def results_once_in_conflict(home: Path) -> list[Path]:
    """Each results.json that has or had a conflict in this merge, even if one side was then taken and added."""
    present = (home / RESULTS, *home.glob(f"{BY_MODEL}/*/{RESULTS}"))
    marked = [path for path in present if marker_lines(content_of(path))]
    return sorted({path for path in (*_known_to_git(home), *marked) if path.name == RESULTS})


def is_saved_file(path: Path, home: Path) -> bool:
    """Whether a run resolves a conflict in this file. In git's own files, it does so only among the rules that runs add."""
    if not _is_named_as_saved(path, home):
        return False
    if path.name not in GIT_RULES:
        return True
    sides = [{line.strip() for line in side.splitlines()} for side in sides_of(path)]
    return len(sides) == 2 and all(is_own_git_rule(line) for line in sides[0] ^ sides[1] if line)


def _is_named_as_saved(path: Path, home: Path) -> bool:
    if not path.is_relative_to(home):
        return False
    name = path.relative_to(home)
    return any(name.match(pattern) and len(name.parts) == len(Path(pattern).parts) for pattern in _PATTERNS)


def _known_to_git(home: Path) -> list[Path]:
    real = home.resolve()
    return [home / path.relative_to(real) for path in conflicts_around(home) if _is_named_as_saved(path, real)]
