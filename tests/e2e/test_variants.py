"""--against, and the flags for CI."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.support.project import CONCISE, LONG, SHORT, SKILL, SKILL_TEXT, has_skill, helped

pytestmark = pytest.mark.slow

OLD = SKILL.replace(SKILL_TEXT, "OLD-TEXT")


def test_worse_than_the_old_version_fails_and_the_checkout_is_untouched(project, server):
    project.make(skill=OLD, name="former")
    project.write("skills/former/tips.md", "tips")
    project.commit()
    project.git("mv", "skills/former", "skills/terse")
    project.commit()
    project.write("skills/terse/SKILL.md", SKILL)
    before = project.git("status", "--porcelain", "--untracked-files=no").out
    server.agent = lambda request: SHORT if "OLD-TEXT" in request.text else LONG
    done = project.run("--against", "HEAD~1", "--no-settle", "--junit", "out/junit.xml")
    effects = {(d["arm"], d["against"]): (d["delta"], d["effect"]) for d in done.technical["deltas"][:3]}
    assert (done.code, done.status) == (1, "FAIL") and "against HEAD~1" in done.json["verdict"]["headline"]
    assert effects[("treatment", "HEAD~1")] == (-100, "worse") and effects[("HEAD~1", "control")] == (100, "better")
    assert len(server.requests) == 9 and project.git("status", "--porcelain", "--untracked-files=no").out == before
    assert ElementTree.parse(project.root / "out/junit.xml").find(".//testcase[@name='verdict']/failure") is not None


def test_arms_may_be_a_copy_another_model_or_an_output_style(project, server):
    project.make()
    copy = shutil.copytree(project.root, project.root.parent / "other-copy")
    (copy / "skills/terse/SKILL.md").write_text(OLD)
    project.write(".claude/output-styles/loud.md", "---\nname: Loud\ndescription: d\n---\nSHOUT-STYLE")
    done = project.run("--trials", "1", *(f"--against={arm}" for arm in (copy, "model:haiku", "style:loud")))
    assert [arm["name"] for arm in done.technical["arms"]][2:] == [
        "other-copy",
        "model:haiku",
        "style:Loud",
        "control:haiku",
    ]
    sent = {
        (has_skill(r), "OLD-TEXT" in r.text, "haiku" in r.body["model"], "SHOUT-STYLE" in r.text)
        for r in server.requests
    }
    assert sent == {(0, 0, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (1, 0, 1, 0), (1, 0, 0, 1), (0, 0, 1, 0)}
    assert str(project.root.parent) not in done.out


def test_an_arm_or_an_output_that_cannot_be_had_is_refused_before_spending(project, server):
    project.git("commit", "--allow-empty", "-m", "empty")
    project.make()
    for flag, message in [
        ("--against=nope", "neither a git ref nor a copy"),
        ("--against=--output=x", "neither a git ref nor a copy"),
        ("--against=main", "did not exist at main"),
        ("--against=style:nope", "no output style"),
        ("--changed=nope", "fetch-depth"),
        ("--junit=skills", "cannot be written"),
    ]:
        done = project.run(flag)
        assert done.code == 2 and message in done.err
    assert not server.requests


def test_only_changed_skills_run_and_ci_gets_its_summaries(project, server):
    for name in ("terse", "same"):
        project.make(name=name)
    project.write("skills/bare/SKILL.md", SKILL)
    project.commit()
    project.env["GITHUB_STEP_SUMMARY"] = str(summary := project.write("../summary.md", "Earlier step."))
    command = ("run", "--changed", "main", "--against", "main", "--trials", "1", "--json", "--junit", "../junit.xml")
    assert project.cli(*command).json == [] and not server.requests
    project.git("checkout", "-b", "work")
    project.write("skills/terse/tips.md", "new")
    project.write("skills/bare/tips.md", "new")
    project.commit()
    project.make(name="../plugin/skills/fresh", rows=[CONCISE])
    server.agent = helped
    done = project.cli(*command)
    assert [(r["technical"]["scope"]["subject"], len(r["technical"]["arms"])) for r in done.json] == [
        ("fresh", 2),
        ("terse", 3),
    ]
    assert done.code == 0 and "fresh did not exist at main" in done.err
    assert summary.read_text().startswith("Earlier step.\n") and "# terse: PASS" in summary.read_text()
    junit = ElementTree.parse(project.root.parent / "junit.xml").getroot()
    assert [suite.get("name") for suite in junit] == ["fresh", "terse"] and junit.get("failures") == "0"
    assert sorted(found["name"] for found in project.cli("check", "--all", "--json").json) == ["fresh", "same", "terse"]
