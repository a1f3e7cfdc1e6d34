"""Which comparison a run leads with. It reads only what results.json holds, so older files give the same answer."""

from skill_eval.core.results import Delta, Scope, Technical
from skill_eval.core.suite import CONTROL

_SETTINGS = ("model:", "effort:", "style:")
"""How the name of an arm starts if it differs from the one under test in a setting, and not in its text."""


def is_noise_run(scope: Scope) -> bool:
    return scope.focus == f"{CONTROL}-again"


def setting_arms(scope: Scope) -> list[str]:
    """The names of the arms on another model, at another effort or in another style."""
    return [arm.name for arm in scope.arms if arm.name.startswith(_SETTINGS)]


def version_arms(scope: Scope) -> list[str]:
    """The names of the arms that have another version of the subject: a git ref or a copy."""
    others = (arm.name for arm in scope.arms if arm.digest and arm.name != scope.focus)
    return [name for name in others if not name.startswith(_SETTINGS)]


def description_of(scope: Scope, arm: str) -> str:
    """What sets an arm apart, as in 'on haiku' or 'at high effort'."""
    return next(each.description for each in scope.arms if each.name == arm)


def delta_against(technical: Technical, arm: str) -> Delta | None:
    """The overall difference of the arm under test from this one; None if no scenario ran."""
    pair = (technical.scope.focus, arm)
    return next((delta for delta in technical.overall_deltas if (delta.arm, delta.against) == pair), None)


def leading_arm(technical: Technical) -> str | None:
    """The arm that the run is about beating: the older version if there is one. None if nothing was compared."""
    compared = [delta.against for delta in technical.overall_deltas]
    return next(iter([*version_arms(technical.scope), *compared]), None)


def shows_gain(technical: Technical, arm: str) -> bool:
    """Whether the arm under test beats this one, overall or on a row that fresh trials confirmed."""
    delta = delta_against(technical, arm)
    if delta and delta.effect == "better":
        return True
    return any((change.against, change.effect) == (arm, "better") for change in technical.confirmed)
