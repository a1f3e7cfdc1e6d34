"""A document's text with its structure, for the judge and for people. Checks search the plain `Content.text`."""

import re
from collections.abc import Iterator

from skill_eval.content.documents.content import Content
from skill_eval.content.documents.office import reading_order
from skill_eval.content.documents.package import Package
from skill_eval.content.documents.reader import part_text
from skill_eval.content.documents.sheets import sheet_lines
from skill_eval.content.documents.slides import chart_lines, slide_lines
from skill_eval.content.documents.word import word_lines

MAX_OUTLINED_CHARS = 350_000
"""A longer office file is left as plain text, which is shorter and so may still fit in the judge's prompt."""
_BODIES = {"docx": word_lines, "xlsx": sheet_lines, "pptx": slide_lines}
_CHART = re.compile(r"\w+/charts/chart\w*\.xml")
_PART_TITLES = {
    r"\.rels$": "links",
    "header": "header",
    "footer": "footer",
    "footnotes": "footnotes",
    "endnotes": "endnotes",
    "comment": "comments",
    "docProps": "properties",
    "Layouts|Masters": "slide template",
    "embeddings": "embedded file",
}


def outline(data: bytes, content: Content) -> str:
    """A file's `content` with pages, headings, tables, sheets and slides marked; its plain text if it has none."""
    if content.kind == "pdf":
        return "\n".join(_pdf_lines(content))
    if content.kind != "office" or content.unread or len(content.text) > MAX_OUTLINED_CHARS:
        return content.text
    try:
        text = "\n".join(_office_lines(Package(data)))
    except Exception:  # a file that breaks the format's rules has still been read as plain text
        return content.text
    return text if len(text) <= MAX_OUTLINED_CHARS else content.text


def _pdf_lines(content: Content) -> Iterator[str]:
    for number, page in enumerate(content.pages, start=1):
        yield f"[page {number}]"
        yield page.strip() or "(no text)"
    if rest := content.text.removeprefix("\n".join(filter(None, content.pages))).strip():
        yield from ["[annotations, form fields, properties and attachments]", rest]


def _office_lines(package: Package) -> Iterator[str]:
    """The body, and then the text of every part that the body did not use."""
    assert package.kind
    yield from _BODIES[package.kind](package)
    others: dict[str, list[str]] = {}
    for name in sorted(package.names.keys() - package.parsed, key=reading_order):
        if _CHART.fullmatch(name):
            yield from chart_lines(package.xml(name))
        elif text := part_text(name, package.read(name)).strip():
            title = next((title for pattern, title in _PART_TITLES.items() if re.search(pattern, name)), name)
            others.setdefault(title, []).append(text)
    for title, texts in others.items():
        yield from [f"[{title}]", *dict.fromkeys(texts)]
