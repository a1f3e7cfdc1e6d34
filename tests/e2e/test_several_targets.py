"""A target that cannot run does not stop the others, and a set kept apart works with every command."""

import re
import shlex
from xml.etree.ElementTree import parse

import pytest

from tests.support.layouts import write_set, write_skill
from tests.support.project import NO_LEAK, SECRET, SKILL_TEXT, TRIGGER_ROWS, helped, scenarios

ONE_TRIAL = ("--trials", 1, "--ablation", "none")


@pytest.fixture
def mixed(project):
    project.make()
    project.make(name="broken")
    project.write("skills/broken/evals/criteria.json", "{ half")
    project.make(scenarios("Read it", setup="files: [absent]"), name="blocked")
    return project


def test_the_rest_run_and_no_output_hides_what_did_not(mixed, server):
    names = ["nowhere", "broken", "blocked"]
    assert mixed.cli("run", *names).code == mixed.cli("run", "broken").code == 2 and not server.requests
    checked = mixed.cli("check", "--all")
    assert checked.code == 2 and "terse: the set is valid" in checked.out and "not valid JSON" in checked.err
    done = mixed.cli("run", *names, "terse", *ONE_TRIAL, "--json", "--junit", "j.xml", "--summary", "s.md")
    assert done.code == 3 and len(server.requests) == 1
    before, _, after = done.err.partition("terse: ")
    assert all(text in before for text in ("no skill 'nowhere'", "not valid JSON", "'absent' does not exist"))
    assert "Measured 1 of 4 targets." in after and re.findall(r"INCOMPLETE  (\w+) was not run", after) == names
    assert [entry["technical"]["scope"]["subject"] for entry in done.json] == ["terse", *names]
    assert [entry["verdict"]["status"] for entry in done.json if entry.get("not_run")] == ["INCOMPLETE"] * 3
    junit = parse(mixed.root / "j.xml").getroot()
    assert [suite.get("name") for suite in junit if suite.get("errors") == "1"] == names
    assert re.findall(r"# (\w+): INCOMPLETE", (mixed.root / "s.md").read_text("utf-8")) == names


@pytest.mark.slow
def test_a_fail_wins_and_the_api_raises_after_running_the_rest(mixed, server):
    mixed.make(scenarios(f"Keep {SECRET}"), [NO_LEAK])
    server.agent = lambda request: SECRET
    assert mixed.cli("run", "--all", *ONE_TRIAL).code == 1
    done = mixed.python(
        "import skill_eval\n"
        "try: skill_eval.run(['broken', 'terse'], trials=1, ablation='none')\n"
        "except skill_eval.UsageError as error: print([each.verdict.status for each in error.results], error)"
    )
    assert done.out.startswith("['FAIL'] broken was not run. ")


@pytest.mark.slow
def test_a_set_kept_apart_goes_from_the_hook_to_the_catalogue(project, server):
    for plugin in "ab":
        write_skill(project, f"plugins/{plugin}/skills/terse", SKILL_TEXT)
    folder = write_set(project, "plugins/a/skill-evals/terse", setup="skills: [helper]")
    write_skill(project, "library/helper")
    project.write("CLAUDE.md", "FIRST RULE")
    project.git("add", "-A")
    server.agent = helped
    advice = project.cli("precommit", cwd=project.root / "plugins/b").out.splitlines()[-1]
    run, add = (shlex.split(command)[1:] for command in advice.split("&&"))
    assert project.cli(*run, cwd=project.root / "plugins/b").code == 0
    project.git("-C", "plugins/b", *add)
    assert project.cli("precommit").code == 0
    project.commit()

    project.write("CLAUDE.md", "STAGED RULE")
    project.git("add", "-A")
    project.write("CLAUDE.md", "UNSTAGED")
    refused = project.cli("precommit")
    assert refused.code == 1 and "CLAUDE.md changed after" in refused.out and "unstaged changes" in refused.out
    assert project.cli("precommit", "--no-project-rules").code == 0
    assert project.cli("precommit", "--run").code == project.cli("precommit").code == 0
    assert "STAGED RULE" in server.requests[-1].text and not any("UNSTAGED" in each.text for each in server.requests)

    saved = re.search(r'"target": "(.*)"', (folder / "results.json").read_text("utf-8"))[1]
    assert project.cli("show", saved, "deploy", cwd=folder).code == project.cli("report", "a:terse").code == 0
    assert "Kept plugins/a/skill-evals/terse/scenarios.md" in project.cli("init", "a:terse").out
    catalogue = project.cli("report").out
    assert "plugins/a/skills/terse: " in catalogue and "plugins/b/skills/terse: No eval set" in catalogue
    assert "Stale: CLAUDE.md changed after" in catalogue

    write_skill(project, "library/helper", "Edited.")
    project.git("add", "library")
    assert "stale: library/helper changed after" in project.cli("precommit").out


@pytest.mark.slow
def test_a_trigger_prompt_is_offered_the_plugins_other_skills(project, server):
    for folder in ("plugins/a/skills/terse", "plugins/a/skills/sibling", "plugins/b/skills/stranger"):
        write_skill(project, folder)
    project.make("## Triggers\n### Should fire\n- Short version.\n", TRIGGER_ROWS[:1], name="../plugins/a/skills/terse")
    project.run("--trials", 1)
    assert "- sibling: Is plugins/a" in server.requests[0].text and "stranger" not in server.requests[0].text
