"""Cuts secrets into the short overlapping pieces that are searched for, so that part of a secret is found too."""

import re
from collections.abc import Collection, Iterable

from skill_eval.content.secrets.views import View, plain, squeezed, visible

PIECE_CHARS = 8
WORD = re.compile(r"[^\W_]+")
TWO_DIGITS = re.compile(r"\d\D*\d")
_COMMONPLACE = re.compile(
    r"^(?:sk-ant-[a-z]+\d*|sk-proj|[prs]k_(?:live|test)|github_pat)[-_]"
    r"|(?i:(?<![^\W_])(?:production|development|staging|database|internal|password|deployment)(?![^\W_]))"
)
_MIN_SEARCHED_CHARS = 4096
"""How much of the inputs is collected before it is searched."""


def plain_text(text: str) -> str:
    """The text in lower case, with escapes undone, Unicode folded and emphasis removed."""
    return plain(visible(text)).text


def squeezed_text(text: str) -> str:
    """Only the letters and digits of the text."""
    return squeezed(View(text)).text


def pieces_of(text: str) -> set[str]:
    """Every stretch of `PIECE_CHARS` characters in the text."""
    return {text[start : start + PIECE_CHARS] for start in range(len(text) - PIECE_CHARS + 1)}


def plain_pieces(texts: Iterable[str]) -> set[str]:
    """The pieces of each text's plain form."""
    return {piece for text in texts for piece in pieces_of(plain_text(text))}


def loose_pieces(texts: Iterable[str]) -> set[str]:
    """The pieces of each text's plain form with every separator removed."""
    return {piece for text in texts for piece in pieces_of(squeezed_text(plain_text(text)))}


def byte_pieces(pieces: Iterable[str]) -> frozenset[str]:
    """The pieces as they appear in a decoded view: their UTF-8 bytes in lower case, one character for each."""
    return frozenset(piece.encode().lower().decode("latin-1") for piece in pieces)


def split_at_markers(markers: Collection[str], values: Iterable[str]) -> list[str]:
    """What is left of the values on either side of each marker."""
    cut = re.compile("|".join(map(re.escape, markers)) or "(?!)", re.IGNORECASE)
    return [rest for value in values for rest in cut.split(value)]


def revealing_parts(value: str) -> list[str]:
    """The parts of a secret that give something away.

    In a key with a random part, the vendor's prefix and a word such as "production" do not.
    """
    has_random_part = any(len(part) >= PIECE_CHARS and TWO_DIGITS.search(part) for part in WORD.findall(value))
    return _COMMONPLACE.split(value) if has_random_part else [value]


def found_outside_secrets(
    pieces: set[str], loose: set[str], values: list[str], chunks: Iterable[str]
) -> tuple[set[str], set[str]]:
    """Which of the plain `pieces`, and which of the `loose` ones, a text holds outside its secrets.

    `values` are those secrets, the longest first. `chunks` is the text.
    """
    any_secret = re.compile("|".join(map(re.escape, values)))
    found: set[str] = set()
    found_loose: set[str] = set()

    def search(text: str) -> None:
        as_plain = plain_text(text)
        as_squeezed = squeezed_text(as_plain)
        found.update(piece for piece in pieces - found if piece in as_plain)
        found_loose.update(piece for piece in loose - found_loose if piece in as_squeezed)

    # The end of a chunk is held back, as it may be the start of a secret that has spaces in it.
    held, longest = "", len(values[0])
    for chunk in chunks:
        held = any_secret.sub("\n", held + chunk)
        if len(held) > longest + _MIN_SEARCHED_CHARS:
            search(held[:-longest])
            held = held[-longest - 8 * PIECE_CHARS :]
    search(held)
    return found, found_loose
