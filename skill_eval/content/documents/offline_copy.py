"""Copies an office file without anything that could make LibreOffice run code, read a file or fetch a URL.

The file is an agent's work, so a link in it could otherwise draw a file of this machine onto a page.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field

from lxml import etree

from skill_eval.content.documents.package import Element, Package, attribute, local_name, parse_xml, part_named
from skill_eval.content.documents.reader import is_picture

_PART = re.compile(r"\[Content_Types\]\.xml|(?:_rels|docProps|word|xl|ppt)(?:/(?!\.\.)[\w .()-]+)+")
_OUTSIDE_DATA = re.compile(r"(?i)externalLinks|connections|queryTables|activeX|embeddings|macrosheets")
_OFFICE_NAMESPACE = re.compile(r"\{http://(?:schemas\.(?:openxmlformats\.org|microsoft\.com)|purl\.oclc\.org/ooxml)/")
_LINK_ATTRIBUTES = {"link", "href", "althref", "src"}
_LINK_ELEMENTS = (
    "altChunk", "subDoc", "mailMerge", "attachedTemplate", "OLEObject", "oleObjects", "control", "controls",
    "externalReferences", "externalData", "videoFile", "audioFile", "quickTimeFile", "media",
)  # fmt: skip
_PAGE_FIELD = re.compile(r"\s*(?:PAGE|NUMPAGES)(?:\s+\\\*\s*\w+)*\s*", re.I)
_FORMULAS = ("f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula")
_REACHES_OUT = re.compile(r"(?i)(?:WEBSERVICE|DDE|INDIRECT|INFO|CELL|IMAGE)\s*\(|file:|://|'#|\[\d+\]|\|[^\"]*!")


def offline_copy(package: Package) -> bytes:
    """The package with only its pictures and its office XML, which refers to nothing outside it."""
    pictures, documents = {}, {}
    for name in package.names:
        if not _PART.fullmatch(name) or _OUTSIDE_DATA.search(name):
            continue
        data = package.read(name)
        if is_picture(data):
            pictures[name] = data
        elif name.endswith((".xml", ".rels")) and data.strip() and _is_office_xml(root := parse_xml(data)):
            documents[name] = root
    kept, copy = {*pictures, *documents}, io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, root in documents.items():
            _drop_references(root, posixpath.dirname(posixpath.dirname(name)), kept)
            _drop_links(root)
            _freeze_fields(root)
            _show_whole(root)
            archive.writestr(name, etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))
        for name, data in pictures.items():
            archive.writestr(name, data)
    return copy.getvalue()


def _is_office_xml(root: Element) -> bool:
    """An SVG picture can link to files, and LibreOffice knows one by its content, whatever its name."""
    return bool(_OFFICE_NAMESPACE.match(root.tag)) and next(root.iter("{*}svg"), None) is None


def _drop_references(root: Element, folder: str, kept: set[str]) -> None:
    """Removes each reference that does not lead to a part of the copy."""
    for reference in list(root.iter("{*}Relationship")):
        is_internal = reference.get("TargetMode", "Internal") == "Internal"
        if not is_internal or part_named(reference.get("Target", ""), folder) not in kept:
            _remove(reference)


def _drop_links(root: Element) -> None:
    for element in list(root.iter(*(f"{{*}}{name}" for name in _LINK_ELEMENTS))):
        _remove(element)
    for element in root.iter():
        for key in [key for key in element.attrib if local_name(key) in _LINK_ATTRIBUTES]:
            del element.attrib[key]
    for formula in list(root.iter(*(f"{{*}}{name}" for name in _FORMULAS))):
        if _REACHES_OUT.search("".join(formula.itertext())):
            _remove(formula)  # its cell keeps the value that was saved with it


@dataclass
class _Field:
    """One of Word's fields: the marks at its start, middle and end, and the instruction before the middle."""

    marks: list[Element] = field(default_factory=list)
    instruction: list[Element] = field(default_factory=list)


def _freeze_fields(root: Element) -> None:
    """Turns every field but a page number into the text that it last showed. Others can include a file."""
    for simple in root.iter("{*}fldSimple"):
        if not _PAGE_FIELD.fullmatch(attribute(simple, "instr")):
            simple.tag = simple.tag.replace("fldSimple", "smartTag")
            simple.attrib.clear()
    fields, unclosed = [], []
    for element in root.iter("{*}fldChar", "{*}instrText", "{*}delInstrText", "{*}t", "{*}delText"):
        mark = attribute(element, "fldCharType")
        if mark == "begin":
            fields.append(_Field([element]))
            unclosed.append(fields[-1])
        elif mark and unclosed:
            (unclosed.pop() if mark == "end" else unclosed[-1]).marks.append(element)
        elif unclosed and len(unclosed[-1].marks) == 1:
            unclosed[-1].instruction.append(element)
        elif local_name(element.tag) not in ("t", "delText"):
            fields.append(_Field([element]))  # a stray mark or instruction
    for each in fields:
        if not _PAGE_FIELD.fullmatch("".join(element.text or "" for element in each.instruction)):
            for element in (*each.marks, *each.instruction):
                _remove(element)


def _show_whole(root: Element) -> None:
    """Gives a hidden slide its page, and fits a sheet to the page's width, so that no chart is cut in two."""
    if local_name(root.tag) == "sld":
        root.attrib.pop("show", None)
    if local_name(root.tag) != "worksheet" or root.find("{*}pageSetup") is not None:
        return
    namespace = root.tag.removesuffix("worksheet")
    if root.find("{*}sheetPr") is None:
        root.insert(0, etree.Element(f"{namespace}sheetPr"))
    etree.SubElement(root.find("{*}sheetPr"), f"{namespace}pageSetUpPr", fitToPage="1")
    etree.SubElement(root, f"{namespace}pageSetup", fitToWidth="1", fitToHeight="0", orientation="landscape")


def _remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
