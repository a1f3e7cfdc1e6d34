"""The text in the XML parts of Word, Excel, PowerPoint and OpenDocument files."""

import re
from dataclasses import dataclass, field

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from skill_eval.content.documents.cell_formats import CellFormats
from skill_eval.content.documents.content import ContentBuilder, Unreadable
from skill_eval.content.documents.package import local_name

_SHARED_STRINGS = "xl/sharedStrings.xml"
_MAIN_PART = re.compile(r"word/document|xl/worksheets/|ppt/slides/|content\.xml")
_LAYOUT_PART = re.compile(
    r"(?i)/theme/|(?:word|xl|ppt)/(?:\w*styles\w*|\w*settings|fontTable|numbering|\w+Props)\.xml"
    r"|Content_Types|^META-INF/|^settings\.xml|^docProps/app\.xml"
)
_TEMPLATE_PART = re.compile(r"ppt/\w+(?:Layouts|Masters)/[^/]+\.xml")
_BOOKKEEPING = {"created", "modified", "lastPrinted", "revision", "creation-date", "generator", "editing-cycles"}
_LIBRARY_DEFAULT = re.compile(
    r"(?:generated (?:by|using) )?python-(?:docx|pptx)|openpyxl|Steve Canny|PowerPoint Presentation"
)
"""What the usual libraries write into a new file's properties."""
_PARAGRAPHS = {"p", "h", "si", "row", "comment", "creator", "date"}
_OUTSIDE_THE_LINE = {"delText", "instrText", "rPh", "note-citation"}
_RUNS = {"t", "v", "f", "span", "a"}
_GAPS = {"tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "s": " ", "noBreakHyphen": "-"}
_WRITTEN_ATTRIBUTES = {"descr", "title", "tooltip", "author", "instr", "string-value", "prompt", "error", "href"}
_NAMED_ELEMENTS = {"sheet", "table", "definedName", "property", "user-defined"}


def reading_order(name: str) -> tuple[bool, bool, str]:
    """Sort key for a package's parts: strings that others refer to, then the body, with slide 2 before slide 10."""
    return name != _SHARED_STRINGS, not _MAIN_PART.match(name), re.sub(r"\d+", lambda number: number[0].zfill(9), name)


@dataclass
class OfficeText:
    """Reads one package's parts, in `reading_order`."""

    builder: ContentBuilder
    formats: CellFormats | None = None
    shared: list[str] = field(default_factory=list)
    """A workbook's strings, to which its cells refer by number."""
    used: set[int] = field(default_factory=set)

    def read(self, name: str, xml: bytes) -> None:
        if not xml.strip():
            return
        part = _Part(self, is_template=bool(_TEMPLATE_PART.fullmatch(name)))
        parser = DefusedXMLParser(target=part)
        try:
            parser.feed(xml)
            parser.close()
        except DefusedXmlException as error:
            raise Unreadable("it defines XML entities") from error
        finally:
            if name == _SHARED_STRINGS or _LAYOUT_PART.search(name):
                self.builder.markup.extend(part.lines + part.asides)
            else:
                self.builder.text.extend(part.lines + part.asides)
            self.builder.markup.extend(part.markup)
        if name == _SHARED_STRINGS:
            self.shared = part.shared_strings

    def finish(self) -> None:
        """Adds the strings that no cell shows."""
        self.builder.text += [text for number, text in enumerate(self.shared) if number not in self.used]

    def shared_string(self, number: int) -> str:
        """A workbook's string by its number. Each use after the first counts against the limit on unpacking."""
        if number in self.used:
            self.builder.spend(len(self.shared[number]))
        self.used.add(number)
        return self.shared[number]


@dataclass
class _Part:
    """The XML parser's target. It joins the runs of each paragraph, and the cells of each row, into one line."""

    package: OfficeText
    is_template: bool
    """Whether the part is a slide layout, whose placeholders say "Click to edit" and never show."""
    lines: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    """Text that is in no line: tracked deletions, field codes, alternative text and the targets of links."""
    shared_strings: list[str] = field(default_factory=list)
    markup: dict[str, None] = field(default_factory=dict)
    _tags: list[str] = field(default_factory=list)
    _paragraphs: list[list[str]] = field(default_factory=list)
    _pending: list[str] = field(default_factory=list)
    _deleted: list[str] = field(default_factory=list)
    _cell: dict[str, str] = field(default_factory=dict)
    """The attributes of the latest cell of a sheet."""
    _in_placeholder: bool = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._take_text()
        name = local_name(tag)
        self._tags.append(name)
        if name in _PARAGRAPHS:
            self._paragraphs.append([])
        elif name in _GAPS and self._paragraphs and "tabs" not in self._tags[-2:]:
            self._paragraphs[-1].append(_GAPS[name])
        elif name == "c":
            self._cell = attributes
        elif name in ("sp", "ph"):
            self._in_placeholder = self.is_template and name == "ph"
        for key, value in attributes.items():
            is_link = key == "Target" and attributes.get("TargetMode") == "External"
            if (
                is_link
                or local_name(key) in _WRITTEN_ATTRIBUTES
                or (local_name(key) == "name" and name in _NAMED_ELEMENTS)
            ):
                self.asides.append(value)
            else:
                self.markup[value] = None

    def data(self, text: str) -> None:
        self._pending.append(text)

    def comment(self, text: str) -> None:
        self.asides.append(text)

    def end(self, tag: str) -> None:
        self._take_text()
        name = self._tags.pop()
        if name in ("c", "f") and self._paragraphs:
            self._paragraphs[-1].append("\t" if name == "c" else " ")
        elif name in _PARAGRAPHS:
            self._end_paragraph(name)

    def _end_paragraph(self, name: str) -> None:
        line = "".join(self._paragraphs.pop())
        if name == "si":
            self.shared_strings.append(line)
        # A fallback repeats a text box for older readers.
        if self._in_placeholder or "Fallback" in self._tags:
            self.markup[line] = None
        else:
            self.lines.append(line.rstrip("\t"))
        if self._deleted:
            self.asides.append("".join(self._deleted))
            self._deleted.clear()

    def _take_text(self) -> None:
        if not self._pending:
            return
        text, name = "".join(self._pending), self._tags[-1]
        self._pending.clear()
        if name == "v" and self._cell.get("t") == "s":
            text = self.package.shared_string(int(text))
        elif name == "v" and self._cell and self._cell.get("t", "n") == "n" and self.package.formats:
            text = self.package.formats.date(self._cell.get("s", "0"), text) or text
        is_anchor = self._tags[-2:-1] in (["from"], ["to"])  # the cell at which a drawing starts or ends
        if (
            is_anchor
            or name in _BOOKKEEPING
            or (self._tags[0] == "coreProperties" and _LIBRARY_DEFAULT.fullmatch(text))
        ):
            self.markup[text] = None
        elif not self._paragraphs:
            self.lines.append(text.strip())
        elif _OUTSIDE_THE_LINE.intersection(self._tags[-2:]):
            self._deleted.append(text)
        elif name in ("posOffset", "align", "pctWidth", "pctHeight"):
            self.markup[text] = None
        elif text.strip() or name in _RUNS or "\n" not in text:
            self._paragraphs[-1].append(f"={text}" if name == "f" else text)
