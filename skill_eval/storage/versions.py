"""Measured versions of a subject in the store, by digest, so that the trend can show the edits between runs."""

import hashlib
from collections.abc import Callable

from skill_eval.core.files import Blob, as_text, is_binary
from skill_eval.core.record import Record
from skill_eval.core.subject import Subject
from skill_eval.storage.store import Store

FILE_BYTES = 500_000
VERSION_BYTES = 2_000_000
"""How much text is kept of one file and of one version. Of the rest, only the digest is."""


class KeptFile(Record):
    digest: str
    """Of its content with LF line endings, before masking."""
    text: str | None
    """With secrets masked. None for a file that is binary or too large."""


class KeptVersion(Record):
    files: dict[str, KeptFile]
    """The files that the subject's digest covers, by path."""


class CommittedVersion(Record):
    """Which version of a subject a commit has."""

    digest: str | None
    """None if it has none."""
    edited_in: str = ""
    """The last commit up to it that touched the subject; empty when that is not known."""
    title: str = ""
    """That commit's title, with secrets masked."""


def read_version(store: Store, digest: str) -> KeptVersion | None:
    return store.get("versions", digest, KeptVersion)


def keep_version(store: Store, subject: Subject, mask: Callable[[str], str]) -> KeptVersion | None:
    """Stores the subject's files. It gives None if one has changed on disk since the digest was taken."""
    own = {blob.digest for blob in subject.files.values()}
    shared = {place: blob for place, blob in subject.shared_files.items() if blob.digest not in own}
    files, room = {}, VERSION_BYTES
    for path, blob in sorted((shared | subject.files).items(), key=lambda item: (item[1].size, item[0])):
        if (content := _content_of(blob)) is None:
            return None
        text = None
        if blob.size <= min(FILE_BYTES, room) and not is_binary(decoded := as_text(content)):
            text, room = mask(decoded), room - blob.size
        files[path] = KeptFile(digest=hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest(), text=text)
    version = KeptVersion(files=files)
    store.put("versions", subject.digest, version)
    return version


def _content_of(blob: Blob) -> bytes | None:
    try:
        content = blob.read()
    except OSError:
        return None
    return content if hashlib.sha256(content).hexdigest() == blob.digest else None
