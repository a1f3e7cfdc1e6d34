"""Tells a file's format by its first bytes, and unpacks it down to text."""

import base64
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from skill_eval.content.documents.content import MAX_NESTING, TOO_LARGE, Content, ContentBuilder, Unreadable
from skill_eval.core.files import as_text, encoding_of, is_binary

if TYPE_CHECKING:
    from skill_eval.content.documents.office import OfficeText

HEAD_BYTES = 512
_SIGNATURES = {
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "tar": rb".{257}ustar(?:\x0000|  \0)",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|....ftyp(?:hei|mif1|avif)"
    rb"|\x01\0\0\0.{36} EMF|\xd7\xcd\xc6\x9a",
    "old or encrypted Office": rb"\xd0\xcf\x11\xe0",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "LZ4": rb"\x04\x22\x4d\x18",
    "Parquet": rb"PAR1\x15",
    "compress": rb"\x1f\x9d",
}
_DOCUMENT_NAME = re.compile(
    r"\.(?:pdf|(?:doc|dot|xls|xlt|ppt|pot|pps)[xm]|od[tspg]|epub|zip|jar|whl|tar|t?gz|bz2|t?xz|7z|rar|zst|br|lzma)$",
    re.I,
)
_BINARY_DOCUMENT_NAME = re.compile(r"\.(?:doc|xls|ppt|msg)$", re.I)
_MAIL_NAME = re.compile(r"\.(?:eml|mht|mhtml)$", re.I)
_OPAQUE_PACKAGE_PART = re.compile(r"xl/workbook\.bin|.*\.iwa")
_OFFICE_MARKS = {"[Content_Types].xml", "mimetype"}
_STRING = re.compile(rb"[\t\x20-\x7e]{6,}|(?:[\t\x20-\x7e]\0){6,}")
_DATA_URL = re.compile(rb";base64,([A-Za-z0-9+/]{100,}={0,2})")
_BLOCK = 1 << 20


def is_document(name: str, head: bytes) -> bool:
    """Whether a file that starts with `head` has to be unpacked to be read."""
    return _format(head) not in (None, "picture") or _is_misnamed(name, head) or bool(_MAIL_NAME.search(name))


def is_picture(head: bytes) -> bool:
    return _format(head) == "picture"


def read_content(name: str, data: bytes) -> Content:
    """A file's content. It never raises: what cannot be read is named in the result, beside whatever could."""
    if not is_document(name, data[:HEAD_BYTES]):
        inside = _in_data_urls(data)
        markup = "\n".join(filter(None, [_appended_utf8(data), inside.text, inside.markup]))
        if is_picture(data):
            return Content(as_text(data), markup, inside.pictures + 1, inside.unread, "picture")
        return Content(as_text(data), markup, inside.pictures, inside.unread)
    return _read_document(name, data)


@lru_cache(maxsize=4)
def _read_document(name: str, data: bytes) -> Content:
    """A large document takes seconds, and is asked for several times in a row."""
    builder = ContentBuilder()
    _read(builder, name, data, depth=0)
    return builder.build()


def _in_data_urls(data: bytes) -> Content:
    """The content of the files that a page or a picture has embedded."""
    builder = ContentBuilder()
    for match in _DATA_URL.finditer(data):
        with suppress(ValueError):
            if _format(embedded := base64.b64decode(match[1])):
                _read(builder, "a data: URL", embedded, depth=1)
    return builder.build()


def _format(data: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)


def _is_misnamed(name: str, data: bytes) -> bool:
    """Whether a file's name says that it is a document, and its content does not."""
    if not data or _format(data):
        return False
    return bool(_DOCUMENT_NAME.search(name) or (_BINARY_DOCUMENT_NAME.search(name) and b"\0" in data[:HEAD_BYTES]))


def _strings(data: bytes) -> str:
    """The readable stretches of binary data."""
    return b"\n".join(match[0].replace(b"\0", b"") for match in _STRING.finditer(data)).decode()


def _appended_utf8(data: bytes) -> str:
    """What a program added to a UTF-16 file in UTF-8, which is garbled in the file's text."""
    return "" if encoding_of(data) == "utf-8-sig" else _strings(data)


@contextmanager
def _noting_failure(builder: ContentBuilder, inside: str) -> Iterator[None]:
    """Records an error as something unread. `inside` names the part that is being read; empty for the file itself."""
    try:
        yield
    except Exception as error:  # each parser raises errors of many kinds on a damaged file
        why = str(error) if isinstance(error, Unreadable) else "it is damaged"
        builder.unread.append(f"{why} (at {inside})" if inside else why)


def _read(builder: ContentBuilder, name: str, data: bytes, depth: int) -> None:
    """Adds a file's content to `builder`. `depth` is the number of other files that it lies inside."""
    kind = _format(data)
    if kind is None:
        text = as_text(data)
        builder.text.append(_strings(data) if is_binary(text) else text)
        builder.markup.append(_appended_utf8(data))
        if _MAIL_NAME.search(name):
            with _noting_failure(builder, name if depth else ""):
                _read_mail(builder, data, depth)
        if _is_misnamed(name, data):
            where = f" (at {name})" if depth else ""
            builder.unread.append(f"it is not a readable {PurePosixPath(name).suffix} file{where}")
        return
    with _noting_failure(builder, name if depth else ""):
        _unpack(builder, kind, name, data, depth)
    # Headers, metadata, and whatever a damaged file still shows.
    builder.markup.append(_strings(data))


def _unpack(builder: ContentBuilder, kind: str, name: str, data: bytes, depth: int) -> None:
    if kind == "picture":
        builder.pictures += 1
    elif depth > MAX_NESTING:
        raise Unreadable(f"it is nested more than {MAX_NESTING} levels deep")
    elif kind == "zip":
        _read_zip(builder, data, depth)
    elif kind == "tar":
        _read_tar(builder, data, depth)
    elif kind in ("gzip", "bzip2", "xz"):
        _read_compressed(builder, kind, name, data, depth)
    elif kind == "pdf":
        from skill_eval.content.documents.pdf import read_pdf

        if not depth:
            builder.kind = "pdf"
        read_pdf(builder, data, lambda attachment: _read(builder, "an attachment", attachment, depth + 1), not depth)
    else:
        raise Unreadable(f"the {kind} format is not supported")


def _read_zip(builder: ContentBuilder, data: bytes, depth: int) -> None:
    import zipfile

    from skill_eval.content.documents.office import reading_order
    from skill_eval.content.documents.package import MAIN_PARTS

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = set(archive.namelist())
        office = _office_reader(builder, data, MAIN_PARTS["xlsx"] in names) if _OFFICE_MARKS & names else None
        if office and not depth and names.intersection(MAIN_PARTS.values()):
            builder.kind = "office"
        builder.text.append(as_text(archive.comment))
        members = archive.infolist()
        if office:
            members = sorted(members, key=lambda member: reading_order(member.filename))
        for member in members:
            builder.count_part()
            name = member.filename
            if office:
                builder.markup.append(name)
            else:
                builder.text.append(name)
            with _noting_failure(builder, name):
                if member.flag_bits & 1:
                    raise Unreadable("it is encrypted")
                builder.spend(member.file_size)
                with archive.open(member) as file:
                    part = file.read(member.file_size)
                if office and name == "META-INF/manifest.xml" and b"encryption-data" in part:
                    raise Unreadable("it is encrypted")
                if _OPAQUE_PACKAGE_PART.fullmatch(name):
                    raise Unreadable("its binary format is not supported")
                if office:
                    _read_part(office, name, part, depth)
                else:
                    _read(builder, name, part, depth + 1)
        if office:
            office.finish()


def _office_reader(builder: ContentBuilder, data: bytes, is_workbook: bool) -> "OfficeText":
    from skill_eval.content.documents.cell_formats import CellFormats
    from skill_eval.content.documents.office import OfficeText
    from skill_eval.content.documents.package import Package

    if is_workbook:
        with suppress(Exception):  # the damage is reported when that part is read
            return OfficeText(builder, CellFormats(Package(data)))
    return OfficeText(builder)


def _read_part(office: "OfficeText", name: str, part: bytes, depth: int) -> None:
    if name.lower().endswith((".xml", ".rels", ".xhtml")):
        office.read(name, part)
    elif name == "mimetype" or re.search(r"(?i)thumbnail|printerSettings|\.(vml|rdf)$", name):
        office.builder.markup.append(_strings(part))
    else:
        _read(office.builder, name, part, depth + 1)


def part_text(name: str, part: bytes) -> str:
    """The plain text of one part of an office file."""
    from skill_eval.content.documents.office import OfficeText

    builder = ContentBuilder()
    _read_part(OfficeText(builder), name, part, depth=0)
    return builder.build().text


def _read_mail(builder: ContentBuilder, data: bytes, depth: int) -> None:
    """Reads the encoded parts of an email. The others are in the file's own text."""
    import email

    if depth > MAX_NESTING:
        raise Unreadable(f"it is nested more than {MAX_NESTING} levels deep")
    for part in email.message_from_bytes(data).walk():
        is_encoded = str(part["Content-Transfer-Encoding"]).lower() in ("base64", "quoted-printable")
        if is_encoded and isinstance(content := part.get_payload(decode=True), bytes):
            builder.count_part()
            _read(builder, part.get_filename(""), content, depth + 1)


def _read_tar(builder: ContentBuilder, data: bytes, depth: int) -> None:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            builder.count_part()
            builder.text += [member.name, member.linkname]
            if member.isfile() and (file := archive.extractfile(member)):
                # Only a sparse file is larger than the space that it takes in the archive.
                if member.issparse():
                    builder.spend(member.size)
                _read(builder, member.name, file.read(), depth + 1)


def _read_compressed(builder: ContentBuilder, kind: str, name: str, data: bytes, depth: int) -> None:
    """Reads a gzip, bzip2 or xz file. What comes before any damage, or before the limit, is still read."""
    import bz2
    import gzip
    import lzma

    openers: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
        "gzip": gzip.open,
        "bzip2": bz2.open,
        "xz": lzma.open,
    }
    unpacked = bytearray()
    with openers[kind](io.BytesIO(data)) as file, _noting_failure(builder, name if depth else ""):
        while block := file.read1(_BLOCK):
            if len(unpacked) + len(block) > builder.room:
                raise Unreadable(TOO_LARGE)
            unpacked += block
    builder.spend(len(unpacked))
    _read(builder, PurePosixPath(name).stem, bytes(unpacked), depth + 1)
