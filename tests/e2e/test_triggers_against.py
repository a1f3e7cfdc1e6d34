"""Trigger prompts on older versions, through the real Claude Code binary."""

import json
import re

import pytest

from tests.support.project import SKILL, TRIGGER_ROWS
from tests.support.server import Fail, call, say

PROMPTS = "## Triggers\n### Should fire\n- WANTED now.\n### Near misses\n- Telegram history.\n"
VAGUE = SKILL.replace("Gives the short version of anything.", "Does things.")
SWITCHED_OFF = SKILL.replace("name:", "disable-model-invocation: true\nname:")
AGAINST = ("--trials", "1", "--against", "HEAD")


def by_description(request):
    """An agent that loads the skill which is asked for by name, or else the one whose description fits."""
    asked = re.search(r'call the Skill tool with skill "(.+?)"', request.text)
    asked = asked and re.search(rf"^- ((\w+:)?{asked[1]})\b", request.text, re.MULTILINE)
    fitting = re.search(r"^- (\S+?)( \(.*\))?: Gives the short version", request.text, re.MULTILINE)
    if request.results or not (asked or (fitting and "WANTED" in request.prompt)):
        return "No."
    return say(call("Skill", skill=(asked or fitting)[1]))


def outcomes(triggers):
    return [trial["outcome"] for case in triggers["cases"] for trial in case["trials"][:1]]


def comparison(done):
    return next(each for each in done.json["findings"] if each["question"] == "Does it load as it did at HEAD?")


@pytest.fixture(autouse=True)
def agent(server):
    server.agent = by_description


def edit(project, before, after):
    project.make(PROMPTS, TRIGGER_ROWS, before)
    project.commit()
    project.make(PROMPTS, TRIGGER_ROWS, after)


@pytest.mark.slow
def test_a_description_edit_is_compared_and_the_scores_stay_the_working_copys(project, server):
    edit(project, SKILL, VAGUE)
    done = project.run("--only", "triggers", *AGAINST)
    triggers = done.technical["triggers"]
    (older,) = triggers["against"]
    assert (older["arm"], older["recall"]["pct"], outcomes(older)) == ("HEAD", 100, ["fired", "quiet"])
    assert (triggers["recall"]["total"], done.row("trigger_recall_should_fire")["awarded"]) == (1, 0)
    assert "Fired when it should: 1 of 1 before, 0 of 1 after." in comparison(done)["answer"]
    (probe,) = [request for request in server.requests if "call the Skill tool" in request.prompt]
    assert "- terse: Does things." in probe.text
    assert "Trigger prompts against HEAD" in (project.evals / "partial/report.html").read_text("utf-8")


def test_a_body_edit_runs_no_trigger_prompt_on_the_older_version_and_says_why(project, server):
    edit(project, SKILL, SKILL + "More.\n")
    done = project.run("--only", "triggers", *AGAINST)
    assert (done.status, done.technical["triggers"]["against"], len(server.requests)) == ("PASS", [], 3)
    assert "cannot change when it loads" in done.json["verdict"]["headline"]


@pytest.mark.parametrize("after", [SWITCHED_OFF, SKILL.replace("name:", "paths: '*.py'\nname:")])
@pytest.mark.slow
def test_an_edit_that_keeps_the_skill_from_firing_is_not_passed_over(project, server, after):
    edit(project, SKILL, after)
    done = project.run("--only", "triggers", *AGAINST)
    triggers = done.technical["triggers"]
    assert (triggers["state"], outcomes(triggers["against"][0])) == ("unmeasured", ["fired", "quiet"])
    assert done.status in ("WARN", "FAIL") and comparison(done)["score"] == "cannot fire"
    assert done.row("trigger_recall_should_fire")["awarded"] is None
    assert all("- terse: Gives" in request.text for request in server.requests), "the working copy's trials are free"
    assert "will not run" not in done.text


@pytest.mark.slow
def test_an_older_version_that_could_not_fire_costs_nothing_and_leaves_the_run_complete(project, server):
    edit(project, SWITCHED_OFF, SKILL)
    done = project.run(*AGAINST)
    assert (done.status, outcomes(done.technical["triggers"]["against"][0])) == ("PASS", ["quiet", "quiet"])
    assert all("- terse: Gives" in request.text for request in server.requests)


def test_a_renamed_skill_is_listed_and_fires_under_its_old_name(project, server):
    project.make(PROMPTS, TRIGGER_ROWS, SKILL.replace("terse", "brief"), name="brief")
    project.commit()
    project.git("mv", "skills/brief", "skills/terse")
    project.make(PROMPTS, TRIGGER_ROWS)
    done = project.run(*AGAINST)
    assert (done.status, outcomes(done.technical["triggers"]["against"][0])) == ("PASS", ["fired", "quiet"])
    old = [request for request in server.requests if "- brief: Gives" in request.text]
    assert len(old) == 2 and not any("- terse" in request.text for request in old)


@pytest.mark.slow
def test_a_skill_that_had_the_name_of_a_built_in_one_never_fired(project):
    project.make(PROMPTS, TRIGGER_ROWS, SKILL.replace("terse", "claude-api"), name="claude-api")
    project.commit()
    shadowed = project.cli("run", "claude-api", "--trials", "1")
    assert shadowed.code == 3 and "a skill of its own named 'claude-api'" in shadowed.out
    project.git("mv", "skills/claude-api", "skills/terse")
    project.make(PROMPTS, TRIGGER_ROWS)
    done = project.run(*AGAINST)
    assert (done.status, outcomes(done.technical["triggers"]["against"][0])) == ("PASS", ["quiet", "quiet"])


@pytest.mark.slow
def test_a_plugins_renamed_skill_fires_under_its_old_name(project):
    project.write("kit/.claude-plugin/plugin.json", json.dumps({"name": "kit"}))
    project.write("kit/skills/other/SKILL.md", "---\ndescription: Something else.\n---\nText.\n")
    project.write("kit/skills/brief/SKILL.md", SKILL.replace("name: terse\n", ""))
    project.write("kit/evals/evals.json", json.dumps([{"query": "WANTED", "should_trigger": True, "skill": "terse"}]))
    project.commit()
    project.git("mv", "kit/skills/brief", "kit/skills/terse")
    done = project.cli("run", "./kit", "--evals", "kit/evals", "--json", *AGAINST)
    triggers = done.technical["triggers"]
    assert outcomes(triggers) == outcomes(triggers["against"][0]) == ["fired"]


@pytest.mark.slow
def test_a_lost_trial_of_the_older_version_gives_no_comparison(project, server):
    edit(project, VAGUE, SKILL)
    server.agent = lambda r: Fail(400, "invalid_request_error") if "Does things" in r.text else by_description(r)
    done = project.run(*AGAINST)
    assert (done.code, comparison(done)["status"]) == (3, "UNKNOWN")
