"""Splits trigger prompts into those to tune on and those to hold out, and decides whether a gain is real."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from skill_eval.analysis.intervals import SAME_WITHIN, difference
from skill_eval.analysis.suspects import LARGE_FALL
from skill_eval.analysis.triggers import values_of
from skill_eval.core.advice_results import Gain
from skill_eval.core.case import Case
from skill_eval.core.record import digest
from skill_eval.core.results import ArmTriggers, TriggerCase

FEWEST_PROMPTS = 4
"""Of those that should fire, and again of those that should not."""


def has_enough(prompts: Sequence[Case]) -> bool:
    firing = sum(case.kind == "should_fire" for case in prompts)
    return min(firing, len(prompts) - firing) >= FEWEST_PROMPTS


def split(prompts: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """The prompts to tune on, and those to hold out. Each kind is halved, by its texts and not by their order."""
    dealt = sorted(prompts, key=lambda case: (case.kind == "should_fire", case.kind, digest(case.conversation.prompts)))
    held_out = {case.name for case in dealt[::2]}
    return [case for case in prompts if case.name not in held_out], [case for case in prompts if case.name in held_out]


def right_in(cases: Sequence[TriggerCase]) -> int:
    return int(sum(sum(values_of(case)) for case in cases))


def gain_between(before: ArmTriggers, after: ArmTriggers) -> Gain:
    found = difference(*({case.name: values_of(case) for case in arm.cases} for arm in (after, before)))
    assert found and found.interval  # every held-out prompt has several trials in both arms
    low, high = found.interval
    return Gain(delta=round(100 * found.mean, 2), low=round(100 * low, 2), high=round(100 * high, 2))


def outcome_of(before: ArmTriggers, after: ArmTriggers) -> Literal["confirmed", "not_confirmed", "trade_off"]:
    """A gain counts if its interval lies above 0, and it was not bought with a fall in recall or in precision."""
    if gain_between(before, after).low <= 0:
        return "not_confirmed"
    falls = (_share_right(before, firing) - _share_right(after, firing) for firing in (True, False))
    return "trade_off" if round(max(falls), 6) > SAME_WITHIN else "confirmed"


def newly_taken(before: ArmTriggers, after: ArmTriggers) -> list[TriggerCase]:
    """Those of other skills' prompts on which the new description loads far more often."""
    pairs = zip(before.cases, after.cases, strict=True)
    return [new for old, new in pairs if round(fmean(values_of(old)) - fmean(values_of(new)), 6) >= LARGE_FALL]


def _share_right(arm: ArmTriggers, should_fire: bool) -> float:
    return fmean(
        value for case in arm.cases if (case.kind == "should_fire") == should_fire for value in values_of(case)
    )
