"""The record of what was read in a file, and the limits on unpacking one."""

import re
from dataclasses import dataclass, field

MAX_UNPACKED_BYTES = 32_000_000
MAX_PARTS = 10_000
MAX_NESTING = 4
TOO_LARGE = f"it unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB"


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
        text, markup = ("\n".join(filter(None, lines)).replace("\0", "") for lines in (self.text, self.markup))
        # A PDF's strings may hold half of a surrogate pair, which no output could encode.
        text = text.encode(errors="replace").decode()
        return Content(text, markup, self.pictures, self.unread[0] if self.unread else "")
