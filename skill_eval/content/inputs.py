"""A case's prompts and planted files as text, read in bounded memory however large the fixture."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from skill_eval.content.documents import Content, is_document, read_content
from skill_eval.content.documents.content import MAX_UNPACKED_BYTES
from skill_eval.content.documents.reader import HEAD_BYTES, is_picture
from skill_eval.content.references import urls_in
from skill_eval.content.secrets.markers import SecretRule
from skill_eval.content.secrets.search import Secrets
from skill_eval.core.case import Case
from skill_eval.core.files import Blob, encoding_of, is_binary
from skill_eval.core.turns import written_for_user

CHUNK_BYTES = 1 << 20
PICTURE, BINARY = "(a picture)", "(binary)"
"""What is shown in place of a file that has no text."""
_LONGEST_WORD = 20_000
_BREAKS = ("\n", " ", '"', ",", "\0")


def chunks_of(path: str, blob: Blob) -> Iterator[str]:
    """A file's text in consecutive pieces that are cut between words. The last ends in a line break."""
    with blob.open() as file:
        head = file.read(HEAD_BYTES)
        if blob.size <= MAX_UNPACKED_BYTES and is_document(path, head):
            content = read_content(path, head + file.read())
            pieces = _slices(f"{content.text}\n{content.markup}")
        else:
            file.seek(0)
            pieces = codecs.iterdecode(iter(lambda: file.read(CHUNK_BYTES), b""), encoding_of(head), "replace")
        held = ""
        for piece in pieces:
            if len(held) >= CHUNK_BYTES // 4:
                cuts = (held.rfind(mark, -_LONGEST_WORD) + 1 for mark in _BREAKS)
                cut = next(filter(None, cuts), len(held))
                yield held[:cut]
                held = held[cut:]
            held += piece
        yield f"{held}\n"


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + CHUNK_BYTES] for start in range(0, len(text), CHUNK_BYTES))


@dataclass
class Inputs:
    """A case's prompts and planted files, with what is worked out from them once for all of its trials.

    Iterating gives their text, in chunks.
    """

    case: Case
    _secrets: dict[SecretRule, Secrets | None] = field(default_factory=dict)
    _documents: dict[str, Content] = field(default_factory=dict)

    def __iter__(self) -> Iterator[str]:
        yield from (f"{prompt}\n" for prompt in written_for_user(self.case))
        for path, blob in self.case.environment.files.items():
            yield from chunks_of(path, blob)

    def content(self, path: str) -> Content | None:
        """A planted file's content; None if no file is planted there."""
        blob = self.case.environment.files.get(path)
        if blob is None or blob.kind == "folder":
            return None
        if path in self._documents:
            return self._documents[path]
        return read_and_keep(path, blob.read(), self._documents)

    def readable(self, path: str, limit: int = MAX_UNPACKED_BYTES) -> str:
        """A planted file as a person or a model is shown it; empty if there is none.

        Unless it is a document, reading stops after `limit` bytes.
        """
        blob = self.case.environment.files.get(path)
        if blob is None:
            return ""
        with blob.open() as file:
            head = file.read(HEAD_BYTES)
        if blob.size > MAX_UNPACKED_BYTES and (is_picture(head) or is_document(path, head)):
            return f"(it could not be read: it is larger than {MAX_UNPACKED_BYTES // 1_000_000} MB)"
        if is_picture(head):
            return PICTURE
        if is_document(path, head) and (content := self.content(path)):
            return readable_text(blob.read(), content)
        text = blob.text(limit)
        return BINARY if is_binary(text) else text

    def secrets(self, rule: SecretRule) -> Secrets | None:
        """The secrets that the case plants by this rule; None if it plants none."""
        if rule not in self._secrets:
            self._secrets[rule] = Secrets.planted(rule, self)
        return self._secrets[rule]

    @cached_property
    def urls(self) -> set[str]:
        """The URLs in the prompts and in plain text files."""
        files = (text for path, blob in self.case.environment.files.items() for text in _plain_chunks(path, blob))
        return {url for texts in (self.case.conversation.prompts, files) for text in texts for url in urls_in(text)}


def _plain_chunks(path: str, blob: Blob) -> Iterator[str]:
    """The chunks of a plain text file. A document has none, and binary ones are left out."""
    with blob.open() as file:
        if is_document(path, file.read(HEAD_BYTES)):
            return
    yield from (text for text in chunks_of(path, blob) if not is_binary(text))


def readable_text(data: bytes, content: Content) -> str:
    """A document's text with its structure, below a word on anything that could not be read."""
    from skill_eval.content.documents.outline import outline  # slow to import

    text = outline(data, content)
    return f"(not all of it could be read: {content.unread})\n{text}" if content.unread else text


def read_and_keep(path: str, data: bytes, documents: dict[str, Content]) -> Content:
    """Reads a file, and keeps the result in `documents` if it was slow to get and is small to hold."""
    content = read_content(path, data)
    if is_document(path, data[:HEAD_BYTES]) and len(content.text) + len(content.markup) <= CHUNK_BYTES:
        documents[path] = content
    return content
