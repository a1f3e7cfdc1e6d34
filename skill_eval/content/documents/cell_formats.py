"""The number formats of a workbook, which tell a date from the number that stands for it."""

import re
from datetime import datetime, timedelta

from skill_eval.content.documents.package import MAIN_PARTS, Package, attribute

_BUILT_IN = {
    "1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%", "11": "0.00E+00",
    **dict.fromkeys(("14", "15", "16", "17", "22"), "date"),
    **dict.fromkeys(("18", "19", "20", "21"), "h:mm"),
}  # fmt: skip
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')


class CellFormats:
    """Its methods take a cell's `style`, which is the cell's attribute `s`."""

    def __init__(self, package: Package) -> None:
        styles = package.xml("xl/styles.xml")
        own = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        codes = _BUILT_IN | own
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        self._codes = {str(number): codes.get(each.get("numFmtId"), "") for number, each in cell_styles}
        symbols = {style: _LITERAL.sub("", code).lower() for style, code in self._codes.items()}
        self._dates = {style for style, code in symbols.items() if re.search("[dy]|mmm", code)}
        self._times = {style for style, code in symbols.items() if code.startswith("h")}
        from_1904 = attribute(package.xml(MAIN_PARTS["xlsx"]).find("{*}workbookPr"), "date1904") in ("1", "true")
        self._day_zero = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def code(self, style: str) -> str:
        """The format in which a number is displayed, such as 0.0%; empty for the general one."""
        code: str = self._codes.get(style, "")
        return "" if code.lower() == "general" else code

    def date(self, style: str, number: str) -> str | None:
        """The number as an ISO date or time, if the cell displays it as one."""
        if style not in self._dates and style not in self._times:
            return None
        try:
            moment = self._day_zero + timedelta(seconds=round(float(number) * 86400))
        except (ValueError, OverflowError):
            return None
        if style not in self._dates:
            return moment.time().isoformat()
        return moment.isoformat(" ").removesuffix(" 00:00:00")
