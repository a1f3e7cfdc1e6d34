"""The decisions of "screen, then confirm", on bare numbers."""

import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.confirmation import simulate
from skill_eval.analysis.confirmation import most_pairs, pairs_wanted, settle
from skill_eval.analysis.intervals import difference
from skill_eval.analysis.readings import ArmComparison, Reading, Sides
from skill_eval.analysis.significance import exact_p, t_test_p

SCORES = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=5)


def sides(before, after):
    return Sides(*({"a": [Reading.of(value) for value in values]} for values in (before, after)))


def settled(first, fresh=((), ())):
    (settlement,) = settle([ArmComparison("old", {"row": sides(*first)}, {"row": sides(*fresh)})])
    return settlement


def states(first, fresh):
    return [(each.state, each.pairs) for each in settled(first, fresh).examined]


FELL = ([1] * 3, [0] * 3)


@pytest.mark.parametrize(("passed", "p"), [((6, 0), 1 / 924), ((6, 1), 7 / 924), ((5, 1), 37 / 924), ((0, 6), 1)])
def test_the_exact_test_is_fishers_on_passes_and_fails(passed, p):
    before, after = ([1] * hits + [0] * (6 - hits) for hits in passed)
    assert exact_p(before, after) == pytest.approx(p)


@given(SCORES, SCORES)
def test_the_exact_test_agrees_with_dealing_out_every_hand(before, after):
    hands = [sum(hand) for hand in combinations(before + after, len(before))]
    assert exact_p(before, after) == pytest.approx(sum(hand >= sum(before) for hand in hands) / len(hands))


@given(st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=4))
def test_the_t_test_agrees_with_the_interval(cases):
    before, after = ({str(number): case[side] for number, case in enumerate(cases)} for side in (0, 1))
    assert (t_test_p(before, after) < 0.025) == (difference(after, before).effect == "worse")


@pytest.mark.parametrize(
    ("fresh", "expected"),
    [
        (([], []), ("waiting", 3)),
        (([1, 1, 1], [1, 1, 1]), ("cleared", 3)),
        (([1] * 3, [0] * 3), ("waiting", 6)),
        (([1] * 6, [0] * 6), ("confirmed", 6)),
        (([1] * 6, [0, 1, 1, 1, 1, 1]), ("cleared", 6)),
        (([1] * 10, [0, 0, 1, 0, 1, 0, 0, 0, 0, 0]), ("confirmed", 10)),
        (([1] * 10, [0, 1] * 5), ("close", 10)),
        (([1] * 3, [None] * 3), ("unknowns", 3)),
        (([1] * 10, [0, None] * 5), ("unknowns", 10)),
        (([1] * 6, [0] * 5 + [None]), ("confirmed", 6)),
    ],
)
def test_what_fresh_trials_make_of_a_fallen_cell(fresh, expected):
    assert states(FELL, fresh) == [expected]


def test_the_ordinary_trials_never_count_towards_confirming():
    assert states(([1] * 50, [0] * 50), ([1] * 3, [1] * 3)) == [("cleared", 3)]


@pytest.mark.parametrize(
    ("first", "is_suspected"),
    [
        (([1, 1, 1], [1, 1, 0]), False),
        (([1, 1, 1], [1, 0, 0]), True),
        (([1, 1, 1], [0.5, 0.5, 0.5]), True),
        (([1] * 20, [0, 1] * 10), True),
        (([1, None, None], [None, None, 0]), True),
    ],
)
def test_the_screen(first, is_suspected):
    assert bool(pairs_wanted([settled(first)])) == is_suspected


def test_a_cell_with_only_unknown_grades_is_not_ruled_out():
    assert settled(([1] * 3, [None] * 3)).unseen == [("row", "a")]
    assert settled(([0] * 3, [None] * 3)).unseen == []


@given(st.integers(1, 12), st.integers(0, 1000))
def test_no_run_asks_for_more_than_check_says(cases, seed):
    rng = random.Random(seed)

    def draw(pairs):
        return [Reading.of(rng.choice([0, 1])) for _ in range(pairs)]

    names = [str(number) for number in range(cases)]
    first, fresh = ({row: Sides(*({n: draw(k) for n in names} for _ in "ab")) for row in "xyz"} for k in (2, 0))
    while wanted := pairs_wanted(settle([ArmComparison("old", first, fresh)])):
        for case, pairs in wanted.items():
            for side in (side for each in fresh.values() for side in (each.before, each.after)):
                side[case] += draw(pairs["old"])
    used = sorted(map(len, fresh["x"].after.values()), reverse=True)
    assert all(pairs <= most for pairs, most in zip(used, most_pairs(cases), strict=True))


def test_a_short_simulation_tells_a_broken_cell_from_no_change():
    broken, same = (
        simulate(edit, "Pass or fail", 60) for edit in ("One row of one scenario, 95% to 10%", "Nothing changes")
    )
    assert broken["worse"] > 0.8 > 0.1 > broken["fixed worse"] and same["worse"] < 0.05


@pytest.mark.parametrize(
    ("passed", "fresh_after", "state", "is_worse"),
    [
        (16, [1] * 5, "cleared", False),
        (16, [0, 1, 1, 1, 1], "close", False),
        (4, [0, 1, 1, 1, 1], "close", True),
        (4, [1] * 5, "cleared", False),
        (16, [0] * 5, "confirmed", True),
    ],
)
def test_an_overall_delta_that_is_worse_is_cleared_only_by_fresh_trials_with_no_fall(
    passed, fresh_after, state, is_worse
):
    first = {"all": sides([1] * 25, [1] * (passed + 4) + [0] * (21 - passed))}
    comparison = ArmComparison("old", first, {"all": sides([1] * 5, fresh_after)}, "all", frozenset({"all"}))
    (settlement,) = settle([comparison])
    assert ([each.state for each in settlement.examined], settlement.is_worse) == ([state], is_worse)


def test_unknown_grades_in_the_scenarios_that_fell_do_not_clear_a_whole_row():
    def row(before, after):
        return Sides(*({case: list(map(Reading.of, side(case))) for case in "abcd"} for side in (before, after)))

    first = row(lambda case: [1] * 3, lambda case: [1, 1, float(case == "d")])
    fresh = row(lambda case: [1] * 5, lambda case: [1 if case == "d" else None] * 5)
    (settlement,) = settle([ArmComparison("old", {"row": first}, {"row": fresh})])
    assert [each.state for each in settlement.examined] == ["unknowns"]
