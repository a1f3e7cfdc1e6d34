"""A document's text keeps its structure for the judge, and loses nothing that the checks can find in it."""

import datetime

import docx
import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from skill_eval.content.documents import read_content
from skill_eval.content.inputs import readable_text
from tests.support.documents import HOLDERS, edited, pdf, saved, word
from tests.support.grading import graded


def lines(name, data):
    return readable_text(data, read_content(name, data)).splitlines()


def test_a_word_file_keeps_its_headings_lists_and_tables():
    document = docx.Document()
    document.add_heading("Costs", 2)
    document.add_paragraph("Rent", style="List Bullet")
    document.add_paragraph("Pay", style="List Number")
    for row, texts in zip(document.add_table(2, 2).rows, (("Item", "Sum"), ("", "12")), strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Draft"
    expected = ["## Costs", "* Rent", "[numbered] Pay", "| Item | Sum |", "|  | 12 |", "[footer]", "Draft"]
    assert lines("a.docx", saved(document)) == expected


def test_tracked_changes_are_told_from_the_text():
    tracked = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>60</w:t></w:r></w:ins></w:p>"
    data = edited(word(""), {"word/document.xml": ("</w:p>", tracked)})
    assert lines("a.docx", data) == ["Report. [deleted: 30][inserted: 60]"]


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Sales"
    sheet.append([datetime.date(2024, 3, 1), 0.25, None, True, "=B1*2"])
    sheet["B1"].number_format = "0%"
    sheet["XFD1048576"] = "far"
    book.create_sheet("Old").sheet_state = "hidden"
    return saved(book)


def test_a_workbook_has_its_sheets_addresses_values_and_formulas():
    data = edited(workbook(), {"xl/worksheets/sheet1.xml": ("</f>", "</f><v>0.5</v>")})
    assert lines("a.xlsx", data) == [
        "[sheet: Sales]",
        "A1: 2024-03-01 | 0.25 [0%] | D1: TRUE | E1: =B1*2 -> 0.5",
        "XFD1048576: far",
        "[sheet: Old (hidden)]",
    ]


def test_a_deck_has_its_slides_in_their_order_with_charts_and_notes():
    deck = pptx.Presentation()
    last, first = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    last.shapes.title.text, first.shapes.title.text = "End", "Start"
    first.notes_slide.notes_text_frame.text = "Smile."
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Sales", (1, 2))
    last.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    order = deck.slides._sldIdLst
    order.append(order[0])
    assert "\n".join(lines("a.pptx", saved(deck))).startswith(
        "[slide 1]\n# Start\n[speaker notes]\nSmile.\n[slide 2]\n# End\n[chart: pie]\n| Sales |\n| May | June |\n| 1 | 2 |"
    )


def test_a_pdf_has_its_pages_before_the_rest():
    found = lines("a.pdf", pdf("See me.", "annotation"))
    assert found[:2] == ["[page 1]", "Report"] and found[2].startswith("[annotations") and "See me." in found[3:]


@pytest.mark.parametrize("name", [name for name in HOLDERS if name.endswith((".docx", ".xlsx", ".pptx", ".pdf"))])
def test_whatever_a_check_can_find_the_judge_is_shown(name):
    assert "\n".join(lines(name, HOLDERS[name]("Tucked away"))).count("Tucked away") == 1


def test_a_file_that_breaks_the_rules_of_its_format_is_still_shown():
    odd = edited(word("Text."), {"word/numbering.xml": b""})
    assert lines("a.docx", odd) == ["Report. Text."]
    assert lines("a.docx", word("Text.")[:999])[0] == "(not all of it could be read: it is damaged)"


def test_a_pattern_finds_a_date_in_a_cell_and_a_word_with_a_ligature():
    def finds(name, data, pattern):
        return graded({"type": "regex", "file": name, "pattern": pattern}, changes={name: data}).value == 1

    assert finds("a.xlsx", workbook(), "2024-03-01\t0.25")
    assert finds("a.pdf", pdf(r"pro\256t"), "profit")
