"""Pictures and pages are drawn within the API's limits, and an office file draws nothing from outside itself."""

import io
import random
import sys
import zipfile

import openpyxl
import psutil
import pytest
from PIL import Image

from skill_eval.content.documents import libreoffice, programs, raster, read_content
from skill_eval.content.documents.content import Unreadable
from skill_eval.content.documents.offline_copy import offline_copy
from skill_eval.content.documents.package import Package
from skill_eval.content.documents.rendering import render
from tests.support.documents import colour_of, edited, needs_libreoffice, pdf, png, saved, slides, word


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def drawn(data):
    (page,) = render("picture", data).pages
    return Image.open(io.BytesIO(page.image))


def test_a_large_noisy_picture_is_brought_within_the_limits():
    noise = Image.frombytes("RGB", (1700, 900), random.Random(1).randbytes(1700 * 900 * 3))
    rendering = render("picture", encoded(noise, "BMP"))
    (page,) = rendering.pages
    width, height = Image.open(io.BytesIO(page.image)).size
    assert rendering.size == "1700 x 900 pixels" and len(page.image) <= raster.MAX_IMAGE_BYTES
    assert 1000 < width <= raster.MAX_EDGE and width * height <= raster.MAX_PIXELS


def test_a_picture_is_seen_upright_and_a_white_one_is_seen_at_all():
    turned = Image.Exif()
    turned[0x0112] = 6
    assert drawn(encoded(Image.new("RGB", (40, 20)), "JPEG", exif=turned)).size == (20, 40)
    icon = Image.new("RGBA", (2, 1))
    icon.putpixel((0, 0), (255, 255, 255, 255))
    assert len(drawn(encoded(icon, "PNG")).getcolors()) == 2


@pytest.mark.parametrize(
    ("kind", "make", "why"),
    [
        ("picture", lambda: png(size=(99, 99))[:60], "damaged"),
        ("picture", lambda: encoded(Image.new("1", (10_000, 9000)), "PNG"), "more than 80 million pixels"),
        ("pdf", lambda: pdf("x", password="pw"), "encrypted"),
        ("pdf", lambda: b"%PDF-1.7 and no more", "damaged"),
    ],
)
def test_a_file_that_cannot_be_drawn_says_why(kind, make, why):
    rendering = render(kind, make())
    assert why in rendering.failure and not rendering.pages


def test_a_program_that_hangs_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "TIME_LIMIT_S", 0.1)
    before = psutil.Process().children()
    with pytest.raises(Unreadable, match="It took more than"):
        programs.run_in(tmp_path, [sys.executable, "-c", "import time; time.sleep(600)"], "It")
    assert psutil.Process().children() == before


def field(*instruction):
    runs = "".join(f"<w:r><w:instrText>{piece}</w:instrText></w:r>" for piece in instruction)
    begin, middle, end = (f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end"))
    return f"{begin}{runs}{middle}<w:r><w:t>last shown</w:t></w:r>{end}"


def with_linked_picture(url):
    """A document whose one picture is not in it, but at `url`."""
    data = edited(word("x", "picture"), {"word/document.xml": ("r:embed", "r:link")})
    link = ('Target="media/image1.png"', f'Target="{url}" TargetMode="External"')
    return edited(data, {"word/_rels/document.xml.rels": link})


def copy_of(data):
    with zipfile.ZipFile(io.BytesIO(offline_copy(Package(data)))) as archive:
        return b"\n".join(name.encode() + archive.read(name) for name in archive.namelist()).decode("latin-1")


def test_the_copy_for_libreoffice_names_nothing_outside_itself():
    fields = field("INCLUDE", "TEXT outside.txt") + field(" PAGE ") + '<w:fldSimple w:instr="LINK outside.txt"/></w:p>'
    parts = {
        "word/document.xml": ("</w:p>", fields),
        "word/vbaProject.bin": b"outside",
        "word/embeddings/a.xml": b"<a>outside</a>",
        "word/media/b.xml": b'<svg xmlns="http://www.w3.org/2000/svg"><image href="outside.png"/></svg>',
        "word/../content.xml": b"<a>outside</a>",
    }
    copy = copy_of(edited(with_linked_picture("file:///outside.png"), parts))
    assert "outside" not in copy and copy.count("last shown") == 2 and " PAGE " in copy

    book = openpyxl.Workbook()
    book.active.append(['=WEBSERVICE("outside")', "='file:///outside.csv'#$A.A1", "=[1]outside!A1", "=SUM(1,2)"])
    copy = copy_of(saved(book))
    assert "outside" not in copy and "SUM(1,2)" in copy


def has_red(page):
    image = Image.open(io.BytesIO(page.image)).convert("RGB")
    return (255, 0, 0) in {colour for _, colour in image.getcolors(1 << 24)}


@needs_libreoffice
@pytest.mark.slow
def test_a_linked_picture_is_not_drawn_even_without_a_sandbox_or_settings(tmp_path, monkeypatch):
    (answer := tmp_path / "answer.png").write_bytes(png("red"))
    data = with_linked_picture(answer.as_uri())
    monkeypatch.setattr(libreoffice, "_bubblewrap", lambda program: ())
    monkeypatch.setattr(libreoffice, "_SETTINGS", [])
    assert not has_red(render("office", data).pages[0])
    monkeypatch.setattr("skill_eval.content.documents.offline_copy.offline_copy", lambda package: data)
    assert has_red(render("office", data).pages[0]), "the file as the agent wrote it does draw the picture"


@needs_libreoffice
@pytest.mark.slow
def test_a_workbook_is_calculated_and_fitted_and_a_hidden_slide_is_drawn(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["=6*7", *range(20)])
    converted = libreoffice.convert_to_pdf(saved(book), tmp_path)
    (page,) = read_content("a.pdf", converted.read_bytes()).pages
    assert page.split()[0] == "42" and "19" in page

    blue = '<p:cSld><p:bg><p:bgPr><a:solidFill><a:srgbClr val="0000FF"/></a:solidFill></p:bgPr></p:bg>'
    deck = edited(slides("x"), {"ppt/slides/slide1.xml": ("><p:cSld>", f' show="0">{blue}')})
    assert [colour_of(page.image) for page in render("office", deck).pages] == ["blue"]
