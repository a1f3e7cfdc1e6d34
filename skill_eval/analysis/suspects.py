"""The screen: which cells and rows the ordinary trials point to. It proves nothing by itself."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from skill_eval.analysis.readings import Sides
from skill_eval.analysis.significance import t_statistic

LARGE_FALL = 0.6
CLEAR_FALL, CLEAR_BELOW = 0.3, -2.5
"""Part scores or many trials can make a smaller fall clear: every trial after scores less than every trial before, or
the delta lies this many standard errors below 0."""


@dataclass(frozen=True)
class Suspect:
    """One row in one case (a cell), or a row or the overall score in all of its cases."""

    criterion: str
    cases: tuple[str, ...]
    is_cell: bool
    fall: float
    """In the ordinary trials, from 0 to 1."""
    is_worse_already: bool = False
    """Whether it is the overall score, with an interval below 0. Then only fresh trials with no fall at all clear it."""


def suspect_cells(first: Mapping[str, Sides], skipped: Collection[str] = ()) -> list[Suspect]:
    """The cells that fell far enough to be worth fresh trials, the largest fall first."""
    cells = []
    for criterion, sides in first.items():
        if criterion in skipped:
            continue
        before, after = sides.scored()
        for case, fall in sides.falls().items():
            if round(fall, 6) >= LARGE_FALL or (round(fall, 6) >= CLEAR_FALL and _is_clear(before[case], after[case])):
                cells.append(Suspect(criterion, (case,), True, fall))
    return sorted(cells, key=lambda cell: -round(cell.fall, 6))


def _is_clear(before: list[float], after: list[float]) -> bool:
    return max(after) < min(before) or (t_statistic({"": before}, {"": after}) or 0) < CLEAR_BELOW


def within_cases(cells: list[Suspect], most: int) -> list[Suspect]:
    """The cells of the first `most` cases. The cells of one case share their fresh trials, so they cost no more."""
    cases = list(dict.fromkeys(cell.cases for cell in cells))[:most]
    return [cell for cell in cells if cell.cases in cases]


def suspect_row(first: Mapping[str, Sides], whole: str | None, below: float) -> Suspect | None:
    """The criterion with the lowest delta for its standard error, if that is below `below`.

    A row with a single case is a cell, and would only crowd out the rows that have several.
    """
    lowest, suspect = below, None
    for criterion, sides in first.items():
        if criterion != whole and len(sides.falls()) < 2:
            continue
        statistic = t_statistic(*sides.scored())
        if statistic is not None and statistic < lowest:
            lowest, suspect = statistic, as_a_whole(criterion, sides)
    return suspect


def as_a_whole(criterion: str, sides: Sides) -> Suspect:
    falls = sides.falls()
    return Suspect(criterion, tuple(falls), False, math.fsum(falls.values()) / len(falls))


def unseen_cells(first: Mapping[str, Sides], skipped: Collection[str] = ()) -> list[tuple[str, str]]:
    """The row and the case of each cell in which Unknown grades could hide a fall from always to never."""
    unseen = []
    for criterion, sides in first.items():
        if criterion in skipped:
            continue
        falls = sides.falls()
        for case in (case for case in sides.cases if case not in falls):
            if all(each.high == 1 for each in sides.before[case]) and all(each.low == 0 for each in sides.after[case]):
                unseen.append((criterion, case))
    return unseen
