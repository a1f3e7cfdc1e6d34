"""Draws a picture, a PDF or an office file as images."""

import json
import sys
import tempfile
from pathlib import Path

from skill_eval.content.documents.content import Kind, Unreadable
from skill_eval.content.documents.libreoffice import convert_to_pdf
from skill_eval.content.documents.programs import run_in
from skill_eval.core.record import Record

MAX_DRAWN_PAGES = 14


class Page(Record):
    image: bytes
    """A PNG or a JPEG."""
    thumbnail: bytes
    """A smaller WebP."""


class Rendering(Record):
    """The first pages of a document, or the first frames of a picture."""

    pages: tuple[Page, ...] = ()
    total: int = 0
    """How many pages or frames the file has."""
    size: str = ""
    """A picture's own size, in words."""
    failure: str = ""
    """Why there are no pages."""


def render(kind: Kind, data: bytes) -> Rendering:
    """A file's pages. It never raises, and ends within the time limits of the programs that it runs."""
    try:
        with tempfile.TemporaryDirectory(prefix="pages-", ignore_cleanup_errors=True) as name:
            return _render_in(Path(name).resolve(), kind, data)
    except Unreadable as error:
        return Rendering(failure=str(error))
    except OSError as error:
        return Rendering(failure=f"a temporary file failed: {error.strerror}")


def _render_in(folder: Path, kind: Kind, data: bytes) -> Rendering:
    if kind == "office":
        source, kind = convert_to_pdf(data, folder), "pdf"
    else:
        source = folder / "source"
        source.write_bytes(data)
    script = Path(__file__).with_name("raster.py")
    # The user's home may hold the packages that the script imports.
    run_in(
        folder, [sys.executable, "-P", str(script), kind, str(source), str(MAX_DRAWN_PAGES)], "drawing it", Path.home()
    )
    if not (folder / "result.json").is_file():
        raise Unreadable("drawing it crashed")
    result = Rendering(**json.loads((folder / "result.json").read_bytes()))
    pages = [
        Page(image=(folder / f"{number}.image").read_bytes(), thumbnail=(folder / f"{number}.thumbnail").read_bytes())
        for number in range(min(result.total, MAX_DRAWN_PAGES))
    ]
    if not pages and not result.failure:
        raise Unreadable("it has no pages")
    return result.replace(pages=tuple(pages))
