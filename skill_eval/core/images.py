"""The images of a trial's files that the judge is shown, and what was left out of them."""

import hashlib
from typing import Annotated, Self

from pydantic import Field

from skill_eval.core.record import Record


class Image(Record):
    """A picture, or one page of a document."""

    shows: str
    """In words, as in 'report.pdf, page 2 of 3'."""
    digest: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    may_show_secret: bool = False
    """Whether a planted secret may be visible in it. It is then never written beside the set."""
    data: bytes = Field(default=b"", exclude=True, repr=False)
    """A PNG or a JPEG. It is never serialised, so a record that was read from a file lacks it."""

    @classmethod
    def of(cls, shows: str, data: bytes) -> Self:
        return cls(shows=shows, digest=hashlib.sha256(data).hexdigest()[:32], data=data)

    @property
    def media_type(self) -> str:
        return "image/png" if self.data.startswith(b"\x89PNG") else "image/jpeg"

    @property
    def file_name(self) -> str:
        return f"{self.digest}.{self.media_type.removeprefix('image/')}"


class Images(Record):
    """The images of some files."""

    shown: tuple[Image, ...] = ()
    not_shown: tuple[str, ...] = ()
    """In words, as in 'images of pages 15 to 40 of deck.pptx (over the limit on images)'."""
    has_pictures: bool = False
    """Whether one of the files holds a picture, so that its text is not all of its content."""
    has_textless_file: bool = False
    """Whether one of the files is a picture or a scan, with no text to go by."""
    is_cut: bool = False
    """Whether a picture in one of the files may be among what is not shown."""

    def __add__(self, other: "Images") -> "Images":
        return Images(
            shown=self.shown + other.shown,
            not_shown=self.not_shown + other.not_shown,
            has_pictures=self.has_pictures or other.has_pictures,
            has_textless_file=self.has_textless_file or other.has_textless_file,
            is_cut=self.is_cut or other.is_cut,
        )
