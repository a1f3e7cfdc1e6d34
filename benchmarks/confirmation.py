"""How often "screen, then confirm" calls an edit worse, and at what price: python -m benchmarks.confirmation"""

import random
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from statistics import fmean

from benchmarks.meter import table
from skill_eval.analysis.confirmation import pairs_wanted, settle
from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.analysis.readings import ArmComparison, Reading, Sides
from skill_eval.core.results import OVERALL, Bounds

SEED, TRIALS = 1, 3
SCENARIOS, ROWS = [f"s{n}" for n in range(8)], [f"r{n}" for n in range(4)]
CELLS = list(product(SCENARIOS, ROWS))
SHARED_LUCK = 1 / 3
"""The chance that a row takes its trial's luck, and not its own."""
NEW = "new"


def usual(rng):
    return dict(zip(CELLS, rng.choices((0.98, 0.8, 0.5, 0.05), (55, 20, 10, 15), k=len(CELLS)), strict=True))


def changing(moves):
    """An edit that takes some cells from one pass rate to another."""

    def rates(rng):
        rest = usual(rng)
        return [rest | {cell: move[side] for cell, move in moves.items()} for side in (0, 1)]

    return rates


def lower_everywhere(rng):
    before = usual(rng)
    return before, {cell: max(0, rate - 0.1) for cell, rate in before.items()}


BREAKS, MENDS = (0.95, 0.1), (0.1, 0.95)
EDITS = {
    "Nothing changes": changing({}),
    "Nothing changes, and every row is a coin flip": changing(dict.fromkeys(CELLS, (0.5, 0.5))),
    "One row of one scenario, 95% to 10%": changing({("s4", "r2"): BREAKS}),
    "One row of one scenario, 95% to 40%": changing({("s4", "r2"): (0.95, 0.4)}),
    "One row of one scenario, always to never": changing({("s7", "r3"): (1, 0)}),
    "One scenario breaks, another is mended": changing(
        {("s4", "r1"): BREAKS, ("s4", "r2"): BREAKS, ("s5", "r1"): MENDS, ("s5", "r2"): MENDS}
    ),
    "One row everywhere, 90% to 55%": changing({(scenario, "r2"): (0.9, 0.55) for scenario in SCENARIOS}),
    "Everything 10 points worse": lower_everywhere,
}


@dataclass(frozen=True)
class Variant:
    runs: int = 1000
    unknown: float = 0
    """The share of grades that come back Unknown."""
    parts: int = 1
    """A row's score is the share of this many parts that passed."""
    older_arms: tuple = ("old",)


VARIANTS = {
    "Pass or fail": Variant(runs=3000),
    "5% Unknown": Variant(unknown=0.05),
    "Scores in quarters": Variant(parts=4),
    "Two older arms": Variant(older_arms=("old", "older")),
}


def trial(rng, rates, scenario, variant):
    """One trial's readings, by criterion."""
    lucks, readings = [rng.random() for _ in range(variant.parts)], {}
    for row in ROWS:
        draws = [luck if rng.random() < SHARED_LUCK else rng.random() for luck in lucks]
        score = fmean(draw < rates[scenario, row] for draw in draws)
        readings[row] = Reading.of(None if rng.random() < variant.unknown else score)
    values, lows, highs = zip(*readings.values(), strict=True)
    scored = [value for value in values if value is not None]
    return {OVERALL: Reading(fmean(scored) if scored else None, fmean(lows), fmean(highs)), **readings}


class SimulatedRun:
    """Draws the trials that the product's decision code asks for."""

    def __init__(self, rng, edit, variant):
        self.rng, self.variant, self.trials = rng, variant, 0
        self.old_rates, self.new_rates = edit(rng)
        self.first, self.fresh = ({arm: self.empty() for arm in variant.older_arms} for _ in range(2))
        self.run(self.first, {scenario: dict.fromkeys(variant.older_arms, TRIALS) for scenario in SCENARIOS})

    @staticmethod
    def empty():
        return {name: Sides(defaultdict(list), defaultdict(list)) for name in (OVERALL, *ROWS)}

    def run(self, tables, wanted):
        for scenario, pairs in wanted.items():
            for repeat in range(max(pairs.values())):
                arms = [arm for arm in pairs if repeat < pairs[arm]]
                after = trial(self.rng, self.new_rates, scenario, self.variant)
                self.trials += 1 + len(arms)
                for arm in arms:
                    for name, reading in trial(self.rng, self.old_rates, scenario, self.variant).items():
                        tables[arm][name].before[scenario].append(reading)
                        tables[arm][name].after[scenario].append(after[name])

    def settlements(self):
        overall = frozenset({OVERALL})
        return settle([ArmComparison(arm, self.first[arm], self.fresh[arm], OVERALL, overall) for arm in self.first])

    def is_worse_as_fixed(self):
        """What --no-settle would say."""
        sides = (table[OVERALL] for table in self.first.values())
        deltas = (delta_between(NEW, "", OVERALL, values_of(each.after), values_of(each.before)) for each in sides)
        return any(delta.effect == "worse" for delta in deltas)


def values_of(side):
    scored = {case: [each.value for each in found if each.value is not None] for case, found in side.items()}
    low, high = ({case: [each[end] for each in found] for case, found in side.items()} for end in (1, 2))
    return Values(scored, None if low == high else Bounds(low=low, high=high))


def simulate(edit, variant, runs=None):
    """Means over the runs: the shares with each result, and the numbers of trials."""
    runs = runs or VARIANTS[variant].runs
    rng, totals = random.Random(f"{SEED} {edit} {variant}"), Counter()
    for _ in range(runs):
        run = SimulatedRun(rng, EDITS[edit], VARIANTS[variant])
        totals["fixed trials"] += run.trials
        while wanted := pairs_wanted(settlements := run.settlements()):
            before = run.trials
            run.run(run.fresh, wanted)
            if not any(each.found("worse", "waiting") for each in settlements):
                totals["trials for improvements"] += run.trials - before
        is_worse = any(each.is_worse for each in settlements)
        is_open = any(each.unseen or any(found.is_open for found in each.examined) for each in settlements)
        totals["worse"] += is_worse
        totals["open"] += is_open and not is_worse
        totals["better"] += any(each.found("better", "confirmed") for each in settlements)
        totals["fixed worse"] += run.is_worse_as_fixed()
        totals["trials"] += run.trials
    return defaultdict(float, {name: total / runs for name, total in totals.items()})


def cell(found):
    return f"{100 * found['worse']:.1f} ({found['trials'] - found['trials for improvements']:.0f})"


def improvements(found):
    return f"{100 * found['better']:.1f}", f"{found['trials for improvements']:.0f}"


def main():
    lines = list(product(EDITS, VARIANTS))
    with ProcessPoolExecutor() as pool:
        found = dict(zip(lines, pool.map(simulate, *zip(*lines, strict=True)), strict=True))
    plain = {edit: found[edit, "Pass or fail"] for edit in EDITS}
    print('Per cent called worse (mean trials, up to the end of the "worse" side)')
    table(
        ["Edit", "`--no-settle`", *VARIANTS],
        (
            [edit, f"{100 * each['fixed worse']:.1f} ({each['fixed trials']:.0f})"]
            + [cell(found[edit, variant]) for variant in VARIANTS]
            for edit, each in plain.items()
        ),
    )
    print("\nPer cent left open, and not called worse; then, for pass or fail, the improvements")
    table(
        ["Edit", *VARIANTS, "Called better", "Trials for that"],
        (
            [edit, *(f"{100 * found[edit, variant]['open']:.1f}" for variant in VARIANTS), *improvements(each)]
            for edit, each in plain.items()
        ),
    )


if __name__ == "__main__":
    main()
