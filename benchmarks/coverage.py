"""How often the delta's intervals hold the true value: python -m benchmarks.coverage"""

import itertools
import random
from statistics import fmean

from skill_eval.analysis.intervals import difference

SEED, RUNS, TRIALS = 1, 2000, 3
SIZES = (3, 5, 8, 12)
# The control's pass rate, the true effect, how far scenarios differ in both, and the number of rows.
SITUATIONS = [
    (0.5, 0, 0, 1),
    (0.9, 0, 0.05, 1),
    (0.5, 0, 0.25, 8),
    (0.5, 0.16, 0.15, 1),
    (0.5, 0.16, 0.15, 8),
    (0.8, 0.16, 0.02, 1),
    (0.1, 0.8, 0.05, 4),
]


def simulate(rng: random.Random, size: int, missing: float, situation: tuple[float, float, float, int]) -> list[float]:
    """The coverage of both intervals, and how often the effect is called worse and better."""
    base, effect, spread, rows = situation

    def cell(rate: float) -> list[float]:
        return [fmean(rng.random() < rate for _ in range(rows)) for _ in range(TRIALS) if rng.random() >= missing]

    here, similar, effects = [], [], []
    for _ in range(RUNS):
        rates = [base + rng.uniform(-spread, spread) for _ in range(size)]
        gains = [effect + rng.uniform(-spread, spread) for _ in range(size)]
        if not effect:
            gains = [0.0] * size  # they are drawn all the same, since the published figures follow from the seed
        control = {str(n): cell(rates[n]) for n in range(size)}
        treatment = {str(n): cell(rates[n] + gains[n]) for n in range(size)}
        found = difference(treatment, control)
        if found and found.interval:
            truth = fmean(gains[n] for n in range(size) if control[str(n)] and treatment[str(n)])
            here.append(found.interval[0] <= truth <= found.interval[1])
            effects.append(found.effect)
        if found and found.similar_interval:
            similar.append(found.similar_interval[0] <= effect <= found.similar_interval[1])
    return [
        100 * fmean(hits) for hits in (here, similar, *([e == word for e in effects] for word in ("worse", "better")))
    ]


def main() -> None:
    rng = random.Random(SEED)
    print(
        "| Scenarios | Missing | These scenarios | Similar tasks | False worse | False better | Finds +16, 1 row | 8 rows |"
    )
    print("|---" * 8 + "|")
    for missing, size in itertools.product((0, 0.2), SIZES):
        found = [simulate(rng, size, missing, situation) for situation in SITUATIONS]
        null = [result for result, situation in zip(found, SITUATIONS, strict=True) if not situation[1]]
        cells = [min(r[0] for r in found), min(r[1] for r in found), max(r[2] for r in null), max(r[3] for r in null)]
        print(
            f"| {size} | {missing:.0%} | " + " | ".join(f"{x:.1f}" for x in (*cells, found[3][3], found[4][3])) + " |"
        )


if __name__ == "__main__":
    main()
