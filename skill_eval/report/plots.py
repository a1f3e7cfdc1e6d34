"""Where things go in the page's plots. Positions are percentages, so a plot fits any width without scaling its text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from skill_eval.core.history import HistoryLine
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import OVERALL, ArmSummary, Delta, Technical
from skill_eval.core.suite import CONTROL, TREATMENT
from skill_eval.report.page_context import PageContext
from skill_eval.report.row_grid import Grid, row_grid, trial_of_repeat, trial_showing
from skill_eval.report.timeline import Entry, Timeline, changed_between, timeline
from skill_eval.storage.history import line_of, lines_by_model

DETAILED_RUNS = 60
"""How many of the latest runs of the page's own model have marks and entries."""
OTHER_MODELS_RUNS = 10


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
    """The pairs to draw. Another model's arm is drawn against its own control, and not against the run's."""
    found, controls = [], {each.arm: each.control for each in technical.models}
    for overall in technical.overall_deltas:
        pair = (overall.arm, overall.against)
        if overall.against == CONTROL and controls.get(overall.arm, CONTROL) != CONTROL:
            continue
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
    versions: list[tuple[float, str, str]] = field(default_factory=list)
    """Where Claude Code's version changed, from which and to which. The runs stay comparable."""


@dataclass(frozen=True)
class Column:
    """The strip of the plot that holds one run's marks, and links to its entry."""

    entry: Entry
    left: float
    width: float
    points: dict[str, TrendPoint]
    version: tuple[str, str] | None
    """Claude Code's version before this run and in it, if it changed here."""

    @property
    def failed_gates(self) -> list[str]:
        return failed_gates(self.entry.line)


@dataclass(frozen=True)
class ModelTrend:
    """All that the page draws of one model's history."""

    timeline: Timeline
    plot: Trend
    """Of the runs that have entries."""
    columns: list[Column]
    grid: Grid
    present: HistoryLine | None
    """The line of the page's own run, if it is among these."""


@dataclass(frozen=True)
class Dot:
    """An arm's score in one repeat of this run."""

    repeat: int
    score: float
    anchor: str


def histories(history: Sequence[HistoryLine], model: str) -> list[tuple[str, list[HistoryLine]]]:
    """Each model's name and lines: this model's first, even if it has none, then the most recently run."""
    by_model, own = lines_by_model(history), plain_name(model)
    first = (own, by_model.pop(own, []))
    return [first, *sorted(by_model.items(), key=lambda item: item[1][-1].date, reverse=True)]


def version_changes(history: Sequence[HistoryLine]) -> list[tuple[int, str, str]]:
    """The index of each run on another Claude Code than the one before, and both versions. Lines without one are skipped."""
    known = [(number, line.cli_version) for number, line in enumerate(history) if line.cli_version]
    return [(number, old, new) for (_, old), (number, new) in pairwise(known) if old != new]


def score_of(line: HistoryLine, arm: str) -> float | None:
    """An arm's score in a run. A run with no quality row has only its checklist score."""
    if arm == TREATMENT and all(score is None for score in line.arms.values()):
        return line.overall_pct
    return line.arms.get(arm)


def failed_gates(line: HistoryLine) -> list[str]:
    return [name for name, status in line.gates.items() if status == "FAIL"]


def trend(history: Sequence[HistoryLine]) -> Trend:
    step = 100 / max(1, len(history))
    changes = ["", *(", ".join(changed_between(before, after)) for before, after in pairwise(history))]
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
        versions=[(round(number * step, 3), old, new) for number, old, new in version_changes(history)],
    )


def model_trend(lines: Sequence[HistoryLine], technical: Technical, context: PageContext, is_own: bool) -> ModelTrend:
    """`is_own` says that these are the lines of the page's own model, of which more are detailed."""
    runs = timeline(lines, DETAILED_RUNS if is_own else OTHER_MODELS_RUNS, context.edit_between)
    entries = list(runs.entries.values())
    plot, width = trend([entry.line for entry in entries]), 100 / len(entries)
    versions = {index: (old, new) for index, old, new in version_changes(lines)}
    points: list[dict[str, TrendPoint]] = [{} for _ in entries]
    for arm, stretches in plot.series.items():
        for point in (point for stretch in stretches for point in stretch):
            points[int(point.x / width)][arm] = point
    columns = [
        Column(entry, round(place * width, 3), round(width, 3), points[place], versions.get(entry.index))
        for place, entry in enumerate(entries)
    ]
    present = line_of(technical, lines)
    return ModelTrend(runs, plot, columns, row_grid(runs, technical, present), present)


def spread_dots(technical: Technical, arm: ArmSummary) -> list[Dot]:
    scored = ((repeat, score) for repeat, score in enumerate(arm.spread, start=1) if score is not None)
    return [Dot(repeat, score, trial_of_repeat(technical, arm.name, repeat)) for repeat, score in scored]


def movement_bars(technical: Technical) -> list[tuple[Delta, str]]:
    """The changes since the last comparable run, overall and then worst first, each with a link to its trial."""
    changes = technical.last_run.changes if technical.last_run else []
    anchors = (
        (delta, trial_showing(technical, delta.criterion)) for delta in [*changes[:1], *worst_first(changes[1:])]
    )
    return [(delta, f"#{anchor}" if anchor else "") for delta, anchor in anchors]
