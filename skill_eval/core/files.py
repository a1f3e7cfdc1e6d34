"""Files as data: named by content, so that a trial needs no path of the host."""

import hashlib
import io
import re
from pathlib import Path
from typing import BinaryIO, Literal, Self

from pydantic import Field

from skill_eval.core.record import Record


class Blob(Record):
    digest: str
    size: int
    executable: bool = False
    kind: Literal["file", "link", "folder"] = "file"
    """A link's content is its target. A folder is listed only when it is empty."""
    mode: int | None = None
    """The permission bits, where a script set unusual ones."""
    modified_s: int | None = None
    """The modification time, where a script set one."""
    origin: Path | bytes = Field(default=b"", exclude=True)
    """Where this process finds the content. It is never serialised."""

    @classmethod
    def of(cls, content: str | bytes) -> Self:
        data = content.encode() if isinstance(content, str) else content
        return cls(digest=hashlib.sha256(data).hexdigest(), size=len(data), origin=data)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        stat = path.stat()
        return cls(digest=digest, size=stat.st_size, executable=bool(stat.st_mode & 0o100), origin=path)

    def read(self) -> bytes:
        return self.origin.read_bytes() if isinstance(self.origin, Path) else self.origin

    def open(self) -> BinaryIO:
        return self.origin.open("rb") if isinstance(self.origin, Path) else io.BytesIO(self.origin)

    def text(self, limit: int = -1) -> str:
        """The content as text, up to `limit` bytes."""
        with self.open() as file:
            return as_text(file.read(limit))


Tree = dict[str, Blob]
"""Files by relative path, with forward slashes."""


_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?:[\t\n\r -~]\0){6}",
    "utf-16-be": rb"(?:\0[\t\n\r -~]){6}",
}


def encoding_of(data: bytes) -> str:
    """UTF-8, unless a byte order mark or the first letters show UTF-16 or UTF-32."""
    return next((name for name, start in _ENCODINGS.items() if re.match(start, data)), "utf-8-sig")


def as_text(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def is_binary(text: str) -> bool:
    return "\0" in text


def staged(tree: Tree, folder: Path) -> Tree:
    """The tree with its content read from a folder that holds each blob under its digest."""
    return {name: blob.replace(origin=folder / blob.digest) for name, blob in tree.items()}
