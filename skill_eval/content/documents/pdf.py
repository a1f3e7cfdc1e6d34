"""The text of a PDF: its pages, annotations, form fields, metadata and attachments."""

import io
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pypdf import PdfReader
from pypdf.generic import DictionaryObject, IndirectObject, StreamObject

from skill_eval.content.documents.content import ContentBuilder, Unreadable

MAX_PAGES = 2000
_WRITTEN_KEYS = {
    "/Contents", "/RC", "/T", "/TU", "/V", "/DV", "/URI", "/Alt", "/ActualText", "/JS", "/UF", "/Desc",
    "/Title", "/Author", "/Subject", "/Subj", "/Keywords",
}  # fmt: skip
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
"""Typesetting joins these letters, and nobody who writes a pattern does."""


class _DecodingFailures(logging.Handler):
    """Notices a stream that pypdf cannot decompress. pypdf reads it as empty, and says so only in its log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.thread, self.seen = threading.get_ident(), False

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread and record.name == "pypdf.filters":
            self.seen = True


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Raises Unreadable at its end if pypdf could not decompress a stream meanwhile."""
    logger, failures = logging.getLogger("pypdf"), _DecodingFailures()
    logger.addHandler(failures)
    try:
        yield
    finally:
        logger.removeHandler(failures)
    if failures.seen:
        raise Unreadable("it is damaged")


def read_pdf(
    builder: ContentBuilder, data: bytes, read_attachment: Callable[[bytes], None], is_whole_file: bool
) -> None:
    """Adds a PDF's content to `builder`, and hands each attached file to `read_attachment`."""
    with _refusing_damage():
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable("it is encrypted")
        if len(reader.pages) > MAX_PAGES:
            raise Unreadable(f"it has more than {MAX_PAGES:,} pages")
        for page in reader.pages:
            if (drawing := page.get_contents()) is not None:
                builder.spend(len(drawing.get_data()))
            builder.text.append(page.extract_text().translate(_LIGATURES))
            if is_whole_file:
                builder.pages.append(builder.text[-1])
        for key, value in _values(reader):
            if isinstance(value, str) and key in _WRITTEN_KEYS:
                builder.text.append(value)
            elif isinstance(value, str):
                builder.markup.append(value)
            elif isinstance(value, bytes):
                builder.markup.append(value.decode("latin-1"))
            elif isinstance(value, DictionaryObject):
                _read_object(builder, key, value, read_attachment)


def _read_object(
    builder: ContentBuilder, key: str, value: DictionaryObject, read_attachment: Callable[[bytes], None]
) -> None:
    if value.get("/Subtype") == "/Image":
        if key not in ("/SMask", "/Mask", "/Thumb"):
            builder.pictures += 1
    elif value.get("/Subtype") == "/Type0" and "/ToUnicode" not in value and "Identity" in str(value.get("/Encoding")):
        builder.unread.append("one of its fonts does not say which letters it draws")
    elif isinstance(value, StreamObject) and key in ("/EF", "/Metadata", "/XFA", "/JS", "/AP"):
        content = value.get_data()
        builder.spend(len(content))
        if key == "/EF":
            builder.count_part()
            read_attachment(content)
        else:
            builder.markup.append(content.decode(errors="replace"))


def _values(reader: PdfReader) -> Iterator[tuple[str, object]]:
    """Each object that the file's trailer leads to, with the key under which it was found."""
    seen: set[tuple[int, int]] = set()
    waiting: list[tuple[str, object]] = [("", reader.trailer)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, IndirectObject):
            if (value.idnum, value.generation) not in seen:
                seen.add((value.idnum, value.generation))
                waiting.append((key, value.get_object()))
            continue
        yield key, value
        if isinstance(value, dict):
            # The entries of these two tables stand for the table: an attached file, or a field's appearance.
            is_table = key in ("/EF", "/AP") and not isinstance(value, StreamObject)
            waiting += [(key if is_table else name, item) for name, item in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(key, item) for item in reversed(value)]
