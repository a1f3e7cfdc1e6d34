"""How each row moved from run to run, and which rows were lost and have not come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.analysis.movement import differences, other_model_answered
from skill_eval.core.history import HistoryLine

LOOK_BACK = 60
"""How many earlier runs are searched for one to compare with."""
Effect = Literal["worse", "better", "noise", "untested"]


@dataclass(frozen=True)
class Move:
    """A row's change between two runs, which are given by their places in the history."""

    row: str
    since: int
    run: int
    effect: Effect
    """`untested` when a line has no values, or when Unknown grades decide it."""
    is_gate: bool = False
    """Whether it is a gate's status that changed. That takes no statistics, and holds across a change of setup."""
    is_gradual: bool = False
    """Whether it is the sum of several runs' steps, none of which is a real drop."""


def what_differs(before: HistoryLine, after: HistoryLine) -> list[str]:
    """The keys of `comparable` that keep two runs from being compared."""
    keys = differences(before.comparable, after.comparable)
    if "model" not in keys and other_model_answered(before.answered_by, after.answered_by):
        keys.append("model")
    return keys


def comparable_before(lines: Sequence[HistoryLine], run: int) -> list[int]:
    """The earlier runs that this one can be compared with, the latest first."""
    earlier = range(run - 1, max(0, run - LOOK_BACK) - 1, -1)
    return [number for number in earlier if not what_differs(lines[number], lines[run])]


def percent_of(line: HistoryLine, row: str) -> float | None:
    """The share of its points that a row earned; None if the run has no score for it."""
    awarded, most = line.rows.get(row, (None, 0))
    if awarded is not None and most > 0:
        return round(100 * awarded / most, 2)
    means = [fmean(values) for values in line.values.get(row, {}).values() if values]
    return round(100 * fmean(means), 2) if means and awarded is not None else None


def rows_of(line: HistoryLine) -> list[str]:
    return list({**line.rows, **line.gates})


def moves_in(lines: Sequence[HistoryLine], run: int) -> list[Move]:
    """The rows that differ from the last comparable run that scored them."""
    alike, moves = comparable_before(lines, run), []
    for row in rows_of(lines[run]):
        since = next((number for number in alike if percent_of(lines[number], row) is not None), None)
        move = _gate_move(lines, row, run)
        if move is None and since is not None:
            move = _score_move(lines, row, since, run)
        if move:
            moves.append(move)
    return moves


def standing_losses(lines: Sequence[HistoryLine], moves: dict[int, list[Move]]) -> list[Move]:
    """The real drops of the latest run's rows that no later run made good. `moves` has the runs to search, in order."""
    losses: list[Move] = []
    for run, found in moves.items():
        gains = {move.row for move in found if move.effect == "better"}
        losses = [loss for loss in losses if not _is_regained(lines, loss, run, loss.row in gains)]
        losses += [move for move in found if move.effect == "worse"]
    present = set(rows_of(lines[-1]))
    losses = [loss for loss in losses if loss.row in present]
    return [*losses, *_gradual_losses(lines, min(moves), {loss.row for loss in losses})]


def _gate_move(lines: Sequence[HistoryLine], row: str, run: int) -> Move | None:
    status = lines[run].gates.get(row)
    if status not in ("PASS", "FAIL"):
        return None
    earlier = range(run - 1, max(0, run - LOOK_BACK) - 1, -1)
    since = next((number for number in earlier if lines[number].gates.get(row) in ("PASS", "FAIL")), None)
    if since is None or lines[since].gates[row] == status:
        return None
    return Move(row, since, run, "worse" if status == "FAIL" else "better", is_gate=True)


def _score_move(lines: Sequence[HistoryLine], row: str, since: int, run: int) -> Move | None:
    then, now = lines[since], lines[run]
    before, after = percent_of(then, row), percent_of(now, row)
    if before is None or after is None or before == after:
        return None
    ours, theirs = (Values(line.values.get(row, {}), line.bounds.get(row)) for line in (now, then))
    delta = delta_between("", "", row, ours, theirs)
    if delta.low is None or delta.hangs_on_unknowns:
        return Move(row, since, run, "untested")
    # Precision's points also depend on the prompts that should fire, so they can move against the row's own values.
    direction: Effect = "worse" if after < before else "better"
    return Move(row, since, run, direction if delta.effect == direction else "noise")


def _is_regained(lines: Sequence[HistoryLine], loss: Move, run: int, has_gained: bool) -> bool:
    if loss.is_gate:
        return lines[run].gates.get(loss.row) == "PASS"
    before, now = percent_of(lines[loss.since], loss.row), percent_of(lines[run], loss.row)
    if before is None or now is None:
        return False
    if now >= before:
        return True
    if not has_gained or what_differs(lines[loss.since], lines[run]):
        return False
    rest = _score_move(lines, loss.row, loss.since, run)
    return rest is None or rest.effect == "noise"


def _gradual_losses(lines: Sequence[HistoryLine], first: int, explained: set[str]) -> list[Move]:
    """Rows that are really below the first comparable run. Comparing with their best run would find drops in noise."""
    last = len(lines) - 1
    alike = [number for number in reversed(comparable_before(lines, last)) if number >= first]
    losses = []
    for row in rows_of(lines[last]):
        since = next((number for number in alike if percent_of(lines[number], row) is not None), None)
        if row in explained or since is None:
            continue
        if (move := _score_move(lines, row, since, last)) and move.effect == "worse":
            losses.append(Move(row, since, last, "worse", is_gradual=True))
    return losses
