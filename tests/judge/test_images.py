"""Which images the judge and the report get, and what both are told of the rest."""

import asyncio
import base64
from pathlib import Path
from types import SimpleNamespace

import pytest

from skill_eval.checks.grading import grade_row
from skill_eval.checks.judged import Judged
from skill_eval.content.documents import libreoffice
from skill_eval.content.documents.rendering import Page, Rendering
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.engine.budget import Budget
from skill_eval.engine.evidence import case_evidence
from skill_eval.engine.judging import Judging, judge_requests
from skill_eval.engine.masking import Masker
from skill_eval.engine.previews import MAY_SHOW_SECRET, NO_ROOM
from skill_eval.judge import renderings
from skill_eval.judge.prompt import question
from skill_eval.storage.store import Store
from tests.support.documents import colour_of, pdf, png, scan, word, zipped
from tests.support.fake_agent import FakeJudge
from tests.support.grading import row_and_context
from tests.support.project import SECRET

SKILL = Subject(kind="skill", name="terse", path=Path(), body="", files={}, digest="")
RUBRIC = Judged(type="judged", rubric="r")


@pytest.fixture(autouse=True)
def no_libreoffice(monkeypatch):
    monkeypatch.setattr(renderings, "_failures", {})
    for module in (libreoffice, renderings):
        monkeypatch.setattr(module, "find_libreoffice", lambda: None)


@pytest.fixture
def quick(monkeypatch):
    """Draws each file as that many pages as `scan` gave it, without starting a process."""

    def render(kind, data):
        total = max(1, data.count(b"/Type /Page\n"))
        return Rendering(pages=(Page(image=data, thumbnail=bytes(100)),) * min(total, 14), total=total)

    monkeypatch.setattr(renderings, "render", render)


def context_of(changes=None, **more):
    return row_and_context({"type": "canary"}, changes=changes, **more)[1]


def shown(changes=None, check=RUBRIC, control=None, **more):
    (request,) = judge_requests(context_of(changes, **more), control and context_of(control), {"row": check}, SKILL)
    return request.shown


def colours(asked):
    return [colour_of(base64.b64decode(data)) for _, data in asked.pictures]


def test_the_judge_gets_the_inputs_and_then_the_outputs_and_is_told_which_is_which(monkeypatch):
    changes = {"out.pdf": scan("green", "blue")}

    def asked():
        return question([RUBRIC], shown(changes, files={"logo.png": png("red")}))

    first = asked()
    assert colours(first) == ["red", "green", "blue"] and "(binary)" not in first.prompt
    captions = "Image 1: the input logo.png, 4 x 4 pixels\nImage 2: out.pdf, page 1 of 2\nImage 3: out.pdf, page 2 of 2"
    assert captions in first.prompt
    monkeypatch.setattr(renderings, "render", None)
    assert asked() == first, "the second time, the pages come from the store"


def test_work_without_pictures_is_asked_about_as_text_alone():
    material = shown({"a.md": "Text."}, files={"b.zip": zipped({"b": "c"})})
    asked = question([RUBRIC], material)
    assert (asked.prompt, asked.pictures) == (material.text, ())


def test_named_files_share_the_room_first_and_the_rest_is_named(quick):
    changes = {"a.png": png(), "long.pdf": scan(*["red"] * 30), "short.pdf": scan("red", "red")}
    material = shown(changes, reply="See long.pdf and short.pdf.", files={f"{n}.png": png() for n in range(7)})
    assert len(material.images) == 20 and material.images[-1].shows == "short.pdf, page 2 of 2"
    assert material.images_not_shown == (
        "6.png (over the limit on images) among the inputs",
        "images of pages 13 to 30 of long.pdf and a.png (over the limit on images)",
    )
    assert all(what in question([RUBRIC], material).prompt for what in material.images_not_shown)


@pytest.mark.parametrize(
    ("name", "make", "why", "can_pass"),
    [
        ("a.png", png, "", True),
        ("a.docx", lambda: word("Text."), "images of a.docx (LibreOffice is not installed)", True),
        ("a.docx", lambda: word("x", "picture"), "images of a.docx (LibreOffice is not installed)", False),
        ("a.png", lambda: png(size=(99, 99))[:60], "a.png (it is damaged)", False),
        ("a.pdf", lambda: pdf("x", password="pw"), "images of a.pdf (it is encrypted)", False),
        ("a.docx", lambda: word("x")[:999], "all of a.docx (it is damaged)", False),
        ("a.zip", lambda: zipped({"a.png": png()}), "the pictures in a.zip (that kind of file is not drawn)", False),
    ],
)
def test_a_gate_passes_only_if_the_judge_saw_every_picture(name, make, why, can_pass):
    changes = {name: make()}
    material = shown(changes)
    assert "".join(material.images_not_shown) == why
    row = Row(name="row", category="safety", max_score=1, check=RUBRIC)
    grade = grade_row(row, context_of(changes), Grade.of(True, "").replace(is_output_cut=material.is_output_cut))
    assert (grade.status, grade.counts) == ("scored" if can_pass else "unknown", {})


def test_a_damaged_document_is_said_to_be_so():
    assert "\n(it could not be read: it is damaged)\n" in shown({"a.docx": word("x")[:999]}).text


def test_a_comparison_swaps_the_images_with_the_attempts():
    compare = RUBRIC.replace(task="compare")
    material = shown({"a.png": png("red")}, compare, control={"a.png": png("blue")})
    ours_first, ours_second = question([compare], material), question([compare], material.in_other_order)
    assert (colours(ours_first), colours(ours_second)) == (["red", "blue"], ["blue", "red"])
    assert ours_first.prompt == ours_second.prompt and "Image 2: the second attempt's a.png" in ours_first.prompt
    assert shown({"a.png": png("red")}, compare, control={"a.png": png("red")}).tie


def test_a_check_on_one_file_gets_that_file_alone():
    changes = {"a.pdf": pdf("By the terse skill."), "b.png": png(), "cut.png": png()[:30]}
    material = shown(changes, RUBRIC.replace(file="a.pdf"))
    assert [image.shows for image in material.images] == ["a.pdf, page 1 of 1"]
    assert "[page 1]\nBy the instructions." in material.text
    grade = shown(changes, RUBRIC.replace(file="cut.png"))
    assert grade.status == "unknown" and "cut.png (it is damaged" in grade.reason


def test_neither_a_documents_text_nor_an_images_name_shows_the_arm(quick):
    changes = {"a.docx": word("By the terse skill."), ".claude/skills/terse/out.png": png()}
    prompt = question([RUBRIC], shown(changes)).prompt
    assert "terse" not in prompt and "helpers/out.png" in prompt


@pytest.mark.parametrize(
    ("changes", "files", "decided"),
    [
        ({"a.md": "Text."}, {}, ["says", "looks"]),
        ({"a.pdf": pdf("Text.")}, {}, ["says"]),
        ({"a.docx": word("Text.")}, {}, ["says"]),
        ({}, {"icon.png": png()}, ["says"]),
        ({}, {"receipt.png": png()}, []),
        ({"a.png": png()}, {}, []),
        ({"a.pdf": scan("red")}, {}, []),
    ],
    ids=lambda value: "-".join(value),
)
def test_a_judge_without_eyes_is_asked_only_what_the_text_can_settle(changes, files, decided, tmp_path, quick):
    rubrics = {"says": "Gives the total.", "looks": "The headings are blue."}
    checks = {row: RUBRIC.replace(rubric=rubric) for row, rubric in rubrics.items()}
    (request,) = judge_requests(context_of(changes, files=files, prompt="Read receipt.png."), None, checks, SKILL)
    judge = FakeJudge()
    judge.sees_images = False
    dispatcher = SimpleNamespace(judge=judge, ask=judge.ask, budgets=SimpleNamespace(judge=Budget(10)))
    asyncio.run(Judging(dispatcher, Store(tmp_path), {}, reuse=False).grade([request]))
    assert [row for row in rubrics if request.grades[row].status == "scored"] == decided
    assert all(request.grades[row].status == "unknown" for row in rubrics.keys() - set(decided))
    assert not any(asked.pictures or "Image 1" in asked.prompt for asked in judge.questions)


def evidence(changes, room_bytes=1000, **more):
    row, context = row_and_context({"type": "canary"}, changes=changes, **more)
    outcome = Outcome(case="case", arm="treatment", repeat=0, transcript=context.transcript)
    return case_evidence(context.inputs, [outcome], Masker.of(context.inputs, [row]), room_bytes)


def test_the_report_shows_no_image_that_may_hold_a_secret(quick):
    changes = {"clean.pdf": pdf("Fine."), "leak.pdf": pdf(SECRET), "chart.png": png(), "a.docx": word("x", "picture")}
    case = evidence(changes, files={"keys.docx": word(SECRET)})
    previews = case.previews | case.trials[0].previews
    assert [path for path, preview in previews.items() if preview.thumbnails] == ["clean.pdf"]
    assert [preview.note for preview in previews.values()].count(MAY_SHOW_SECRET) == 4
    assert case.inputs["keys.docx"] == "Report. [secret masked]" and SECRET not in case.model_dump_json()
    with_nothing_planted = evidence(changes).trials[0].previews
    assert [path for path, preview in with_nothing_planted.items() if not preview.thumbnails] == ["leak.pdf"]


def test_the_reports_thumbnails_stay_within_their_room(quick):
    previews = evidence({"a.pdf": scan(*["red"] * 9), "b.png": png()}, room_bytes=350).trials[0].previews
    assert [(len(each.thumbnails), each.note) for each in previews.values()] == [(3, "And 6 more pages."), (0, NO_ROOM)]
