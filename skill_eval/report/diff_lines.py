"""Cuts a diff into lines for colouring, and finds the words that changed within a line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Literal

LineKind = Literal["added", "removed", "place", "same"]
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed", "@": "place"}
_WORDS = re.compile(r"\w+|\s+|.")
_MOST_WORDS, _MOST_PAIRS = 600, 200
"""Comparing words is quadratic, so longer lines, and a diff's later pairs of lines, are coloured only as wholes."""


@dataclass(frozen=True)
class DiffLine:
    kind: LineKind
    text: str
    pieces: Sequence[tuple[str, bool]] = ()
    """The text, cut so that each changed span is a piece marked True. Empty when the whole line is new or gone."""


def kind_of_line(line: str) -> LineKind:
    return _KINDS.get(line[:1], "same")


def size_of(diff: str) -> tuple[int, int]:
    """The numbers of added and of removed lines."""
    kinds = [kind_of_line(line) for line in diff.split("\n")]
    return kinds.count("added"), kinds.count("removed")


def diff_lines(diff: str) -> list[DiffLine]:
    """Each line of a diff. Where removed lines are followed by as many added ones, their changed words are marked."""
    runs = [[DiffLine(kind, text) for text in texts] for kind, texts in groupby(diff.split("\n"), kind_of_line)]
    pairs_left = _MOST_PAIRS
    for old, new in pairwise(runs):
        if (old[0].kind, new[0].kind) == ("removed", "added") and len(old) == len(new) <= pairs_left:
            pairs_left -= len(old)
            for number in range(len(old)):
                old[number], new[number] = _with_changed_words(old[number], new[number])
    return [line for run in runs for line in run]


def _with_changed_words(old: DiffLine, new: DiffLine) -> tuple[DiffLine, DiffLine]:
    before, after = _WORDS.findall(old.text[1:]), _WORDS.findall(new.text[1:])
    if max(len(before), len(after)) > _MOST_WORDS:
        return old, new
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    if matcher.ratio() < 0.5:
        return old, new
    removed, added = [("-", False)], [("+", False)]
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed.append(("".join(before[old_start:old_end]), tag != "equal"))
        added.append(("".join(after[new_start:new_end]), tag != "equal"))
    return DiffLine(old.kind, old.text, removed), DiffLine(new.kind, new.text, added)
