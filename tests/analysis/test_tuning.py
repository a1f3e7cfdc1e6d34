"""The split of the trigger prompts, and the decision on a gain."""

import pytest

from skill_eval.analysis.intervals import wilson
from skill_eval.analysis.tuning import outcome_of, split
from skill_eval.core.results import ArmTriggers, TriggerCase, TriggerTrial
from tests.support.cases import make_case


def arm(should_fire, near_miss):
    """Each number is how many of a prompt's 3 trials fired."""
    cases = [
        TriggerCase(
            name=f"{kind}-{number}",
            prompt="",
            kind=kind,
            trials=[TriggerTrial(outcome="fired" if trial < fired else "quiet") for trial in range(3)],
        )
        for kind, counts in (("should_fire", should_fire), ("near_miss", near_miss))
        for number, fired in enumerate(counts)
    ]
    return ArmTriggers(arm="", recall=wilson(0, 0), precision=wilson(0, 0), cases=cases)


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        (arm([3] * 6, [0, 0]), "confirmed"),
        (arm([3] * 6, [3, 3]), "trade_off"),
        (arm([1, 0, 0, 0, 0, 0], [0, 0]), "not_confirmed"),
        (arm([0] * 6, [3, 3]), "not_confirmed"),
    ],
)
def test_the_outcome(after, outcome):
    assert outcome_of(arm([0] * 6, [0, 0]), after) == outcome


@pytest.mark.parametrize("sizes", [(4, 1, 3), (5, 2, 2), (9, 0, 5)])
def test_both_halves_have_both_kinds_whatever_the_order(sizes):
    kinds = zip(("should_fire", "should_not_fire", "near_miss"), sizes, strict=True)
    prompts = [
        make_case(name=f"{kind}{n}", kind=kind, prompts=(f"{kind} {n}",)) for kind, size in kinds for n in range(size)
    ]
    to_tune, held_out = split(prompts)
    assert sorted(case.name for case in to_tune + held_out) == sorted(case.name for case in prompts)
    assert split(prompts[::-1])[1] == held_out[::-1]
    for half in (to_tune, held_out):
        assert 2 <= sum(case.kind == "should_fire" for case in half) <= len(half) - 2
