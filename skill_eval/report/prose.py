"""Cuts a sentence up for a page: its commands and flags are set as code, and its long names may wrap."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

PieceKind = Literal["text", "flag", "command"]
_CODE = re.compile(
    r"`(?P<quoted>skill-eval [^`]+)`|(?<=: )(?P<last>skill-eval [a-z].*)\Z|(?P<flag>(?<!\S)--[a-z][a-z-]{2,20}\b)"
)
_LONG_WORD = re.compile(r"\S{16,}")
_JOINT = re.compile(r"[_/]+")


def prose_pieces(text: str) -> Iterator[tuple[PieceKind, str]]:
    """The text in order. A command stands between backticks, or last after a colon."""
    start = 0
    for match in _CODE.finditer(text):
        yield "text", text[start : match.start()]
        if match["flag"]:
            yield "flag", match["flag"]
        else:
            yield "command", match["quoted"] or match["last"]
        start = match.end()
    yield "text", text[start:]


def wrapping_pieces(text: str) -> list[str]:
    """The text, cut after each underscore or slash in a word that may be too long for a phone's line."""
    cuts = [joint.end() for word in _LONG_WORD.finditer(text) for joint in _JOINT.finditer(text, *word.span())]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
