"""An Excel workbook as text: its sheets by name, row by row, with each cell's value and formula."""

import re
from collections.abc import Iterator

from skill_eval.content.documents.cell_formats import CellFormats
from skill_eval.content.documents.package import MAIN_PARTS, Element, Package, reference_id

_PRINTED_MARGINS = "{*}headerFooter/*"


def sheet_lines(package: Package) -> Iterator[str]:
    book, parts, cells = package.xml(MAIN_PARTS["xlsx"]), package.targets(MAIN_PARTS["xlsx"]), _Cells(package)
    for entry in book.iter("{*}sheet"):
        hidden = "" if entry.get("state", "visible") == "visible" else " (hidden)"
        yield f"[sheet: {entry.get('name')}{hidden}]"
        name = parts.get(reference_id(entry), "")
        if name not in package.parsed:
            yield from cells.lines(package.xml(name))
    for defined in book.iter("{*}definedName"):
        yield f"[name {defined.get('name')}: {defined.text}]"
    if unused := cells.unused_strings():
        yield from ["[text in no cell]", *unused]


class _Cells:
    def __init__(self, package: Package) -> None:
        self._strings = [_string(each) for each in package.xml("xl/sharedStrings.xml").iterfind("{*}si")]
        self._used: set[int] = set()
        self._formats = CellFormats(package)
        self._first_sharing: dict[str, str] = {}
        """The address of the cell that holds each shared formula, by the formula's number."""

    def lines(self, sheet: Element) -> Iterator[str]:
        yield from filter(None, map(self._row, sheet.iter("{*}row")))
        for rule in sheet.iter("{*}dataValidation"):
            texts = [rule.get("type"), *rule.itertext(), rule.get("prompt"), rule.get("error")]
            yield f"[validation of {rule.get('sqref', 'cells')}: {' '.join(filter(None, texts))}]"
        for margin in sheet.iterfind(_PRINTED_MARGINS):
            if margin.text:
                yield f"[printed in the margin: {margin.text}]"

    def unused_strings(self) -> list[str]:
        return [text for number, text in enumerate(self._strings) if text and number not in self._used]

    def _row(self, row: Element) -> str:
        """A row's cells. The first, any after a gap and any with a formula are given their address."""
        shown, next_column = [], None
        for cell in row.iterfind("{*}c"):
            address, formula, text = cell.get("r", ""), self._formula(cell), self._value(cell)
            if formula:
                text = f"{formula} -> {text}" if text else formula
            if not text:
                continue
            column = _column_number(address)
            shown.append(f"{address}: {text}" if address and (formula or column != next_column) else text)
            next_column = column + 1
        return " | ".join(shown)

    def _formula(self, cell: Element) -> str:
        formula = cell.find("{*}f")
        if formula is None:
            return ""
        if formula.text:
            self._first_sharing[formula.get("si")] = cell.get("r")
            return f"={formula.text}"
        return f"=(filled from {self._first_sharing.get(formula.get('si'), 'another cell')})"

    def _value(self, cell: Element) -> str:
        kind, style = cell.get("t", "n"), cell.get("s", "0")
        value: str = cell.findtext("{*}v") or ""
        if kind == "inlineStr" or not value:
            return _string(cell)
        if kind == "s":
            self._used.add(int(value))
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind != "n":
            return value
        if date := self._formats.date(style, value):
            return date
        code = self._formats.code(style)
        return f"{value} [{code[:40]}]" if code else value


def _string(element: Element) -> str:
    return "".join(each.text or "" for each in element.iter("{*}t")).replace("\n", " / ")


def _column_number(address: str) -> int:
    number = 0
    for letter in re.sub(r"[^A-Z]", "", address[:3]):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
