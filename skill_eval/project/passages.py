"""Finds one text in another, whatever its case, markup, line endings and wrapping."""

import re
from dataclasses import dataclass
from functools import cached_property

RUN_WORDS = 8
MIN_WORDS = 4
# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
WordRun = tuple[str, ...]
"""Words that follow each other in a text."""


def words_of(text: str) -> list[str]:
    return _WORD.findall(_ESCAPED_SPACE.sub(" ", text).casefold())


@dataclass
class Passage:
    """A text that is compared with others by its words alone."""

    text: str

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(self.words)

    @cached_property
    def _joined(self) -> str:
        return f" {' '.join(self.words)} "

    @cached_property
    def _run_length(self) -> int:
        return min(RUN_WORDS, len(self.words))

    @cached_property
    def _own_runs(self) -> set[WordRun]:
        return set(self._runs(self._run_length))

    def _runs(self, length: int) -> "zip[WordRun]":
        return zip(*(self.words[start:] for start in range(length)), strict=False)

    def is_quoted_in(self, other: "Passage") -> bool:
        """Whether the other text has all of this one, word for word."""
        return bool(self.words) and self.vocabulary <= other.vocabulary and self._joined in other._joined

    def share_in(self, *others: "Passage", at_least: float) -> float:
        """How much of this text the others hold between them, from 0 to 1. A share under `at_least` is given as 0."""
        known = set[str]().union(*(self.vocabulary & other.vocabulary for other in others))
        # Most texts are told apart by their vocabulary, which is far quicker than by runs of words.
        if len(self.words) < MIN_WORDS or len(known) < at_least * len(self.vocabulary) / 2:
            return 0
        found = set[WordRun]().union(*(self._own_runs.intersection(other._runs(self._run_length)) for other in others))
        share = len(found) / len(self._own_runs)
        return share if share >= at_least else 0

    def cut_from(self, other: "Passage") -> str:
        """The other text without the lines that quote this one."""
        lines = other.text.splitlines(keepends=True)
        line_of = [number for number, line in enumerate(lines) for _ in words_of(line)]
        length = self._run_length
        starts = (start for start, run in enumerate(other._runs(length)) if run in self._own_runs)
        quoting = {number for start in starts for number in line_of[start : start + length]}
        return "".join(line for number, line in enumerate(lines) if number not in quoting)
