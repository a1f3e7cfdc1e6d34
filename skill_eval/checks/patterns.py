"""Searches text for a pattern that a user wrote, within a time limit."""

from itertools import islice
from unicodedata import normalize

import regex

from skill_eval.core.check import Dialect
from skill_eval.system import javascript

REGEX_LIMIT_S = 5


def find_matches(pattern: str, text: str, most: int, dialect: Dialect, flags: str = "") -> list[str]:
    """The first `most` matches of a pattern in a text. Raises TimeoutError after `REGEX_LIMIT_S` seconds."""
    if dialect == "plugin":
        return javascript.matches(pattern, flags, text, most, REGEX_LIMIT_S)
    pattern, text = normalize("NFC", pattern), normalize("NFC", text)
    found = regex.finditer(pattern, text, timeout=REGEX_LIMIT_S, concurrent=True)
    return [match[0][:200] for match in islice(found, most)]
