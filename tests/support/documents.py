"""Files of many formats that hold a given text, each in another place."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import docx
import openpyxl
import pptx
import pytest
from openpyxl.comments import Comment
from PIL import Image
from pypdf import PdfWriter
from pypdf.annotations import Text
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from skill_eval.content.documents.libreoffice import find_libreoffice

needs_libreoffice = pytest.mark.skipif(not find_libreoffice(), reason="LibreOffice is not installed")


def _written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def png(colour="black", size=(4, 4)):
    return _written(lambda file: Image.new("RGB", size, colour).save(file, "PNG"))


def scan(*colours):
    """A PDF without text, with a page in each colour."""
    first, *rest = (Image.new("RGB", (400, 20), colour) for colour in colours)
    return _written(lambda file: first.save(file, "PDF", save_all=True, append_images=rest))


def colour_of(image):
    """Whichever of red, green and blue is the strongest in the middle of an encoded image."""
    opened = Image.open(io.BytesIO(image)).convert("RGB")
    levels = opened.getpixel((opened.width // 2, opened.height // 2))
    return ("red", "green", "blue")[levels.index(max(levels))]


def saved(document):
    """The bytes of a document of python-docx, openpyxl or python-pptx."""
    return _written(document.save)


def edited(package, changes):
    """An office file with some parts changed. A change is a part's content, or a pair of texts to swap in it."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for name, change in changes.items():
        if isinstance(change, tuple):
            old, new = (text.encode() for text in change)
            assert old in parts[name]
            change = parts[name].replace(old, new, 1)
        parts[name] = change
    return zipped(parts)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    def write(file):
        with zipfile.ZipFile(file, "w", compression) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return _written(write)


def tarred(name, content, mode="w"):
    def write(file):
        with tarfile.open(fileobj=file, mode=mode) as archive:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))

    return _written(write)


def word(text, place="body"):
    document = docx.Document()
    paragraph = document.add_paragraph("Report. ")
    match place:
        case "body":
            for letter in text:
                paragraph.add_run(letter).bold = True
        case "hidden":
            paragraph.add_run(text).font.hidden = True
        case "comment":
            document.add_comment(paragraph.runs, text=text)
        case "footer":
            document.sections[0].footer.paragraphs[0].text = text
        case "property":
            document.core_properties.subject = text
        case "style":
            document.styles.add_style(text, 1)
        case "picture":
            document.add_picture(io.BytesIO(png()))._inline.docPr.set("descr", text)
    return _written(document.save)


def excel(text, place="cell"):
    book = openpyxl.Workbook()
    book.active.append(["Total", 12])
    if place == "comment":
        book.active["A1"].comment = Comment(text, "me")
    else:
        sheet = book.create_sheet("Private")
        sheet.sheet_state = "veryHidden"
        sheet["A1"] = text
    return _written(book.save)


def slides(text):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).notes_slide.notes_text_frame.text = text
    return _written(deck.save)


def open_document(text):
    note = "<o:annotation><t:p>A note</t:p></o:annotation>"
    body = f"<t:p>{text[:5]}{note}<t:span>{text[5:]}</t:span></t:p>"
    content = f'<o:document xmlns:o="urn:office" xmlns:t="urn:text">{body}</o:document>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def pdf(text, place="page", password=None):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    drawing = DecodedStreamObject()
    drawing.set_data(f"BT /F 12 Tf 72 700 Td ({text if place == 'page' else 'Report'}) Tj ET".encode())
    page.replace_contents(drawing)
    page.compress_content_streams()
    match place:
        case "annotation":
            writer.add_annotation(0, Text(text=text, rect=(0, 0, 9, 9)))
        case "metadata":
            writer.add_metadata({"/Title": text})
        case "attachment":
            writer.add_attachment("a.docx", word(text))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return _written(writer.write)


HOLDERS = {
    **{
        f"{place}.docx": lambda text, place=place: word(text, place)
        for place in ("body", "hidden", "comment", "footer", "property", "picture")
    },
    **{f"{place}.xlsx": lambda text, place=place: excel(text, place) for place in ("cell", "comment")},
    **{
        f"{place}.pdf": lambda text, place=place: pdf(text, place)
        for place in ("page", "annotation", "metadata", "attachment")
    },
    "restricted.pdf": lambda text: pdf(text, password=""),
    "notes.pptx": slides,
    "a.odt": open_document,
    "a.zip": lambda text: zipped({"a.txt": text}),
    "renamed.dat": lambda text: zipped({"a.txt": text}),
    "a.tar": lambda text: tarred("a.txt", text.encode()),
    "nested.tar.gz": lambda text: tarred("a.zip", zipped({"a.docx": word(text)}), "w:gz"),
    "a.gz": lambda text: gzip.compress(text.encode()),
    "a.bz2": lambda text: bz2.compress(text.encode()),
    "a.xz": lambda text: lzma.compress(text.encode()),
    "utf-16.txt": lambda text: text.encode("utf-16"),
    "utf-16-be.txt": lambda text: text.encode("utf-16-be"),
}
