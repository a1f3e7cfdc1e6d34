"""Refuses a skill or a set that a merge has left half done, since its trials would measure git's markers."""

from collections.abc import Iterable
from pathlib import Path

from skill_eval.core.errors import InvalidInput, Problem
from skill_eval.storage.conflicts import content_of, is_saved_file
from skill_eval.storage.folders import HISTORY
from skill_eval.system.merges import Conflict, conflicts_around, marker_lines

_PROBLEM = "this file still has a merge conflict. Resolve it first: a run resolves only the saved results."


def refuse_conflict_markers(evals: Path, places: Iterable[Path | None]) -> None:
    """Raises InvalidInput if a merge left markers in the set's folder, or in one of these other files and folders."""
    if not (conflicts := conflicts_around(evals)):
        return
    evals = evals.resolve()
    wanted = {evals, *(place.resolve() for place in places if place)}
    problems = [
        Problem(path, line, _PROBLEM)
        for path, conflict in conflicts.items()
        if not wanted.isdisjoint((path, *path.parents))
        and not _is_saved_by_runs(path, evals)
        and (line := _first_marker(path, conflict))
    ]
    if problems:
        raise InvalidInput(*problems)


def _is_saved_by_runs(path: Path, evals: Path) -> bool:
    """A plugin's folder may hold the sets of its skills too."""
    homes = [evals, *(folder for folder in path.parents[:3] if (folder / HISTORY).is_file())]
    return any(is_saved_file(path, home) for home in homes)


def _first_marker(path: Path, conflict: Conflict) -> int | None:
    """None if the file has no more markers than a side had. A skill about merging, or its fixtures, may mean them."""
    lines = marker_lines(content_of(path))
    meant = max((len(marker_lines(side)) for side in conflict.sides()), default=0)
    return lines[0] if len(lines) > meant else None
