"""A Word, Excel or PowerPoint file as parsed XML parts that refer to each other."""

import io
import posixpath
import zipfile
from typing import Any, Literal
from urllib.parse import unquote

from lxml import etree

from skill_eval.content.documents.content import MAX_PARTS, MAX_UNPACKED_BYTES, TOO_LARGE, Unreadable

Element = Any
"""An element of lxml, which has no types."""
OfficeKind = Literal["docx", "xlsx", "pptx"]
MAIN_PARTS: dict[OfficeKind, str] = {
    "docx": "word/document.xml",
    "xlsx": "xl/workbook.xml",
    "pptx": "ppt/presentation.xml",
}


class Package:
    """An open office file. Its methods raise errors of many kinds if it is damaged."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        members = self._archive.infolist()
        if len(members) > MAX_PARTS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise Unreadable(TOO_LARGE)
        self.names = dict.fromkeys(member.filename for member in members if not member.is_dir())
        self.parsed: set[str] = set()
        """The names of the parts that `xml` was asked for."""

    @property
    def kind(self) -> OfficeKind | None:
        return next((kind for kind, part in MAIN_PARTS.items() if part in self.names), None)

    def read(self, name: str) -> bytes:
        with self._archive.open(name) as file:
            return file.read(self._archive.getinfo(name).file_size)

    def xml(self, name: str) -> Element:
        """A part's root element; an empty element if there is no such part."""
        if name not in self.names:
            return etree.Element("absent")
        self.parsed.add(name)
        return parse_xml(self.read(name))

    def targets(self, name: str) -> dict[str, str]:
        """The names of the parts that a part refers to, by the id of the reference."""
        folder, file = posixpath.split(name)
        references = posixpath.join(folder, "_rels", f"{file}.rels")
        if references not in self.names:
            return {}
        return {each.get("Id"): part_named(each.get("Target", ""), folder) for each in parse_xml(self.read(references))}


def parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(data, parser)
    if root.getroottree().docinfo.doctype:
        raise Unreadable("it defines XML entities")
    return root


def part_named(target: str, folder: str) -> str:
    """The name of the part that a reference from `folder` leads to."""
    return posixpath.normpath(posixpath.join(folder, unquote(target))).lstrip("/")


def local_name(name: str) -> str:
    """An XML name without its namespace."""
    return name.rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str:
    """The value of an attribute in any namespace; empty if it or the element is absent."""
    if element is None:
        return ""
    return next((value for key, value in element.items() if local_name(key) == name), "")


def reference_id(element: Element) -> str:
    """The id by which an element refers to another part. It may also have a plain `id` of its own."""
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


def table_row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("\n", " / ") for cell in cells) + " |"
