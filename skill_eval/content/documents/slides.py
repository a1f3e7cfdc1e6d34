"""A PowerPoint deck as text: its slides in their order, each with its title, tables, charts and notes."""

from collections.abc import Iterator

from skill_eval.content.documents.package import (
    MAIN_PARTS,
    Element,
    Package,
    attribute,
    local_name,
    reference_id,
    table_row,
)


def slide_lines(package: Package) -> Iterator[str]:
    parts = package.targets(MAIN_PARTS["pptx"])
    listed = (parts.get(reference_id(each)) for each in package.xml(MAIN_PARTS["pptx"]).iter("{*}sldId"))
    for number, name in enumerate(dict.fromkeys(filter(None, listed)), start=1):
        slide = package.xml(name)
        hidden = " (hidden)" if slide.get("show") in ("0", "false") else ""
        yield f"[slide {number}{hidden}]"
        yield from _shape_lines(slide)
        for target in package.targets(name).values():
            if target in package.parsed:
                continue
            if "/charts/" in target:
                yield from chart_lines(package.xml(target))
            elif "/notesSlides/" in target and (notes := list(_shape_lines(package.xml(target)))):
                yield from ["[speaker notes]", *notes]


def chart_lines(chart: Element) -> Iterator[str]:
    """A chart's type, titles and series. Word and Excel store their charts in the same way."""
    plots = (local_name(each.tag) for each in chart.iterfind(".//{*}plotArea/*"))
    yield f"[chart: {', '.join(name.removesuffix('Chart') for name in plots if name.endswith('Chart'))}]"
    yield from filter(None, map(_paragraph_text, chart.iter("{*}p")))
    for series in chart.iter("{*}ser", "{*}series", "{*}data"):
        for data in series:
            values = [each.text or "" for each in data.iter("{*}v", "{*}pt") if not len(each)]
            if values := values or [each.text or "" for each in data.iter("{*}f")]:
                yield table_row(values)


def _shape_lines(parent: Element, prefix: str = "") -> Iterator[str]:
    for child in parent:
        name = local_name(child.tag)
        if name == "p":
            if text := _paragraph_text(child):
                level = min(int(attribute(child.find("{*}pPr"), "lvl") or 0), 8)
                yield prefix + "  " * level + text
        elif name == "tr":
            yield table_row(["\n".join(_shape_lines(cell)) for cell in child.iterfind("{*}tc")])
        elif name == "cNvPr" and local_name(parent.tag) == "nvPicPr":
            yield f"[picture: {child.get('descr') or child.get('name', '')}]"
        elif name == "cNvPr" and child.get("descr"):
            yield f"[described as: {child.get('descr')}]"
        elif name == "sp":
            role = attribute(child.find(".//{*}ph"), "type")
            yield from _shape_lines(child, "# " if role in ("title", "ctrTitle") else "")
        elif name != "Fallback":
            yield from _shape_lines(child, prefix)


def _paragraph_text(paragraph: Element) -> str:
    pieces = paragraph.iter("{*}t", "{*}br")
    return "".join("\n" if local_name(piece.tag) == "br" else piece.text or "" for piece in pieces).strip()
