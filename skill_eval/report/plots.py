"""Where things go in the page's plots. Positions are percentages, so a plot fits any width without scaling its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from skill_eval.core.results import OVERALL, Delta, HistoryLine, Technical
from skill_eval.core.suite import CONTROL, TREATMENT

DETAILED_RUNS = 60
_CHANGES = {"model": "model", "set": "eval set", "judge": "judge", "setup": "setup"}


@dataclass(frozen=True)
class Comparison:
    """The differences between one pair of arms."""

    overall: Delta
    rows: list[Delta]
    scenarios: list[Delta]
    """The delta in each scenario, with the scenario's name as its criterion."""


def worst_first(deltas: Sequence[Delta]) -> list[Delta]:
    return sorted(deltas, key=lambda delta: (delta.delta is None, delta.delta or 0))


def comparisons(technical: Technical) -> list[Comparison]:
    found = []
    for overall in technical.overall_deltas:
        pair = (overall.arm, overall.against)
        rows = [d for d in technical.deltas if (d.arm, d.against) == pair and d.criterion != OVERALL]
        cases = [d.replace(criterion=c.name) for c in technical.cases for d in c.deltas if (d.arm, d.against) == pair]
        found.append(Comparison(overall, worst_first(rows), worst_first(cases)))
    return sorted(found, key=lambda each: (each.overall.arm != technical.scope.focus, each.overall.delta or 0))


@dataclass(frozen=True)
class TrendPoint:
    """One arm's score in one run, between the lowest and the highest score of a single repeat."""

    x: float
    score: float
    low: float
    high: float
    line: HistoryLine


@dataclass(frozen=True)
class Trend:
    series: dict[str, list[list[TrendPoint]]]
    """Each arm's points, in stretches of runs that can be compared."""
    breaks: list[tuple[float, str]]
    """Where runs stop being comparable, and what changed there."""
    failures: list[tuple[float, HistoryLine]]
    detailed: bool
    """Whether there is room to mark every run."""


def what_changed(before: HistoryLine, after: HistoryLine) -> str:
    return ", ".join(word for key, word in _CHANGES.items() if before.comparable.get(key) != after.comparable.get(key))


def score_of(line: HistoryLine, arm: str) -> float | None:
    """An arm's score in a run. A run with no quality row has only its checklist score."""
    if arm == TREATMENT and all(score is None for score in line.arms.values()):
        return line.overall_pct
    return line.arms.get(arm)


def failed_gates(line: HistoryLine) -> list[str]:
    return [name for name, status in line.gates.items() if status == "FAIL"]


def trend(history: Sequence[HistoryLine]) -> Trend:
    step = 100 / max(1, len(history))
    changes = ["", *(what_changed(before, after) for before, after in pairwise(history))]
    series: dict[str, list[list[TrendPoint]]] = {CONTROL: [[]], TREATMENT: [[]]}
    for number, line in enumerate(history):
        for arm, stretches in series.items():
            score = score_of(line, arm)
            if changes[number] or score is None:
                stretches.append([])
            if score is not None:
                spread = [score, *(value for value in line.spread.get(arm, []) if value is not None)]
                stretches[-1].append(TrendPoint(round((number + 0.5) * step, 3), score, min(spread), max(spread), line))
    return Trend(
        series={arm: [points for points in stretches if points] for arm, stretches in series.items() if any(stretches)},
        breaks=[(round(number * step, 3), change) for number, change in enumerate(changes) if change],
        failures=[(round((number + 0.5) * step, 3), line) for number, line in enumerate(history) if failed_gates(line)],
        detailed=len(history) <= DETAILED_RUNS,
    )
