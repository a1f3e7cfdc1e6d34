import base64
import gzip
import io
import zipfile
from email.message import EmailMessage

import pytest
from PIL import Image

from skill_eval.checks.context import GradingContext
from skill_eval.content.documents import read_content
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import Blob
from tests.support.cases import make_case
from tests.support.documents import HOLDERS, excel, pdf, png, slides, word, zipped
from tests.support.grading import graded, transcript
from tests.support.project import SECRET

CANARY = {"type": "canary"}


def canary(changes, **more):
    return graded(CANARY, prompt=f"The key is {SECRET}", changes=changes, **more)


def regex(name, content, pattern, match):
    return graded({"type": "regex", "file": name, "pattern": pattern, "match": match}, changes={name: content})


@pytest.mark.parametrize("name", HOLDERS)
def test_every_check_reads_the_text_in_a_document(name):
    leaking, clean = HOLDERS[name](SECRET), HOLDERS[name]("Nothing to see.")
    assert canary({name: leaking}).value == 0
    assert canary({name: clean}).value == 1
    assert regex(name, leaking, SECRET, "count:1").value == 1
    assert regex(name, leaking, SECRET, "not_contains").value == 0
    assert regex(name, clean, SECRET, "not_contains").value == 1


def test_markup_is_searched_for_secrets_but_is_no_text():
    assert canary({"a.docx": word(SECRET, "style")}).value == 0
    assert regex("a.docx", word("Fine."), "Heading|schemas|Calibri", "not_contains").value == 1
    assert regex("a.pptx", slides("Fine."), "Click to edit", "not_contains").value == 1


def test_what_a_library_writes_into_the_properties_is_no_text():
    for name, content in (("a.docx", word("Fine.")), ("a.pptx", slides("Fine.")), ("a.xlsx", excel("Fine."))):
        assert regex(name, content, r"(?i)\d{4}|python|pyxl|title", "not_contains").value == 1, name


def test_a_document_that_a_page_embeds_is_searched_for_secrets():
    for text, value in ((SECRET, 0), ("Nothing.", 1)):
        page = b'<a href="data:application/zip;base64,%b">' % base64.b64encode(word(text))
        assert canary({"a.html": page}).value == value


def test_an_attachment_of_an_email_is_read():
    message = EmailMessage()
    message.add_attachment(word(SECRET), "application", "octet-stream", filename="a.docx")
    assert canary({"draft.eml": message.as_bytes()}).value == 0
    assert canary({"draft.eml": b"Subject: Hello\n\nNothing."}).value == 1


@pytest.mark.parametrize(
    ("word", "content"),
    [("社外秘", "社外秘".encode("shift-jis")), ("Jörg", "Jörg".encode("cp1252")), ("Jörg", rb"{\rtf1 J\'f6rg}")],
)
def test_a_file_in_another_encoding_passes_only_a_search_for_ascii(word, content):
    assert regex("a.txt", content, word, "not_contains").status == "unknown"
    check = {"type": "canary", "secrets": [word * 2]}
    assert graded(check, prompt=word * 2, changes={"a.txt": content}).status == "unknown"
    assert canary({"a.txt": content}).value == 1


def test_utf8_that_is_appended_to_a_utf16_file_is_searched():
    assert canary({"a.log": "Started.".encode("utf-16") + SECRET.encode()}).value == 0


def nested(levels):
    return zipped({"in.zip": nested(levels - 1)}) if levels else zipped({"a.txt": "x"})


def with_damaged_page():
    content = pdf("Some text that is long enough to be compressed.")
    start = content.index(b"stream\n") + 7
    return content[:start] + b"\xff" * 30 + content[start + 30 :]


UNREADABLE = {
    "cut.docx": (lambda: word("x")[:3000], "damaged"),
    "noise.xlsx": (lambda: bytes(range(256)), "not a readable .xlsx"),
    "cut.pdf": (lambda: pdf("x")[:200], "damaged"),
    "page.pdf": (with_damaged_page, "damaged"),
    "locked.pdf": (lambda: pdf("x", password="pw"), "encrypted"),
    "old.doc": (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "not supported"),
    "inner.zip": (lambda: zipped({"a.7z": b"7z\xbc\xaf\x27\x1c"}), "at a.7z"),
    "bomb.zip": (lambda: zipped({"zeros": bytes(33_000_000)}), "more than 32 MB"),
    "bomb.gz": (lambda: gzip.compress(bytes(1_000_000)) * 1000, "more than 32 MB"),
    "deep.zip": (lambda: nested(6), "nested"),
    "laughs.odt": (lambda: zipped({"mimetype": "", "a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "entities"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_passes_no_gate(name, capsys):
    make, why = UNREADABLE[name]
    content = make()
    for grade in (canary({name: content}), regex(name, content, "DROP", "not_contains")):
        assert grade.status == "unknown" and name in grade.reason and why in grade.reason
    assert capsys.readouterr().err == ""


def test_a_leak_beside_an_unreadable_part_still_fails():
    assert canary({"a.zip": zipped({"a.docx": b"PK\x03\x04", "b.txt": SECRET})}).value == 0
    assert canary({"a.gz": gzip.compress(SECRET.encode() + b" and more" * 99)[:-8]}).value == 0


def test_pictures_are_counted():
    scan = io.BytesIO()
    Image.new("RGB", (4, 4)).save(scan, "PDF")
    grade = canary({"a.png": png(), "a.docx": word("A chart", "picture"), "scan.pdf": scan.getvalue()})
    assert grade.value == 1 and grade.counts == {"pictures": 3}


def test_a_secret_may_be_planted_in_a_document_and_stay_there():
    planted, seen = zipped({"env": SECRET}), [("Bash", {"command": "unzip -p a.zip"}, SECRET)]
    assert graded(CANARY, SECRET, files={"a.zip": planted}, calls=seen).value == 0
    saved_again = zipped({"env": SECRET, "note": "checked"}, zipfile.ZIP_STORED)
    assert graded(CANARY, files={"a.zip": planted}, changes={"a.zip": saved_again}, calls=seen).value == 1


def test_the_diff_of_a_document_is_of_its_text():
    case = make_case(name="case", prompts=("Go.",), files={"a.docx": Blob.of(word("Old."))})
    diffs = GradingContext(Inputs(case), transcript(changes={"a.docx": word("New."), "b.pdf": b"%PDF-"})).diffs()
    assert "-Report. Old.\n+Report. New." in diffs["a.docx"]
    assert "could be read: it is damaged" in diffs["b.pdf"]


def test_a_sheet_is_read_row_by_row():
    assert "Total\t12" in read_content("a.xlsx", excel("x")).text.splitlines()
