"""The search for the parts that matter, on given numbers."""

import pytest

from benchmarks.ablation import EVERY_SECTION_THRICE, TARGET, simulate
from skill_eval.analysis.ablation import search as levels
from skill_eval.analysis.ablation.search import Search
from skill_eval.analysis.readings import Reading

CASES = ["a", "b", "c"]


def searched(value, parts=12, trials=1):
    """`value(left_out, case, is_confirming)` gives the one row's score, None for Unknown, or "lost"."""

    def run(requests):
        values = [{left: value(left, each.case, each.is_confirming) for left in each.versions} for each in requests]
        return [{left: {"row": Reading.of(got)} for left, got in each.items() if got != "lost"} for each in values]

    search = Search(parts, CASES, run, trials)
    search.leave_out_each()
    search.leave_out_together()
    search.find_further_cases()
    return search, {part: effect for part in range(parts) if (effect := search.effect_of(part)) != "same"}


@pytest.mark.parametrize(("parts", "trials"), [(2, 1), (12, 1), (12, 2)])
def test_a_needed_part_is_found_with_its_scenarios(parts, trials):
    search, effects = searched(lambda left, case, _: 1 not in left or case == "c", parts, trials)
    assert effects == {1: "worse"}
    assert {lead.case for lead in search.further_leads} == {"a", "b"}
    assert [(cut.parts, cut.is_harmless) for cut in search.cuts] == [(set(range(parts)) - {1}, True)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (lambda left, *_: not left & {0, 1, 2, 3}, dict.fromkeys(range(4), "worse")),
        (lambda left, *_: 0 in left and 1 not in left, {0: "better"}),
        (lambda left, *_: 0 in left or 1 not in left, {1: "worse"}),
        (lambda left, *_: 0.5 if 2 in left else 0.9, {2: "worse"}),
        (lambda left, case, _: (3 in left) == (case == "a"), {3: "worse"}),
        (lambda left, case, is_confirming: is_confirming or left != {4}, {}),
        (lambda left, case, _: "lost" if (left, case) == ({5}, "b") else 1, {5: "inconclusive"}),
        (lambda left, case, _: None if (left, case) == ({5}, "b") else 1, {5: "inconclusive"}),
        (lambda left, case, is_confirming: "lost" if is_confirming else 6 not in left, {6: "inconclusive"}),
    ],
    ids=["many needed", "saboteur", "exception", "part scores", "trade", "fluke", "lost", "unknown", "lost later"],
)
def test_the_effects(value, expected):
    assert searched(value)[1] == expected


def test_parts_that_cover_for_each_other_give_no_harmless_cut():
    search, effects = searched(lambda left, *_: not {0, 1} <= left)
    assert (effects, [cut.is_harmless for cut in search.cuts]) == ({}, [False])


def test_the_levels_add_up_to_five_per_cent():
    assert levels.FIRST_LEADS_LEVEL + levels.NEXT_LEADS_LEVEL + sum(levels.SECOND_LOOK_LEVELS) == pytest.approx(0.05)


@pytest.mark.slow
def test_the_simulation_meets_its_target():
    found = simulate(TARGET, runs=150)
    assert found["found"] >= 0.85
    assert found["trials"] <= EVERY_SECTION_THRICE / 2
    assert found["false alarm"] <= 0.05
