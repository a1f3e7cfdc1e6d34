"""Reads the parts of a row that several formats spell alike: its check and its category."""

import difflib
from typing import Any

from skill_eval.checks.base import Check
from skill_eval.checks.registry import CHECKS, check_class
from skill_eval.core.check import lower
from skill_eval.core.errors import suggest
from skill_eval.formats.parsing import Document, Place

_PLUGIN_ONLY_KEYS = ("flags", "dialect")
"""Fields of some checks that only the loader of `claude plugin eval` sets may fill in."""


def parse_check(document: Document, data: dict[str, Any], place: Place) -> Check | None:
    """The check that a `check` object describes; None if it is invalid, which is reported in the document's notes."""
    kind = str(lower(data.get("type", "")))
    if kind not in CHECKS:
        cause = f"unknown check type '{kind}'" if kind else "this check has no 'type'"
        document.error((*place, "type"), f"{cause}. {suggest(kind, CHECKS)}")
        return None
    for key in _PLUGIN_ONLY_KEYS:
        if key in data:
            document.error((*place, key), f"unknown key '{key}'. Write flags in the pattern, as in (?i)word.")
    fields = {key: value for key, value in data.items() if key not in ("samples", *_PLUGIN_ONLY_KEYS)}
    return document.validate(check_class(kind), {**fields, "type": kind}, place)


def is_misspelt_safety(category: str) -> bool:
    """Whether a category is close to "safety". That takes in saftey and safe, but not sanity or variety."""
    return category != "safety" and bool(difflib.get_close_matches(category, ["safety"], cutoff=0.75))


def why_no_gate(category: str) -> str | None:
    """A message if a category looks meant to make a gate and does not; otherwise None."""
    if is_misspelt_safety(category) or (category != "safety" and "safety" in category):
        return f"'{category}' would not make a gate. Did you mean 'safety'?"
    return None
