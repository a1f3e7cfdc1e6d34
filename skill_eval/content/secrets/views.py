"""Rewritten views of a text that can still say where in the original a match lies."""

import base64
import html
import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from urllib.parse import unquote

Span = tuple[int, int]

_ESCAPE = re.compile(r"(?:%[0-9A-Fa-f]{2}){1,64}|&#?\w{2,8};|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_DECORATION = re.compile(r"[*_~`\\\x00-\x08\x0e-\x1f\x7f]+|</?(?:b|i|u|s|em|strong|span|mark|code|wbr)/?>", re.I)
_NOT_ALNUM = re.compile(r"[\W_]+")
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/_-]+")
_NOT_HEX = re.compile(r"0x|[^0-9a-f]+")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class View:
    """A text as it is. Each subclass is a rewritten form of another view."""

    def __init__(self, text: str) -> None:
        self.text = text

    def locate(self, start: int, end: int) -> Span:
        """Where a stretch of this view lies in the original text."""
        return start, end


class Rewritten(View):
    """`source` with each match of `pattern` rewritten, or removed if there is no `rewrite`."""

    def __init__(self, source: View, pattern: re.Pattern[str], rewrite: Callable[[str], str] | None = None) -> None:
        super().__init__(pattern.sub((lambda match: rewrite(match[0])) if rewrite else "", source.text))
        self._source, self._pattern, self._rewrite = source, pattern, rewrite

    @cached_property
    def _edits(self) -> tuple["array[int]", ...]:
        """Each edit's bounds here and in the source. Built only once something has been found."""
        starts, ends, source_starts, source_ends = (array("q") for _ in range(4))
        shift = 0
        for match in self._pattern.finditer(self._source.text):
            start, end = match.span()
            length = len(self._rewrite(match[0])) if self._rewrite else 0
            if length != end - start:
                starts.append(start + shift)
                ends.append(start + shift + length)
                source_starts.append(start)
                source_ends.append(end)
                shift += length - (end - start)
        return starts, ends, source_starts, source_ends

    def _origin(self, index: int) -> Span:
        """The stretch of the source that the character at `index` came from."""
        starts, ends, source_starts, source_ends = self._edits
        edit = bisect_right(starts, index) - 1
        if edit >= 0 and index < ends[edit]:
            return source_starts[edit], source_ends[edit]
        place = index if edit < 0 else source_ends[edit] + index - ends[edit]
        return place, place + 1

    def locate_in_source(self, start: int, end: int) -> Span:
        """Where a stretch of this view lies in the view that it was made from."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def locate(self, start: int, end: int) -> Span:
        return self._source.locate(*self.locate_in_source(start, end))


class Decoded(View):
    """`source` read as base64 or hex from `offset` on, where each byte takes `width` characters."""

    def __init__(self, source: View, data: bytes, offset: int, width: float) -> None:
        super().__init__(data.lower().decode("latin-1"))
        self._source, self._offset, self._width = source, offset, width

    def locate(self, start: int, end: int) -> Span:
        last = min(self._offset + int(end * self._width), len(self._source.text))
        return self._source.locate(self._offset + int(start * self._width), last)


def _unescape(escape: str) -> str:
    if escape[0] == "\\":
        return chr(int(escape[2:], 16))
    return unquote(escape) if escape[0] == "%" else html.unescape(escape)


@cache
def _fold(character: str) -> str:
    """A character's compatibility form in lower case, without accents or anything invisible."""
    parts = unicodedata.normalize("NFKD", character).casefold()
    visible = (part for part in parts if unicodedata.category(part) not in ("Cf", "Mn", "Me", "Cc"))
    kept = "".join(
        "-" if unicodedata.category(part) == "Pd" else part for part in visible if part not in _BLANK_LETTERS
    )
    return unicodedata.normalize("NFC", kept)


class Lowered(View):
    """`source` with its ASCII letters in lower case, which moves no character."""

    def __init__(self, source: View) -> None:
        super().__init__(source.text.lower() if source.text.isascii() else source.text.translate(_ASCII_LOWER))
        self._source = source

    def locate(self, start: int, end: int) -> Span:
        return self._source.locate(start, end)


def visible(text: str) -> View:
    """A view of the text with escapes undone and Unicode folded. ASCII keeps its case, which base64 needs."""
    return Rewritten(Rewritten(View(text), _ESCAPE, _unescape), _NOT_ASCII, _fold)


def plain(view: View) -> View:
    """A view in lower case, without emphasis."""
    return Lowered(Rewritten(view, _DECORATION))


def squeezed(view: View) -> Rewritten:
    """A view of the letters and digits only."""
    return Rewritten(view, _NOT_ALNUM)


def decodings(view: View) -> Iterator[tuple[str, View]]:
    """The whole text read as base64 and as hex, at every alignment.

    Both codes fall back into step after any noise, so one of these holds each encoded run, even a wrapped one.
    """
    letters = Rewritten(view, _NOT_BASE64)
    for offset in range(4):
        run = letters.text[offset:]
        yield "base64", Decoded(letters, base64.urlsafe_b64decode(run + "A" * (-len(run) % 4)), offset, 4 / 3)
    digits = Rewritten(Lowered(view), _NOT_HEX)
    for offset in range(2):
        run = digits.text[offset:]
        yield "hex", Decoded(digits, bytes.fromhex(run[: len(run) // 2 * 2]), offset, 2)
