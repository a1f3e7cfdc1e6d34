"""One model's runs as the trend lists them: what moved in each, what else changed, and which rows were lost where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from skill_eval.agents.registry import profile_of
from skill_eval.analysis.row_history import (
    Move,
    comparable_before,
    moves_in,
    percent_of,
    standing_losses,
    what_differs,
)
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.history import HistoryLine
from skill_eval.core.record import digest
from skill_eval.core.wording import listed
from skill_eval.report.page_context import Edit, EditBetween
from skill_eval.report.wording import percent

SHOWN_EDITS = 10
"""How many of the latest edits are looked up, and how many of those that lost a row."""
DIFF_CHARS = 300_000
"""The room for diffs. Those that lost a row come first, then the latest."""
_CHANGES = {"model": "model", "set": "eval set", "judge": "judge", "setup": "setup"}
_EFFECTS = {"worse": "real drop", "better": "real gain", "untested": "may be noise", "noise": "within noise"}
_GATE_EFFECTS = {"worse": "gate broken", "better": "gate mended"}


@dataclass(frozen=True)
class RowChange:
    """A move in words."""

    move: Move
    before: str
    after: str
    latest: str
    """Where the row stands in the latest run."""

    @property
    def word(self) -> str:
        return (_GATE_EFFECTS if self.move.is_gate else _EFFECTS)[self.move.effect]


@dataclass(frozen=True)
class Step:
    """What lies between two runs, besides their scores."""

    since: int
    is_edited: bool | None
    """None when a line does not say which version it measured."""
    changed: list[str]
    """What keeps the two from being compared, in words."""
    cli_versions: tuple[str, str] | None
    """The program's, if they are known to differ."""
    program: str

    @property
    def other_causes(self) -> str:
        """What changed besides the subject, in sentences; empty if nothing is known to have."""
        sentences = []
        if self.changed:
            sentences.append(f"The {listed(self.changed)} changed.")
        if self.cli_versions:
            sentences.append(f"{self.program} went from {self.cli_versions[0]} to {self.cli_versions[1]}.")
        return " ".join(sentences)


@dataclass(frozen=True)
class Entry:
    """One run. `index` counts from 0, and the page's numbers from 1."""

    index: int
    line: HistoryLine
    anchor: str
    step: Step | None
    """From the last comparable run, or else from the run before. None for the first run."""
    breaks: list[str]
    """What keeps it from being compared with the run just before it."""
    changes: list[RowChange]
    """The drops first."""
    edit: Edit | None = None
    """None when there was no edit, or when the page has no room for it."""

    @property
    def has_drop(self) -> bool:
        return any(change.move.effect == "worse" for change in self.changes)

    @property
    def tone(self) -> str:
        """The status whose colour its verdict gets. A PASS with a drop, or with no gain shown, is not good news."""
        is_unclear = self.line.delta is not None and self.line.delta.effect != "better"
        if self.line.status == "PASS" and (self.has_drop or is_unclear):
            return "INFO"
        return self.line.status or "INFO"


@dataclass(frozen=True)
class Loss:
    """The rows that were lost between the same two runs, and have not come back."""

    entry: Entry
    step: Step
    changes: list[RowChange]
    is_gradual: bool

    @property
    def is_one_step(self) -> bool:
        """Whether the entry's own edit is all that lies between the two runs."""
        return not self.is_gradual and self.step == self.entry.step


@dataclass(frozen=True)
class Timeline:
    lines: Sequence[HistoryLine]
    entries: dict[int, Entry]
    """The latest runs by index, oldest first."""
    losses: list[Loss]
    """The latest first."""

    @property
    def program(self) -> str:
        return program_of(self.lines[-1])


def program_of(line: HistoryLine) -> str:
    """The program whose version the line has."""
    return profile_of(line.agent_name or DEFAULT_AGENT).program


def timeline(lines: Sequence[HistoryLine], most: int, edit_between: EditBetween) -> Timeline:
    """The last `most` of one model's runs, of which there must be one."""
    moves = {index: moves_in(lines, index) for index in range(max(0, len(lines) - most), len(lines))}
    lost: dict[tuple[int, int, bool], list[Move]] = {}
    for move in standing_losses(lines, moves):
        lost.setdefault((move.run, move.since, move.is_gradual), []).append(move)
    lost = dict(sorted(lost.items(), reverse=True))
    entries = {index: _entry(lines, index, found) for index, found in moves.items()}
    culprits = [run for run, _, is_gradual in lost if not is_gradual]
    entries |= _with_edits(lines, entries, culprits, edit_between)
    losses = [
        Loss(entries[run], _step(lines, since, run), _worded(lines, found), is_gradual)
        for (run, since, is_gradual), found in lost.items()
    ]
    return Timeline(lines, entries, losses)


def run_anchor(line: HistoryLine) -> str:
    """The id of a run's entry. It holds when later runs, or a merge, change the run's number."""
    mark = digest(line.date, line.run_id, line.label, line.comparable)[:6]
    return f"run/{quote(line.date[:10], safe='', errors='replace')}-{mark}"


def changed_between(before: HistoryLine, after: HistoryLine) -> list[str]:
    return [_CHANGES.get(key, key) for key in sorted(what_differs(before, after), key=_place_of)]


def standing_of(line: HistoryLine, row: str, as_gate: bool) -> str:
    """A row's result in one run, as in '67%' or 'failed'."""
    if as_gate:
        words = {"PASS": "passed", "FAIL": "failed", "NOT_EXERCISED": "not exercised"}
        return words.get(line.gates.get(row, ""), "not known")
    share = percent_of(line, row)
    return "not measured" if share is None else percent(share)


def _place_of(key: str) -> int:
    return [*_CHANGES, key].index(key)


def _entry(lines: Sequence[HistoryLine], index: int, moves: Sequence[Move]) -> Entry:
    line = lines[index]
    if index == 0:
        return Entry(index, line, run_anchor(line), None, [], [])
    step = _step(lines, next(iter(comparable_before(lines, index)), index - 1), index)
    return Entry(index, line, run_anchor(line), step, changed_between(lines[index - 1], line), _worded(lines, moves))


def _step(lines: Sequence[HistoryLine], since: int, run: int) -> Step:
    then, now = lines[since], lines[run]
    is_edited = then.skill_digest != now.skill_digest if then.skill_digest and now.skill_digest else None
    versions = None
    if then.cli_version and now.cli_version and then.cli_version != now.cli_version:
        versions = (then.cli_version, now.cli_version)
    return Step(since, is_edited, changed_between(then, now), versions, program_of(now))


def _worded(lines: Sequence[HistoryLine], moves: Sequence[Move]) -> list[RowChange]:
    def rank(move: Move) -> tuple[int, bool, float]:
        before, after = (percent_of(lines[index], move.row) or 0 for index in (move.since, move.run))
        return list(_EFFECTS).index(move.effect), not move.is_gate, after - before

    return [
        RowChange(move, *(standing_of(lines[index], move.row, move.is_gate) for index in (move.since, move.run, -1)))
        for move in sorted(moves, key=rank)
    ]


def _with_edits(
    lines: Sequence[HistoryLine], entries: dict[int, Entry], culprits: Sequence[int], edit_between: EditBetween
) -> dict[int, Entry]:
    """The entries whose edits the page has room for."""
    edited = {index: entry.step for index, entry in reversed(entries.items()) if entry.step and entry.step.is_edited}
    blamed = [index for index in dict.fromkeys(culprits) if index in edited]
    found, room = {}, DIFF_CHARS
    for index in dict.fromkeys([*blamed[:SHOWN_EDITS], *list(edited)[:SHOWN_EDITS]]):
        if room <= 0:
            break
        edit = edit_between(lines[edited[index].since], lines[index])
        if edit.diffs is not None:
            diffs = {}
            for path, diff in edit.diffs.items():
                diffs[path] = diff if len(diff) <= room else "(changed; the page has no room for this diff)"
                room -= len(diffs[path])
            edit = replace(edit, diffs=diffs)
        found[index] = replace(entries[index], edit=edit)
    return found
