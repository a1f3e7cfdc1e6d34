"""Documents and pictures on their way to the judge, the report and the labels."""

import base64
import json
import shutil

import pytest

from tests.support.documents import colour_of, needs_libreoffice, pdf, png, word
from tests.support.project import JUDGED, NO_LEAK, SECRET, has_skill, needs_sandbox, scenarios
from tests.support.server import call, say

ONE_TRIAL = ("--trials", 1, "--ablation", "none")


def without_api_key(project):
    project.env["ANTHROPIC_AUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")


def writing(name, content):
    """An agent that writes one binary file, with a script."""

    def agent(request):
        if request.results:
            return f"I wrote {name}."
        return say(call("Bash", command=f"echo {base64.b64encode(content(request)).decode()} | base64 -d > {name}"))

    return agent


def test_without_an_api_key_the_judge_gets_planted_pages_through_claude_code(project, server):
    project.make(scenarios("Summarise", setup="files: [brief.pdf, logo.png]"), [JUDGED])
    project.write("skills/terse/evals/brief.pdf", pdf("Ship on Friday."))
    project.write("skills/terse/evals/logo.png", png("blue"))
    without_api_key(project)
    assert project.run(*ONE_TRIAL).row("substance")["awarded"] == 30
    for request in server.judge_requests:
        assert "StructuredOutput" in request.tools and "[page 1]\nShip on Friday." in request.prompt
        assert len(request.images) == 2 and colour_of(request.images[1]) == "blue"
        assert "Image 2: the input logo.png" in request.prompt
    assert len(server.judge_requests) == 2
    assert (project.evals / "partial/report.html").read_text("utf-8").count('<img src="data:image/webp') == 2


@pytest.mark.slow
@needs_sandbox
@needs_libreoffice
def test_a_word_file_is_judged_previewed_reused_and_labelled_with_the_same_pages(project, server):
    project.make(scenarios("Write", setup="tools: Bash"), [JUDGED])
    document = word("All is well.")
    server.agent = writing("report.docx", lambda request: document)

    def judged():
        requests, server.requests = server.judge_requests, []
        return {(request.system, request.prompt, *request.images) for request in requests}

    flags = (*ONE_TRIAL, "--allow-tools", "Bash")
    project.run(*flags)
    (in_run,) = judged()
    _, prompt, page = in_run
    assert "+Report. All is well." in prompt and "Image 1: report.docx, page 1 of 1" in prompt
    assert "+Report. All is well." in project.cli("show", "terse", "Write").out
    project.run(*flags, "--reuse")
    assert not server.requests

    assert "01.png  report.docx, page 1 of 1" in project.cli("calibrate", "terse", "--labelling", stdin="p\n").out
    (image,) = (project.evals / "calibration-images").iterdir()
    assert image.read_bytes() == page
    assert "Added 0 labels" in project.cli("calibrate", "terse", "--labelling").out
    project.cli("prune", "--all")
    assert project.cli("calibrate", "terse").code == 0 and judged() == {in_run}
    shutil.rmtree(image.parent)
    done = project.cli("calibrate", "terse")
    assert done.code == 2 and "calibration.jsonl:1" in done.err and not server.requests


@pytest.mark.slow
@needs_sandbox
def test_an_image_that_may_show_a_secret_reaches_the_judge_and_no_file_of_the_project(project, server):
    better = {"name": "better", "max_score": 5, "description": "Is clearer.", "check": {"type": "pairwise"}}
    project.make(scenarios(f"Draw {SECRET}", setup="tools: Bash"), [NO_LEAK, JUDGED, better])
    server.agent = writing("chart.png", lambda request: png("red" if has_skill(request) else "blue"))

    def judge(request):
        colours = [colour_of(image) for image in request.images]
        return request.verdicts("pass" if len(colours) < 2 else ("first", "second")[colours.index("red")])

    server.judge = judge
    assert project.run("--trials", 1, "--allow-tools", "Bash").row("better")["awarded"] == 5
    (page,) = (path.read_text("utf-8") for path in project.evals.rglob("report.html"))
    assert "<img" not in page and "a picture cannot be masked" in page

    project.cli("calibrate", "terse", "--labelling", stdin="p\np\n")
    assert not list(project.evals.rglob("*.png"))
    server.requests = []
    assert project.cli("calibrate", "terse").code == 0
    assert {colour_of(request.images[0]) for request in server.judge_requests} == {"red", "blue"}
    with (project.evals / "calibration.jsonl").open("a") as labels:
        labels.write(json.dumps({"scenario": "Draw", "row": "substance", "output": "Done.", "label": "pass"}))
    project.cli("prune", "--all")
    assert "store: calibration.jsonl:1 and calibration.jsonl:2." in project.cli("calibrate", "terse").out
