"""The record of what was read in a file, and the limits on unpacking one."""

import re
from dataclasses import dataclass, field
from typing import Literal

MAX_UNPACKED_BYTES = 32_000_000
MAX_PARTS = 10_000
MAX_NESTING = 4
TOO_LARGE = f"it unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB"
Kind = Literal["picture", "pdf", "office", "other"]
"""All but `other` can be drawn as images. `office` is a Word, Excel or PowerPoint file."""


class Unreadable(Exception):
    """Part of a file cannot be read. The message completes "could not be read: ..."."""


@dataclass(frozen=True)
class Content:
    """What could be read in one file."""

    text: str
    markup: str = ""
    """Strings in a document that are no part of its text, such as the names of styles. A secret can still be there."""
    pictures: int = 0
    unread: str = ""
    """Why some of its text could not be read; empty when all of it was."""
    kind: Kind = "other"
    pages: tuple[str, ...] = ()
    """The text of each page of a PDF. `text` starts with them."""

    @property
    def is_garbled(self) -> bool:
        """Whether letters beyond ASCII may be missing: it is text in an old encoding, or RTF, which escapes them."""
        if self.text.startswith("{\\rtf"):
            return bool(re.search(r"\\'[0-9a-f]{2}|\\u-?\d", self.text))
        return "\ufffd" in self.text and "\0" not in self.text and not self.pictures


@dataclass
class ContentBuilder:
    """Collects the content of one file, and of every file inside it."""

    text: list[str] = field(default_factory=list)
    markup: list[str] = field(default_factory=list)
    pictures: int = 0
    unread: list[str] = field(default_factory=list)
    room: int = MAX_UNPACKED_BYTES
    """How many more bytes may be unpacked."""
    parts: int = 0
    kind: Kind = "other"
    pages: list[str] = field(default_factory=list)

    def spend(self, size: int) -> None:
        """Counts unpacked bytes against the limit. Raises Unreadable past it."""
        if size > self.room:
            raise Unreadable(TOO_LARGE)
        self.room -= size

    def count_part(self) -> None:
        """Counts one more file inside the file. Raises Unreadable past the limit."""
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise Unreadable(f"it has more than {MAX_PARTS:,} parts")

    def build(self) -> Content:
        text, markup = (_printable("\n".join(filter(None, lines))) for lines in (self.text, self.markup))
        unread = self.unread[0] if self.unread else ""
        return Content(text, markup, self.pictures, unread, self.kind, tuple(map(_printable, self.pages)))


def _printable(text: str) -> str:
    """A PDF's strings may hold half of a surrogate pair, which no output could encode."""
    return text.replace("\0", "").encode(errors="replace").decode()
