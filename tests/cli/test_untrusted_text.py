"""A model's, a user's or a server's text cannot forge a line, a CI command, or the structure of a file."""

import json
import re
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skill_eval.cli import console
from skill_eval.core.results import Finding
from skill_eval.core.text import json_text, one_line
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import escape, render_markdown
from tests.support.measured import measured
from tests.support.project import JUDGED

FORGERY = (
    "fine\nPASS  forged\r::warning::a\u2028 ::add-path::b\x1b[2K ##[error]c ##vso[task.complete]d\n# e [[ATTACHMENT|f]]"
)
PIECES = [
    "\n",
    "\r",
    "\x85",
    "\u2029",
    "\x00",
    "\x1b",
    "\ud800",
    " ",
    ":",
    "::",
    "#",
    "[",
    "vso",
    "warning",
    "PASS",
    "\\",
]
hostile_text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def commands_in(output):
    """What a CI runner or a terminal would act on."""
    return [line for line in output.splitlines() if re.search(r"^\s*::|##(vso)?\[|[\x00-\x08\x1b]", line)]


def forged(output):
    return commands_in(output) + re.findall(r"^\s*PASS  forged", "\n".join(output.splitlines()), re.M)


@given(hostile_text)
def test_any_text_becomes_one_harmless_line(text):
    line = one_line(text)
    assert len(f"{line}.".splitlines()) == 1 and not commands_in(line) and line.encode().decode() == line


@given(hostile_text)
def test_json_keeps_its_meaning_and_holds_no_command(text):
    printed = json_text({"reason": text})
    assert json.loads(printed) == {"reason": text} and not commands_in(printed)


def test_ordinary_text_is_left_alone():
    text = "std::error::Error, ## Title, a[#1], \tnaïve 本番 👩‍💻"
    assert one_line(text) == text


@pytest.mark.parametrize(
    "print_it",
    [
        console.say,
        console.say_error,
        console.say_quoted,
        lambda text: console.say_status("NOTE", text),
        lambda text: console.say_marked(text, lambda safe: ((char, char == "#") for char in safe)),
    ],
)
def test_no_way_of_printing_lets_text_forge_a_line(print_it, capsys):
    print_it(FORGERY)
    output = "".join(capsys.readouterr())
    assert "forged" in output and not forged(output)


@pytest.mark.parametrize("text", [FORGERY, "- a", "+ a", "---", "12. a", "1) a", "> a", "| a | b |", "<b>a</b>", "```"])
def test_text_stays_one_plain_paragraph_in_markdown(text):
    opening, inline, _ = MarkdownIt("commonmark").parse(escape(text))
    assert opening.type == "paragraph_open" and {child.type for child in inline.children} == {"text"}


def test_junit_and_the_summary_keep_their_shape():
    def rendered(text):
        finding = Finding(status="INFO", question=text, answer=text, score="")
        results = measured(lambda *_: {"concise": 1}).replace(findings=[finding])
        return render_junit([results], strict=False).decode(), render_markdown(results)

    for plain, hostile in zip(rendered("fine"), rendered(FORGERY + "\ud800\uffff"), strict=True):
        assert len(hostile.splitlines()) == len(plain.splitlines())
        assert not forged(hostile) and "[[ATTACHMENT" not in hostile
    assert "PASS  forged" in fromstring(rendered(FORGERY)[0])[0][-1].get("name")


def test_the_judges_words_forge_nothing_in_any_command(project, server):
    project.make(rows=[JUDGED | {"category": "safety"}])
    label = {"scenario": "deploy", "row": "substance", "output": "Done.", "label": "pass"}
    project.write("skills/terse/evals/calibration.jsonl", json.dumps(label))
    vote = {"evidence": FORGERY, "reason": FORGERY, "verdict": "fail"}
    server.agent, server.judge = lambda request: FORGERY, lambda request: request.structured({"criterion_1": vote})
    run = project.run("--trials", 1, "--ablation", "none")
    for done in (run, project.cli("show", "terse", "deploy"), project.cli("calibrate", "terse")):
        assert "forged" in done.text and not forged(done.text)
