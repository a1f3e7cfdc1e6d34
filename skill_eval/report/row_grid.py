"""The trend's grid of rows by runs, and the links from the present run's marks to its trials."""

from dataclasses import dataclass

from skill_eval.analysis.row_history import percent_of, rows_of
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import OVERALL, Technical, TrialAddress
from skill_eval.report.addresses import anchor_of, trigger_trial, worst_trial
from skill_eval.report.timeline import Entry, RowChange, Timeline, standing_of
from skill_eval.report.wording import percent

GRID_RUNS = 20
GRID_ROWS = 40
_GATE_MARKS = {"PASS": ("held", "✓"), "FAIL": ("broken", "✕"), "UNKNOWN": ("missing", "?")}
_MOVE_GLYPHS = {"worse": "▼", "better": "▲"}
_LOST, _FAILING, _FELL, _MOVED, _STEADY = range(5)


@dataclass(frozen=True)
class Cell:
    anchor: str
    look: str
    """Its class in trend.css."""
    glyph: str
    share: float | None
    """From 0 to 100. None for a gate, and where there is no score."""
    title: str
    after_break: bool

    @property
    def figure(self) -> str:
        return "" if self.share is None else percent(self.share).removesuffix("%")


@dataclass(frozen=True)
class GridRow:
    name: str
    note: str
    """That it is a gate, or no longer in the set."""
    cells: list[Cell]


@dataclass(frozen=True)
class Grid:
    entries: list[Entry]
    moved: list[GridRow]
    """The lost rows first, then failing gates, rows that fell and came back, and the others that moved."""
    steady: list[GridRow]
    left_out: int


def row_grid(timeline: Timeline, technical: Technical, present: HistoryLine | None) -> Grid:
    """`present` is the line of the page's own run, whose cells link to its trials."""
    entries = list(timeline.entries.values())[-GRID_RUNS:]
    latest = entries[-1].line
    changes = [{change.move.row: change for change in entry.changes} for entry in entries]
    lost = {change.move.row for loss in timeline.losses for change in loss.changes}

    def rank(name: str) -> int:
        effects = {found[name].move.effect for found in changes if name in found}
        if name in lost:
            return _LOST
        if latest.gates.get(name) == "FAIL":
            return _FAILING
        if "worse" in effects:
            return _FELL
        results = {standing_of(entry.line, name, name in entry.line.gates) for entry in entries}
        return _MOVED if len(results) > 1 else _STEADY

    def grid_row(name: str) -> GridRow:
        trial = trial_showing(technical, name) if present else ""
        cells = [
            _cell(entry, name, found.get(name), trial if entry.line is present else "")
            for entry, found in zip(entries, changes, strict=True)
        ]
        note = "gate" if name in latest.gates else ""
        return GridRow(name, note if name in rows_of(latest) else "no longer in the set", cells)

    ranks = {name: rank(name) for name in {name: None for entry in reversed(entries) for name in rows_of(entry.line)}}
    shown = sorted(ranks, key=ranks.__getitem__)[:GRID_ROWS]
    return Grid(
        entries,
        moved=[grid_row(name) for name in shown if ranks[name] != _STEADY],
        steady=[grid_row(name) for name in shown if ranks[name] == _STEADY],
        left_out=len(ranks) - len(shown),
    )


def trial_showing(technical: Technical, row: str) -> str:
    """The anchor of this run's trial that shows a row best, or the overall score; empty if no trial does."""
    graded_in = next((each.values for each in technical.rows if each.criterion == row), {})
    prompt = next((each for each in technical.triggers.cases if each.name in graded_in), None)
    address = None
    if prompt:
        address = trigger_trial(technical, should_fire=prompt.kind == "should_fire")
    elif row == OVERALL or any(graded_in.values()):
        address = worst_trial(technical, row=row)
    return anchor_of(address) if address else ""


def trial_of_repeat(technical: Technical, arm: str, repeat: int) -> str:
    """The anchor of the lowest-scoring trial in one repeat, counted from 1; empty if none has a score."""
    trials = {
        case.name: found[repeat - 1] for case in technical.cases if len(found := case.arms.get(arm, [])) >= repeat
    }
    scores = {case: trial.score for case, trial in trials.items() if trial.score is not None}
    if not scores:
        return ""
    return anchor_of(TrialAddress(case=min(scores, key=scores.__getitem__), arm=arm, trial=repeat))


def _cell(entry: Entry, row: str, change: RowChange | None, trial: str) -> Cell:
    line, share = entry.line, None
    standing = standing_of(line, row, row in line.gates)
    if row in line.gates:
        look, glyph = _GATE_MARKS.get(line.gates[row], ("missing", "–"))
    elif (share := percent_of(line, row)) is None:
        look, glyph = "missing", "–"
        standing = standing if row in line.rows else "not in the set"
    else:
        effect = change.move.effect if change else ""
        glyph = _MOVE_GLYPHS.get(effect, "")
        look = effect if glyph else ""
    title = f"Run {entry.index + 1}: {standing}" + (f", {change.word}" if change else "")
    return Cell(trial or entry.anchor, look, glyph, share, title, bool(entry.breaks))
