"""The statistics. docs/method.md gives the formulas and benchmarks/coverage.py tests them by simulation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist, fmean, variance

from skill_eval.core.results import Effect, Rate

SAME_WITHIN = 0.10
Z = NormalDist().inv_cdf(0.975)
ScoresByCase = Mapping[str, Sequence[float]]
"""One arm's scores, from 0 to 1, by scenario."""


@dataclass(frozen=True)
class Estimate:
    """The difference between two arms in each scenario, and how uncertain the mean of those is."""

    gaps: list[float]
    variance: float
    degrees: int

    @property
    def mean(self) -> float:
        return fmean(self.gaps)

    @property
    def in_standard_errors(self) -> float:
        return self.mean / math.sqrt(self.variance)


@dataclass(frozen=True)
class Difference:
    """The mean difference between two arms, from -1 to 1."""

    mean: float
    interval: tuple[float, float] | None
    """The 95% interval on these scenarios."""
    similar_interval: tuple[float, float] | None
    """The 95% interval on similar tasks."""

    @property
    def effect(self) -> Effect:
        if self.interval is None:
            return "inconclusive"
        low, high = self.interval
        if low > 0:
            return "better"
        if high < 0:
            return "worse"
        return "same" if low >= -SAME_WITHIN and high <= SAME_WITHIN else "inconclusive"


@cache
def t_quantile(degrees: int) -> float:
    """Student's t at 97.5%."""
    if degrees >= 20:  # Fisher's series is then good to four places, and spares an import
        terms = (
            Z,
            (Z**3 + Z) / 4,
            (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
            (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        )
        return sum(term / degrees**power for power, term in enumerate(terms))
    from mpmath import betainc, findroot

    def excess(t: float) -> float:
        return float(betainc(degrees / 2, 0.5, 0, degrees / (degrees + t * t), regularized=True)) - 0.05

    return float(findroot(excess, Z + 2.5 / degrees + 8 / degrees**4, tol=1e-12))


def estimate_difference(arm: ScoresByCase, against: ScoresByCase) -> Estimate | None:
    """The difference between two arms over the scenarios in which both have a score; None if there is none."""
    pairs = [(scores, against[name]) for name, scores in arm.items() if scores and against.get(name)]
    if not pairs:
        return None
    count, samples = len(pairs), [scores for pair in pairs for scores in pair]
    return Estimate(
        gaps=[fmean(ours) - fmean(theirs) for ours, theirs in pairs],
        variance=sum(_padded_variance(scores, 0.5 / count) for scores in samples) / count**2,
        degrees=sum(len(scores) - 1 for scores in samples),
    )


def difference(arm: ScoresByCase, against: ScoresByCase) -> Difference | None:
    """The same difference with its intervals."""
    if (found := estimate_difference(arm, against)) is None:
        return None
    mean, count, within = found.mean, len(found.gaps), found.variance
    if found.degrees == 0:
        return Difference(mean, None, None)
    similar = _interval_around(mean, max(variance(found.gaps) / count, within), count - 1) if count > 1 else None
    return Difference(mean, _interval_around(mean, within, found.degrees), similar)


def _padded_variance(scores: Sequence[float], weight: float) -> float:
    """The variance of the mean of one scenario's scores in one arm.

    A pretend 0 and a pretend 1, each of this weight, keep tied trials from giving an interval of no width.
    """
    size = len(scores) + 2 * weight
    mean = (sum(scores) + weight) / size
    squares = sum((score - mean) ** 2 for score in scores) + weight * (mean**2 + (1 - mean) ** 2)
    return squares / ((size - 1) * size)


def _interval_around(mean: float, variance_of_mean: float, degrees: int) -> tuple[float, float]:
    half = t_quantile(degrees) * math.sqrt(variance_of_mean)
    return max(-1.0, mean - half), min(1.0, mean + half)


def detectable(scenarios: int, trials: int, noise: float) -> float | None:
    """The smallest delta that can be told from zero when a trial's score has this standard deviation."""
    if not scenarios or trials < 2:
        return None
    weight = 0.5 / scenarios
    size = trials + 2 * weight
    variance_of_mean = ((trials - 1) * noise**2 + weight / 2) / ((size - 1) * size)
    return min(1.0, t_quantile(2 * scenarios * (trials - 1)) * math.sqrt(2 * variance_of_mean / scenarios))


def trials_to_settle(mean: float, half_width: float, trials: int) -> int:
    """Roughly how many trials would shrink the interval until it excludes zero or fits the margin for `same`."""
    needed = max(abs(mean), SAME_WITHIN - abs(mean))
    return max(trials + 1, math.ceil(trials * (half_width / needed) ** 2))


def wilson(hits: float, total: float) -> Rate:
    """A share with its 95% Wilson interval."""
    if total == 0:
        return Rate(hits=0, total=0, pct=None, low=None, high=None)
    share = min(1.0, hits / total)
    centre = share + Z**2 / (2 * total)
    half = Z * math.sqrt(share * (1 - share) / total + Z**2 / (4 * total**2))
    low, high = (abs(round(100 * (centre + sign * half) / (1 + Z**2 / total), 2)) for sign in (-1, 1))
    return Rate(hits=round(hits), total=round(total), pct=round(100 * share, 2), low=low, high=high)


def pass_k(by_case: ScoresByCase, k: int) -> float | None:
    """The chance that k trials of a scenario all pass, averaged over the scenarios that have k."""
    full = [scores for scores in by_case.values() if len(scores) >= k]
    if not full:
        return None
    return fmean(math.comb(scores.count(1), k) / math.comb(len(scores), k) for scores in full)


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa; None when chance alone would agree every time."""
    if not pairs:
        return None
    first, second = (fmean(side) for side in zip(*pairs, strict=True))
    chance = first * second + (1 - first) * (1 - second)
    return None if chance == 1 else (fmean(a == b for a, b in pairs) - chance) / (1 - chance)
