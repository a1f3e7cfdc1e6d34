"""The other skills' own trigger prompts, which a new description must not take."""

import re
from collections.abc import Sequence
from contextlib import suppress

from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.subject import Subject
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate

MOST_PROMPTS = 6


def prompts_of_siblings(siblings: Sequence[Subject]) -> list[Case]:
    """Their should-fire prompts, as near misses. A sibling whose set does not load has none."""
    cases: list[Case] = []
    for sibling in (each for each in siblings if not each.no_trigger):
        with suppress(UsageError):
            own = (case for case in load_suite(locate(sibling.path)).triggers if case.kind == "should_fire")
            cases += [case.replace(name=f"{sibling.name}'s {case.name}", kind="near_miss", skill=None) for case in own]
    return cases


def most_at_risk(prompts: Sequence[Case], description: str) -> list[Case]:
    """Those that share the most words with the description."""
    words = _words(description)
    return sorted(prompts, key=lambda case: -len(words & _words(case.conversation.prompts[0])))[:MOST_PROMPTS]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.casefold()))
