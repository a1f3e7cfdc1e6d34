"""A case's prompts and planted files as text, read in bounded memory however large the fixture."""

import codecs
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from skill_eval.content.documents import Content, is_document, read_content
from skill_eval.content.documents.content import MAX_UNPACKED_BYTES
from skill_eval.content.documents.reader import HEAD_BYTES, is_picture
from skill_eval.content.references import urls_in
from skill_eval.content.secrets.markers import Evident, SecretRule, planted_values
from skill_eval.content.secrets.search import Common, Secrets
from skill_eval.core.case import Case
from skill_eval.core.files import Blob, Tree, encoding_of, is_binary
from skill_eval.core.turns import written_for_user

CHUNK_BYTES = 1 << 20
PICTURE, BINARY = "(a picture)", "(binary)"
"""What is shown in place of a file that has no text."""
_LONGEST_WORD = 20_000
_BREAKS = ("\n", " ", '"', ",", "\0")
_SECRETS_IN: dict[object, frozenset[str]] = {}
_COMMON_IN: dict[object, Common] = {}
"""What the search of each file gave, by its content, so that none is searched again for another case or arm."""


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


def secrets_in(files: Tree, rule: SecretRule) -> set[str]:
    """The secrets that these files plant by this rule."""
    values: set[str] = set()
    for path, blob in files.items():
        key = (blob.digest, PurePosixPath(path).suffix, isinstance(rule, Evident), rule.markers, rule.secrets)
        with suppress(FileNotFoundError):  # the author may go on editing during a run
            if key not in _SECRETS_IN:
                _SECRETS_IN[key] = frozenset(planted_values(rule, chunks_of(path, blob)))
            values |= _SECRETS_IN[key]
    return values


@dataclass(frozen=True)
class Given:
    """What one arm gets besides its case: the project's rules, and the skill."""

    files: Tree = field(default_factory=dict)
    """All that the agent could read, by place."""
    loaded: Tree = field(default_factory=dict)
    """What it is shown without asking."""
    skills: Tree = field(default_factory=dict)
    """What it is shown on loading a skill or a command, by that name."""

    def secrets(self, rule: SecretRule) -> set[str]:
        return secrets_in(self._everything, Evident(rule.markers, rule.secrets))

    def shown_secrets(self, rule: SecretRule, skills: Collection[str]) -> set[str]:
        """The secrets that an agent which loaded these skills has seen."""
        called = {name: blob for name, blob in self.skills.items() if name in skills}
        return secrets_in(self.loaded | called, Evident(rule.markers, rule.secrets))

    def common(self, rule: SecretRule) -> Common:
        """What the files hold of their own secrets and the listed ones, outside of those."""
        values, found = frozenset({*self.secrets(rule), *rule.secrets}), []
        for path, blob in self._everything.items() if values else ():
            key = (blob.digest, PurePosixPath(path).suffix, rule.markers, values)
            with suppress(FileNotFoundError):
                if key not in _COMMON_IN:
                    _COMMON_IN[key] = Common.found_in(chunks_of(path, blob), rule, values)
                found.append(_COMMON_IN[key])
        return Common().union(*found)

    @property
    def _everything(self) -> Tree:
        return self.files | self.loaded | self.skills


@dataclass
class Inputs:
    """A case's prompts and planted files, with what is worked out from them once for all of its trials.

    Iterating gives their text, in chunks.
    """

    case: Case
    given: Mapping[str, Given] = field(default_factory=dict)
    """By arm. It is no part of the text that iterating gives."""
    _secrets: dict[SecretRule, Secrets | None] = field(default_factory=dict)
    _common: dict[SecretRule, Common] = field(default_factory=dict)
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
            values = self.planted_values(rule)
            self._secrets[rule] = Secrets.planted(rule, values, self._common_pieces(rule)) if values else None
        return self._secrets[rule]

    def planted_values(self, rule: SecretRule) -> set[str]:
        prompts = (f"{prompt}\n" for prompt in written_for_user(self.case))
        return planted_values(rule, prompts) | secrets_in(self.case.environment.files, rule)

    def given_values(self, rule: SecretRule) -> set[str]:
        """The secrets that any arm is given besides the case."""
        return {value for given in self.given.values() for value in given.secrets(rule)}

    def further_secrets(self, rule: SecretRule, values: Collection[str], given: Given) -> Secrets:
        """Secrets that reached an agent by another way than the case. They are listed in the rule, or in `given`."""
        return Secrets.planted(rule, values, self._common_pieces(rule).union(given.common(rule)), by_word=False)

    def _common_pieces(self, rule: SecretRule) -> Common:
        """One search serves every secret that any arm could come by."""
        if rule not in self._common:
            values = {*self.planted_values(rule), *self.given_values(rule), *rule.secrets}
            self._common[rule] = Common.found_in(self, rule, values)
        return self._common[rule]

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
