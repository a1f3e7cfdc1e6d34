"""Three committed edits, of which the second loses a row: the page names it, on the author's machine and in a clone."""

import json
import re
import shutil

import pytest

from tests.support.project import CONCISE, LONG, NO_LEAK, SECRET, SHORT, SKILL, has_skill, scenarios
from tests.support.reviews import make_example, matcher
from tests.support.server import say

pytestmark = pytest.mark.slow
CITE = "Always name the ticket."
CITES = {"name": "cites_ticket", "max_score": 10, "check": {"type": "regex", "pattern": "T-12"}}
EDITS = {
    "Set the tone": f"{SKILL}{CITE}\nBe calm.\n",
    "Tighten the rules": f"{SKILL}Be calm.\nNever repeat {SECRET}.\n",
    "Add a greeting": f"{SKILL}Be calm.\nNever repeat {SECRET}.\nSay hello.\n",
}


def reply_to(request):
    if not has_skill(request):
        return LONG
    return f"{SHORT} T-12" if CITE in request.text else SHORT


def measure(project, *flags):
    done = project.run("--no-settle", *flags)
    assert done.status != "INCOMPLETE", done.text


def assert_names_the_edit(browser, project, commit):
    page = browser.new_page(java_script_enabled=False)
    page.goto((project.evals / "report.html").as_uri())
    loss = " ".join(page.inner_text(".losses li").split())
    assert loss.startswith("In run 3") and "cites_ticket fell from 100% to 0%" in loss and "concise" not in loss
    assert f"an edit of SKILL.md, last changed in commit {commit[:7]} Tighten the rules" in loss
    page.click(".losses .cause a")
    entry = page.locator(".past-run:target")
    assert entry.is_visible() and entry.inner_text().startswith("Run 3")
    changed = [line for line in entry.locator(".diff > span").all_inner_texts() if line[:1] in "+-"]
    assert changed == [f"-{CITE}", "+Never repeat [secret masked]."]
    assert page.locator("#trend .diff").count() == 3 and SECRET[10:22] not in page.content()
    page.close()


def test_the_page_names_the_edit_that_lost_a_row(project, server, browser, tmp_path):
    server.agent = lambda request: say(reply_to(request))
    project.make(scenarios(f"Summarise the deploy {SECRET}"), (CONCISE, CITES, NO_LEAK), f"{SKILL}{CITE}\n")
    project.commit("Add the skill")
    measure(project)
    project.commit("Measure it")
    commits = []
    for number, (title, text) in enumerate(EDITS.items()):
        project.write("skills/terse/SKILL.md", text)
        if number == 0:  # committed before the run, and then followed by a commit that has nothing to do with it
            project.commit(title)
            project.write("README.md", "Hello")
            project.commit("Add a README")
        measure(project, "--reuse", "--label", f"edit {number + 1}")
        project.commit("Measure it" if number == 0 else title)
        commits.append(project.git("rev-parse", "HEAD").out.strip())
    history = project.history()
    assert [line["uncommitted"] for line in history] == [False, False, True, True]
    assert [line["commit"] for line in history[2:]] == commits[:2] and CITE not in json.dumps(history)
    assert_names_the_edit(browser, project, commits[1])
    titles = re.findall(r" in commit <code>\w+</code> <q>(.*?)</q>", (project.evals / "report.html").read_text("utf-8"))
    assert titles[1:] == ["Tighten the rules", "Set the tone"], "the last edit was not yet committed"

    measure(project, "--reuse", "--label", "edit 3")
    assert project.history() == history, "a new commit does not make a rerun new"

    project.git("clone", "-q", project.root, clone := tmp_path / "clone")
    project.root, project.evals = clone, clone / "skills/terse/evals"
    project.env["SKILL_EVAL_CACHE"] = str(cache := tmp_path / "empty")
    assert project.cli("report", "terse").code == 0
    assert_names_the_edit(browser, project, commits[1])
    assert not [path for path in cache.rglob("*.json") if SECRET in path.read_text("utf-8")]

    shutil.rmtree(cache)
    older = [{key: value for key, value in line.items() if key not in ("commit", "uncommitted")} for line in history]
    (project.evals / "history.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in older), "utf-8")
    assert project.cli("report", "terse").code == 0
    assert_names_the_edit(browser, project, commits[1])


@pytest.mark.parametrize(
    ("command", "path"),
    [(("review", "reviewer"), ".claude/agents/reviewer.md"), (("replay", "evals"), "prompts/universal.md")],
)
def test_a_reviewers_or_a_prompts_edit_is_named_too(project, server, command, path):
    shop, rule = make_example(project), "Say nothing of SQL."
    server.judge = matcher
    server.agent = lambda request: say(f"- {'a nit' if rule in request.text else 'injection'}\nVerdict: COMMENT")
    shop.cli(*command, "--trials", 3)
    edited = shop.root / path
    edited.write_text(f"{edited.read_text('utf-8')}\n{rule}\n", "utf-8")
    shop.commit("Hush")
    shop.cli(*command, "--trials", 3)
    (page,) = shop.root.rglob("report.html")
    trend = re.search(r'<section id="trend">.*?</section>', page.read_text("utf-8"), re.S)[0]
    words = " ".join(re.sub(r"<[^>]*>", "", trend).split())
    assert re.search(r"In run 2 .*search.* fell from 100% to 0%.* last changed in commit \w{7} Hush", words)
    assert f"+{rule}" in words and not re.search("treatment|control|skill", words)
