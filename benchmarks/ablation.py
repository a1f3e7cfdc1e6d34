"""How often `ablate` finds the 2 of 12 sections that matter, and at what price: python -m benchmarks.ablation"""

import random
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from benchmarks.confirmation import BREAKS, CELLS, ROWS, SCENARIOS, Variant, trial, usual
from benchmarks.meter import table
from skill_eval.analysis.ablation.search import Search

SEED, RUNS, SECTIONS = 1, 500, 12
EVERY_SECTION_THRICE = SECTIONS * len(SCENARIOS) * 3


def needed_in(scenarios, move=BREAKS, rows=1):
    """Two sections, each of which some rows of its own scenarios need. A move is a pass rate with and without it."""

    def needs(rng):
        order, sections = rng.sample(SCENARIOS, len(SCENARIOS)), rng.sample(range(SECTIONS), 2)
        own = (order[:scenarios], ROWS[:rows]), (order[-scenarios:], ROWS[-rows:])
        return {
            section: {(case, row): move for case in cases for row in names}
            for section, (cases, names) in zip(sections, own, strict=True)
        }

    return needs


TARGET = "One row of three scenarios, 95% to 10%"
WITH_FILES, THRICE = "The same, in a skill with reference files", "The same, with `--trials 3`"
OPTIONS = {WITH_FILES: {"has_files": True}, THRICE: {"trials": 3}}
SKILLS = {
    "None matters": (usual, lambda rng: {}),
    "None matters, and every row is a coin flip": (lambda rng: dict.fromkeys(CELLS, 0.5), lambda rng: {}),
    TARGET: (usual, needed_in(3)),
    WITH_FILES: (usual, needed_in(3)),
    "One row of two scenarios, 95% to 10%": (usual, needed_in(2)),
    "Two rows of one scenario, 95% to 10%": (usual, needed_in(1, rows=2)),
    "One row of one scenario, always to never": (usual, needed_in(1, (1, 0))),
    "One row of one scenario, 95% to 10%": (usual, needed_in(1)),
    THRICE: (usual, needed_in(1)),
    "One row everywhere, 95% to 10%": (usual, needed_in(len(SCENARIOS))),
    "One row everywhere, 90% to 55%": (usual, needed_in(len(SCENARIOS), (0.9, 0.55))),
}


class SimulatedSkill:
    """Draws the trials that the product's search asks for."""

    def __init__(self, rng, other_rates, needs):
        self.rng, self.rates, self.needs, self.trials = rng, other_rates(rng), needs(rng), 0

    def run(self, requests):
        self.trials += sum(len(request.versions) for request in requests)
        return [{version: self.trial(version, each.case) for version in each.versions} for each in requests]

    def trial(self, left_out, case):
        moved = {
            cell: move[section in left_out] for section, cells in self.needs.items() for cell, move in cells.items()
        }
        return trial(self.rng, self.rates | moved, case, Variant())


def simulate(name, runs=RUNS):
    """Means over the runs: the shares with each result, and the numbers of trials."""
    rng, totals = random.Random(f"{SEED} {name}"), Counter()
    for _ in range(runs):
        skill = SimulatedSkill(rng, *SKILLS[name])
        search, needed = Search(SECTIONS, SCENARIOS, skill.run, **OPTIONS.get(name, {})), set(skill.needs)
        search.leave_out_each()
        totals["found"] += needed <= search.with_effect("worse")
        totals["trials"] += skill.trials
        search.leave_out_together()
        search.find_further_cases()
        totals["found in the end"] += needed <= search.with_effect("worse")
        totals["trials in the end"] += skill.trials
        totals["false alarm"] += bool(search.with_effect("worse") - needed or search.with_effect("better"))
        totals["bad cut"] += any(cut.is_harmless and cut.parts & needed for cut in search.cuts)
    return defaultdict(float, {figure: total / runs for figure, total in totals.items()})


def line(name, found):
    stages = [(found["found"], found["trials"]), (found["found in the end"], found["trials in the end"])]
    cells = [f"{'-' if 'None' in name else f'{100 * share:.1f}'} ({trials:.0f})" for share, trials in stages]
    return [name, *cells, f"{100 * found['false alarm']:.1f}", f"{100 * found['bad cut']:.1f}"]


def main():
    with ProcessPoolExecutor() as pool:
        lines = list(map(line, SKILLS, pool.map(simulate, SKILLS)))
    print(
        f"Per cent of runs (mean trials). Every section three times in every scenario is {EVERY_SECTION_THRICE} trials."
    )
    table(["What needs each of the two", "Both found", "After trying the cut", "False alarm", "Harmful cut"], lines)


if __name__ == "__main__":
    main()
