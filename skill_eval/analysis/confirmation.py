"""Screen, then confirm: tests each suspect on fresh trials alone, and says which trials are still wanted.

Nothing here keeps state. The same trials always lead to the same requests and the same result, which is why --reuse
repeats a verdict. docs/confirming.md explains the design, and benchmarks/confirmation.py simulates it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from skill_eval.analysis.readings import NO_READINGS, ArmComparison, Sides
from skill_eval.analysis.significance import exact_p, t_test_p
from skill_eval.analysis.suspects import (
    LARGE_FALL,
    Suspect,
    as_a_whole,
    suspect_cells,
    suspect_row,
    unseen_cells,
    within_cases,
)
from skill_eval.core.results import Direction

# The chances of a false alarm, one-sided. A run's comparisons share each of them.
WHOLE_LEVEL, CELLS_LEVEL, MORE_CELLS_LEVEL, ROW_LEVEL = 0.01, 0.02, 0.005, 0.02
LOOKS_WORSE = 0.025
"""The level at which the 95% interval lies below 0."""
STILL_SUSPECT = 0.05
"""Fresh trials that reach this level, but not the suspect's own, do not clear it."""
GIVE_UP_BELOW = 0.25

State = Literal["confirmed", "cleared", "waiting", "close", "unknowns", "left_over"]
"""`waiting` lacks trials. `close` had them all and still looks changed. `left_over` was beyond the limit on cases."""


@dataclass(frozen=True)
class Look:
    """A number of fresh pairs after which a suspect is examined."""

    pairs: int
    share: float
    """Of the suspect's level. With none, the look can only clear it."""


CELL_LOOKS = (Look(3, 0), Look(6, 0.5), Look(10, 0.5))
ROW_LOOKS = (Look(2, 0.1), Look(5, 0.9))


@dataclass(frozen=True)
class SuspectLimits:
    """How readily fresh trials are bought in one direction."""

    fewest_cases: int
    share_of_cases: float
    row_below: float
    """The delta, in standard errors, below which a whole row is suspected."""
    follows_total_falls: bool
    """Whether cells beyond the limit that went from always to never get a second turn, and are open after that."""

    def most_cases(self, cases: int) -> int:
        """In how many of a set's cases cells are followed up."""
        return max(self.fewest_cases, math.ceil(self.share_of_cases * cases))


SUSPECT_LIMITS: dict[Direction, SuspectLimits] = {
    "worse": SuspectLimits(fewest_cases=3, share_of_cases=0.25, row_below=-1.3, follows_total_falls=True),
    "better": SuspectLimits(fewest_cases=2, share_of_cases=0.1, row_below=-2, follows_total_falls=False),
}


@dataclass(frozen=True)
class Examined:
    """A suspect, and what its fresh trials say."""

    suspect: Suspect
    direction: Direction
    state: State
    pairs: int
    """The fresh pairs in each case that were read or, while it is waiting, that are wanted."""

    @property
    def is_open(self) -> bool:
        return self.state not in ("confirmed", "cleared")


@dataclass(frozen=True)
class Settlement:
    """All that one comparison found."""

    comparison: ArmComparison
    examined: list[Examined]
    is_whole_worse: bool
    """Whether the overall delta is worse by the ordinary trials alone, and no fresh ones speak against that."""

    def found(self, direction: Direction, *states: State) -> list[Examined]:
        return [each for each in self.examined if each.direction == direction and each.state in states]

    @property
    def is_worse(self) -> bool:
        return self.is_whole_worse or bool(self.found("worse", "confirmed"))

    @property
    def unseen(self) -> list[tuple[str, str]]:
        return unseen_cells(self.comparison.first, self.comparison.not_by_case)

    def first_of(self, examined: Examined) -> Sides:
        return self.comparison.first[examined.suspect.criterion].part(examined.suspect.cases)

    def fresh_of(self, examined: Examined) -> Sides:
        sides = self.comparison.fresh.get(examined.suspect.criterion, NO_READINGS)
        return sides.part(examined.suspect.cases, examined.pairs)


def settle(comparisons: Sequence[ArmComparison]) -> list[Settlement]:
    """What a run's comparisons have found with the trials so far."""
    return [_settlement(comparison, 1 / len(comparisons)) for comparison in comparisons]


def pairs_wanted(settlements: Sequence[Settlement]) -> dict[str, dict[str, int]]:
    """The further fresh pairs to run, by case and by the other arm. Improvements wait, so that they cannot use up the cap."""
    for direction in SUSPECT_LIMITS:
        wanted: dict[str, dict[str, int]] = defaultdict(dict)
        for settlement in settlements:
            comparison = settlement.comparison
            for each in settlement.found(direction, "waiting"):
                lacking = {case: each.pairs - len(has) for case, has in settlement.fresh_of(each).after.items()}
                if any(pairs and case in comparison.lost for case, pairs in lacking.items()):
                    continue
                for case in (case for case, pairs in lacking.items() if pairs):
                    wanted[case][comparison.against] = max(lacking[case], wanted[case].get(comparison.against, 0))
        if wanted:
            return dict(wanted)
    return {}


def most_pairs(cases: int) -> list[int]:
    """The most fresh pairs that one comparison can ask for in each of its cases, the largest number first."""
    turns = [*SUSPECT_LIMITS.values(), *(limits for limits in SUSPECT_LIMITS.values() if limits.follows_total_falls)]
    followed = min(cases, sum(limits.most_cases(cases) for limits in turns))
    return [CELL_LOOKS[-1].pairs] * followed + [ROW_LOOKS[-1].pairs] * (cases - followed)


def _settlement(comparison: ArmComparison, share: float) -> Settlement:
    whole = comparison.first.get(comparison.whole or "")
    whole_p = t_test_p(*whole.least_fall()) if whole and whole.falls() else 1.0
    worse = _Side(comparison, "worse", share).examined(whole_looks_worse=whole_p <= LOOKS_WORSE)
    better = _Side(comparison, "better", share).examined()
    is_refuted = any(each.suspect.is_worse_already and each.state == "cleared" for each in worse)
    return Settlement(comparison, [*worse, *better], whole_p <= WHOLE_LEVEL * share and not is_refuted)


class _Side:
    """One direction of one comparison. An improvement is examined as a fall with the arms swapped."""

    def __init__(self, comparison: ArmComparison, direction: Direction, share: float) -> None:
        self._comparison, self._direction, self._share = comparison, direction, share
        self._first, self._fresh = self._facing(comparison.first), self._facing(comparison.fresh)

    def _facing(self, table: Mapping[str, Sides]) -> Mapping[str, Sides]:
        return table if self._direction == "worse" else {name: sides.swapped() for name, sides in table.items()}

    def examined(self, whole_looks_worse: bool = False) -> list[Examined]:
        comparison, limits = self._comparison, SUSPECT_LIMITS[self._direction]
        most_cases = limits.most_cases(len(comparison.cases))
        found, left_over = self._cells(suspect_cells(self._first, comparison.not_by_case), most_cases, CELLS_LEVEL)
        # A fall from always to never must not hide behind flukes that came before it.
        left_over = [cell for cell in left_over if limits.follows_total_falls and round(cell.fall, 6) == 1]
        if not {each.state for each in found} & {"waiting", "confirmed"}:
            more, left_over = self._cells(left_over, most_cases, MORE_CELLS_LEVEL)
            found += more
        states = {each.state for each in found}
        if "waiting" not in states and (left_over or "confirmed" not in states):
            found += self._rows(limits, whole_looks_worse and "confirmed" not in states)
        covered = {each.suspect.criterion for each in found if each.state == "confirmed" and not each.suspect.is_cell}
        return found + [
            Examined(cell, self._direction, "left_over", 0) for cell in left_over if cell.criterion not in covered
        ]

    def _cells(self, cells: list[Suspect], most_cases: int, level: float) -> tuple[list[Examined], list[Suspect]]:
        """The cells of the first cases, examined, and the other cells."""
        followed = within_cases(cells, most_cases)
        others = [cell for cell in cells if cell not in followed]
        return [self._examine(cell, level / len(followed)) for cell in followed], others

    def _rows(self, limits: SuspectLimits, with_whole: bool) -> list[Examined]:
        whole, found = self._comparison.whole, []
        row = suspect_row(self._first, whole, limits.row_below)
        if row and not (with_whole and row.criterion == whole):
            found.append(self._examine(row, ROW_LEVEL))
        if whole and with_whole:
            # By chance this is reached once in 40 runs, so even the looser level adds little.
            suspect = replace(as_a_whole(whole, self._first[whole]), is_worse_already=True)
            found.append(self._examine(suspect, STILL_SUSPECT))
        return found

    def _examine(self, suspect: Suspect, level: float) -> Examined:
        return examine(suspect, self._direction, self._fresh.get(suspect.criterion, NO_READINGS), level * self._share)


def examine(
    suspect: Suspect, direction: Direction, all_fresh: Sides, level: float, cell_looks: Sequence[Look] = CELL_LOOKS
) -> Examined:
    """What a suspect's fresh trials say, with this chance of a false alarm. For an improvement their sides are swapped."""
    for look in cell_looks if suspect.is_cell else ROW_LOOKS:
        fresh = all_fresh.part(suspect.cases, look.pairs)
        if state := _state_at(look, suspect, fresh, level):
            return Examined(suspect, direction, state, look.pairs)
    return Examined(suspect, direction, _state_at_the_end(suspect, fresh), look.pairs)


def _state_at(look: Look, suspect: Suspect, fresh: Sides, level: float) -> State | None:
    """None if the suspect goes on to its next look."""
    if any(len(readings) < look.pairs for readings in fresh.after.values()):
        return "waiting"
    if not (falls := fresh.falls()):
        return "unknowns"
    fall = round(fmean(falls.values()), 6)
    if fall <= 0 or (suspect.is_cell and fall < min(GIVE_UP_BELOW, suspect.fall / 2)):
        # Unknown grades do not clear it while they could hide half of what was suspected.
        return "cleared" if _mean_fall(*fresh.greatest_fall()) < suspect.fall / 2 else None
    if look.share and _p_value(suspect, *fresh.least_fall()) <= level * look.share:
        return "confirmed"
    return None


def _state_at_the_end(suspect: Suspect, fresh: Sides) -> State:
    greatest = fresh.greatest_fall()
    is_telling = suspect.is_worse_already or _mean_fall(*greatest) >= LARGE_FALL
    if not is_telling and _p_value(suspect, *greatest) > STILL_SUSPECT:
        return "cleared"
    return "unknowns" if fresh.has_unknowns else "close"


def _mean_fall(before: dict[str, list[float]], after: dict[str, list[float]]) -> float:
    return round(fmean(fmean(before[case]) - fmean(after[case]) for case in after), 6)


def _p_value(suspect: Suspect, before: dict[str, list[float]], after: dict[str, list[float]]) -> float:
    if suspect.is_cell:
        return exact_p(before[suspect.cases[0]], after[suspect.cases[0]])
    return t_test_p(before, after)
