"""Finds the commands and flags in a sentence, so that a page can set them as code."""

import re
from collections.abc import Iterator
from typing import Literal

PieceKind = Literal["text", "flag", "command"]
_CODE = re.compile(
    r"`(?P<quoted>skill-eval [^`]+)`|(?<=: )(?P<last>skill-eval [a-z].*)\Z|(?P<flag>(?<!\S)--[a-z][a-z-]{2,20}\b)"
)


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
