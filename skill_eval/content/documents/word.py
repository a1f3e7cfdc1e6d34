"""A Word document's body as text that keeps its headings, lists, tables and tracked changes."""

import re
from collections.abc import Iterator

from skill_eval.content.documents.package import MAIN_PARTS, Element, Package, attribute, local_name, table_row

_GAPS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_BRACKETED = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
_NO_TEXT = {"pPr", "rPr", "Fallback"}
"""Formatting, and the copy of a text box that is kept for older readers."""


def word_lines(package: Package) -> Iterator[str]:
    return _Body(package).lines(package.xml(MAIN_PARTS["docx"]))


class _Body:
    def __init__(self, package: Package) -> None:
        styles = package.xml("word/styles.xml").iter("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        numbering = package.xml("word/numbering.xml")
        formats = {
            attribute(definition, "abstractNumId"): [attribute(each, "val") for each in definition.iter("{*}numFmt")]
            for definition in numbering.iter("{*}abstractNum")
        }
        self._list_formats = {
            attribute(each, "numId"): formats.get(_value(each, "abstractNumId"), [])
            for each in numbering.iter("{*}num")
        }

    def lines(self, parent: Element) -> Iterator[str]:
        """A line for each paragraph and each row of a table."""
        for child in parent:
            name = local_name(child.tag)
            if name == "p":
                if text := self._text(child).strip():
                    yield self._prefix(child) + text
            elif name == "tr":
                cells = [cell for cell in child.iter("{*}tc") if next(cell.iterancestors("{*}tr")) is child]
                yield table_row(["\n".join(self.lines(cell)) for cell in cells])
            elif name not in _NO_TEXT:
                yield from self.lines(child)

    def _prefix(self, paragraph: Element) -> str:
        """What marks a paragraph as a heading or as an item of a list."""
        style = self._styles.get(_value(paragraph, "pPr/{*}pStyle"))
        style_name = _value(style, "name").lower()
        if heading := re.fullmatch(r"heading ([1-9])", style_name):
            return "#" * int(heading[1]) + " "
        if style_name == "title":
            return "[title] "
        list_id = _value(paragraph, "pPr/{*}numPr/{*}numId") or _value(style, "pPr/{*}numPr/{*}numId")
        if list_id not in self._list_formats:
            return ""
        level = min(int(_value(paragraph, "pPr/{*}numPr/{*}ilvl") or 0), 8)
        is_bullet = self._list_formats[list_id][level : level + 1] == ["bullet"]
        return "  " * level + ("* " if is_bullet else "[numbered] ")

    def _text(self, element: Element) -> str:
        name = local_name(element.tag)
        if name in _NO_TEXT:
            return ""
        if name in ("t", "delText"):
            return element.text or ""
        if name in _GAPS:
            return _GAPS[name]
        if name == "instrText":
            return _bracketed("field", element.text or "")
        if name == "txbxContent":
            return _bracketed("text box", "\n".join(self.lines(element)))
        if name == "docPr":
            return _bracketed("drawing", element.get("descr") or element.get("name", ""))
        if name in ("footnoteReference", "endnoteReference", "commentReference"):
            return f"[{name.removesuffix('Reference')}]"
        text = "".join(map(self._text, element))
        if name == "fldSimple":
            return _bracketed("field", attribute(element, "instr")) + text
        if name == "r" and element.find("{*}rPr/{*}vanish") is not None:
            is_shown = _value(element, "rPr/{*}vanish") in ("0", "false")
            return text if is_shown else _bracketed("hidden", text)
        return _bracketed(_BRACKETED[name], text) if name in _BRACKETED else text


def _value(element: Element | None, path: str) -> str:
    """The `val` of the element at a path below this one; empty if there is none."""
    return "" if element is None else attribute(element.find("{*}" + path), "val")


def _bracketed(what: str, text: str) -> str:
    return f"[{what}: {text}]" if text.strip() else text
