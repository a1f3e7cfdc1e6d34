"""Two arms' trials, reduced to the numbers from which a change is suspected and confirmed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple


class Reading(NamedTuple):
    """One trial's value on one criterion, from 0 to 1, and the least and the most that its Unknown grades allow."""

    value: float | None
    low: float
    high: float

    @classmethod
    def of(cls, value: float | None) -> "Reading":
        return cls(None, 0, 1) if value is None else cls(value, value, value)


@dataclass(frozen=True)
class Sides:
    """One criterion's readings in two arms, by case. `before` is the other arm, and `after` the one under test."""

    before: Mapping[str, Sequence[Reading]]
    after: Mapping[str, Sequence[Reading]]

    @property
    def cases(self) -> list[str]:
        return [case for case in self.after if case in self.before]

    def part(self, cases: Sequence[str], pairs: int | None = None) -> "Sides":
        """The readings of these cases, and of each only the first `pairs`."""
        return Sides(*({case: side.get(case, ())[:pairs] for case in cases} for side in (self.before, self.after)))

    def swapped(self) -> "Sides":
        """The sides in which a rise reads as a fall."""
        return Sides(self.after, self.before)

    def scored(self) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
        """The values before and after, without the Unknown ones."""
        return _scored(self.before), _scored(self.after)

    def least_fall(self) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
        """The values before and after, with every Unknown grade counted against there being a fall."""
        return (
            {case: [each.low for each in readings] for case, readings in self.before.items()},
            {case: [each.high for each in readings] for case, readings in self.after.items()},
        )

    def greatest_fall(self) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
        """The same, with every Unknown grade counted for there being one."""
        after, before = self.swapped().least_fall()
        return before, after

    def falls(self) -> dict[str, float]:
        """How far the mean fell, in each case that has a value on both sides."""
        before, after = self.scored()
        return {case: fmean(before[case]) - fmean(after[case]) for case in self.cases if before[case] and after[case]}

    @property
    def has_unknowns(self) -> bool:
        return any(each.low != each.high for each in self._all())

    @property
    def unscored(self) -> int:
        """The number of readings that have no value."""
        return sum(each.value is None for each in self._all())

    @property
    def has_part_scores(self) -> bool:
        return any(each.value not in (0, 1, None) for each in self._all())

    def _all(self) -> Iterator[Reading]:
        return (each for side in (self.before, self.after) for readings in side.values() for each in readings)


NO_READINGS = Sides({}, {})


@dataclass(frozen=True)
class ArmComparison:
    """The arm under test beside one other arm, on the scenarios or on the trigger prompts."""

    against: str
    first: Mapping[str, Sides]
    """The ordinary trials, by criterion."""
    fresh: Mapping[str, Sides] = field(default_factory=dict)
    """The confirming trials, by criterion. Each case has whole pairs, up to the first that was lost."""
    whole: str | None = None
    """The criterion that the overall delta is about, which is a row where there is only one."""
    not_by_case: frozenset[str] = frozenset()
    """Criteria that are looked at only over all of their cases."""
    lost: Mapping[str, str] = field(default_factory=dict)
    """By case, what went wrong with a confirming trial."""
    is_of_triggers: bool = False

    @property
    def cases(self) -> set[str]:
        return {case for sides in self.first.values() for case in sides.cases}


def _scored(side: Mapping[str, Sequence[Reading]]) -> dict[str, list[float]]:
    return {case: [each.value for each in readings if each.value is not None] for case, readings in side.items()}
