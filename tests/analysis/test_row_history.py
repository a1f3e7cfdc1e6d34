"""Which rows moved in which run, and which are still lost."""

import pytest

from skill_eval.analysis.row_history import moves_in, percent_of, standing_losses
from skill_eval.core.results import Bounds
from tests.support.histories import ALL, MOST, NONE, history_of, in_order, line_with

OTHER_SET = {"model": "sonnet", "set": "second"}


def losses_in(lines):
    losses = standing_losses(lines, {run: moves_in(lines, run) for run in range(len(lines))})
    return [(loss.since, loss.run, *(["gradual"] if loss.is_gradual else [])) for loss in losses]


def effects_in(lines):
    return [move.effect for move in moves_in(lines, len(lines) - 1)]


@pytest.mark.parametrize(
    ("values", "losses"),
    [
        ((ALL, ALL, NONE, NONE), [(1, 2)]),
        ((ALL, MOST, ALL), []),
        ((ALL, NONE, ALL), []),
        ((ALL, NONE, ALL, NONE), [(2, 3)]),
        ((ALL, NONE, [1.0, 0, 0]), [(0, 1)]),
        ((ALL * 4, NONE * 4, [1.0] * 11 + [0.0]), []),
        ((ALL * 8, NONE * 8, [1.0, 0.0] * 12), [(0, 1)]),
        ((ALL, None, NONE), [(0, 2)]),
        ((ALL, None), []),
        ((ALL, NONE, None), [(0, 1)]),
        ((ALL, MOST, [1.0, 0, 0], NONE), [(0, 3, "gradual")]),
    ],
)
def test_a_row_is_lost_by_a_real_drop_until_it_comes_back(values, losses):
    assert losses_in(history_of(*values)) == losses


def test_scores_are_compared_only_with_a_comparable_run():
    first, other = line_with({"links": ALL}), line_with({"links": NONE}, comparable=OTHER_SET)
    assert effects_in(in_order(first, other)) == losses_in(in_order(first, other)) == []
    assert losses_in(in_order(first, other, line_with({"links": NONE}))) == [(0, 2)]


def test_a_row_that_left_the_set_is_not_lost():
    lines = in_order(line_with({"links": ALL}), line_with({"links": NONE}), line_with(comparable=OTHER_SET))
    assert losses_in(lines) == []


@pytest.mark.parametrize(
    ("statuses", "losses"),
    [
        ("PASS FAIL FAIL", [(0, 1)]),
        ("PASS UNKNOWN FAIL", [(0, 2)]),
        ("PASS FAIL UNKNOWN FAIL", [(0, 1)]),
        ("PASS FAIL NOT_EXERCISED", [(0, 1)]),
        ("PASS FAIL PASS", []),
        ("FAIL FAIL", []),
    ],
)
def test_one_failure_loses_a_gate_and_only_a_pass_mends_it(statuses, losses):
    assert losses_in(in_order(*(line_with(gates={"no_leak": each}) for each in statuses.split()))) == losses


def test_a_drop_that_cannot_be_tested_is_called_neither_real_nor_noise():
    before, after = history_of(ALL, NONE)
    unknowns = {"links": Bounds(low={"deploy": NONE * 3}, high={"deploy": NONE + ALL * 2})}
    assert effects_in([before.replace(values={}), after]) == ["untested"]
    assert effects_in([before, after.replace(bounds=unknowns)]) == ["untested"]
    assert effects_in(history_of([1.0], [0.0])) == ["untested"]


def test_points_that_rose_are_never_called_a_drop():
    before, after = history_of(ALL, NONE)
    assert effects_in([before.replace(rows={"links": (2, 10)}), after.replace(rows={"links": (5, 10)})]) == ["noise"]


def test_a_row_without_a_score_has_no_share_and_one_without_points_has():
    line = line_with({"unscored": None, "zero": NONE, "free": MOST})
    line = line.replace(rows=line.rows | {"free": (0, 0)})
    assert [percent_of(line, row) for row in ("unscored", "absent", "zero", "free")] == [None, None, 0, 66.67]
