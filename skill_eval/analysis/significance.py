"""One-sided tests of whether scores fell. docs/confirming.md says where each is used."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from skill_eval.analysis.intervals import ScoresByCase, estimate_difference

_STEPS = 100
"""The exact test counts scores in hundredths."""


def exact_p(before: Sequence[float], after: Sequence[float]) -> float:
    """The share of all ways to deal these scores to two arms that favour `before` at least as much as they do.

    On passes and fails this is Fisher's exact test.
    """
    earlier, later = (tuple(sorted(round(_STEPS * score) for score in scores)) for scores in (before, after))
    return _exact_p(earlier, later)


@lru_cache(maxsize=4096)
def _exact_p(before: tuple[int, ...], after: tuple[int, ...]) -> float:
    ways: list[Counter[int]] = [Counter({0: 1}), *(Counter() for _ in before)]  # by size of the hand, then by its sum
    for score in (*before, *after):
        for size in range(len(before), 0, -1):
            for total, count in ways[size - 1].items():
                ways[size][total + score] += count
    dealt = sum(before)
    return sum(count for total, count in ways[-1].items() if total >= dealt) / ways[-1].total()


def t_statistic(before: ScoresByCase, after: ScoresByCase) -> float | None:
    """The delta over its standard error, so below 0 for a fall. None if no scenario has repeats in both arms."""
    found = estimate_difference(after, before)
    return found.in_standard_errors if found and found.degrees else None


def t_test_p(before: ScoresByCase, after: ScoresByCase) -> float:
    """The one-sided level at which the delta's interval would end at 0."""
    found = estimate_difference(after, before)
    if found is None or not found.degrees:
        return 1.0
    from mpmath import betainc  # slow to import

    t, degrees = found.in_standard_errors, found.degrees
    if degrees > 1000:  # the t distribution is then normal to three places
        return math.erfc(-t / math.sqrt(2)) / 2
    tail = float(betainc(degrees / 2, 0.5, 0, degrees / (degrees + t * t), regularized=True)) / 2
    return tail if t < 0 else 1 - tail
