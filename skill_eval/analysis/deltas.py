"""The difference between two arms, or two runs. An effect has to hold however the Unknown grades are counted."""

from dataclasses import dataclass

from skill_eval.analysis.intervals import Difference, ScoresByCase, difference
from skill_eval.core.results import Bounds, Delta


@dataclass(frozen=True)
class Values:
    """One arm's values by case: as scored, and with its Unknown grades counted as failed (low) and passed (high)."""

    scored: ScoresByCase
    bounds: Bounds | None = None
    """None when no grade is Unknown."""

    @property
    def low(self) -> ScoresByCase:
        return self.bounds.low if self.bounds else self.scored

    @property
    def high(self) -> ScoresByCase:
        return self.bounds.high if self.bounds else self.scored

    def of_case(self, case: str) -> "Values":
        low, high = ({case: list(by_case.get(case, []))} for by_case in (self.low, self.high))
        return Values({case: self.scored.get(case, [])}, None if low == high else Bounds(low=low, high=high))


def delta_between(arm: str, against: str, criterion: str, ours: Values, theirs: Values) -> Delta:
    """The difference of `ours` from `theirs`. The other arguments only name it."""
    found = difference(ours.scored, theirs.scored)
    delta = Delta(arm=arm, against=against, criterion=criterion, delta=None, low=None, high=None, effect="inconclusive")
    if found is None:
        # One arm may have nothing but Unknown grades.
        worst, best = difference(ours.low, theirs.high), difference(ours.high, theirs.low)
        bounds = (_points(worst.mean), _points(best.mean)) if worst and best else None
        return delta.replace(bounds=bounds, hangs_on_unknowns=bounds is not None)
    delta = _with_intervals(delta, found).replace(delta=_points(found.mean), effect=found.effect)
    if ours.bounds is None and theirs.bounds is None:
        return delta
    worst, best = difference(ours.low, theirs.high) or found, difference(ours.high, theirs.low) or found
    delta = delta.replace(bounds=(_points(worst.mean), _points(best.mean)))
    ways = (found, worst, best)
    if len({way.effect for way in ways}) == 1:
        return delta
    widest = Difference(
        found.mean, _span([way.interval for way in ways]), _span([way.similar_interval for way in ways])
    )
    return _with_intervals(delta, widest).replace(effect="inconclusive", hangs_on_unknowns=True)


def without_claim(delta: Delta) -> Delta:
    """The same difference with no effect and no interval, for arms that cannot be compared soundly."""
    return delta.replace(
        effect="inconclusive",
        low=None,
        high=None,
        similar_low=None,
        similar_high=None,
        bounds=None,
        hangs_on_unknowns=False,
    )


def _span(intervals: list[tuple[float, float] | None]) -> tuple[float, float] | None:
    ends = [end for interval in intervals for end in interval or ()]
    return (min(ends), max(ends)) if ends else None


def _with_intervals(delta: Delta, found: Difference) -> Delta:
    low, high = map(_points, found.interval) if found.interval else (None, None)
    similar_low, similar_high = map(_points, found.similar_interval) if found.similar_interval else (None, None)
    return delta.replace(low=low, high=high, similar_low=similar_low, similar_high=similar_high)


def _points(share: float) -> float:
    return round(100 * share, 2) + 0.0  # the addition turns -0.0 into 0.0
