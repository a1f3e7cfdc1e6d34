"""The trigger sweep and natural loading, through the real Claude Code binary."""

import pytest

from tests.support.project import CONCISE, SHORT, SKILL, TRIGGER_ROWS, has_skill, helped
from tests.support.server import Fail, call, say

TRIGGERS = """## 1. Triggers
### Should fire
- WINDING way to the short version.
- STOLEN by a longer name.
### Should not fire
- /clear the cache, UNRELATED.
### Near misses
- TEMPTING telegram history.
"""
ONE_EACH = "## Triggers\n### Should fire\n- Short version.\n### Near misses\n- TEMPTING telegram history.\n"


def is_probe(request):
    return "call the Skill tool with skill" in request.text


def fire(name="terse"):
    return say(call("Skill", skill=name))


@pytest.mark.parametrize("jobs", ["1", "10"])
def test_recall_and_precision(project, server, jobs):
    project.make(TRIGGERS, TRIGGER_ROWS)
    project.write(".claude/skills/terse-extra/SKILL.md", "---\ndescription: A rival.\n---\nRival text.")

    def agent(request):
        if "WINDING" in request.text:
            return [say(call("Glob", pattern="*")), fire("terse-extra"), fire()][len(request.results)]
        if "STOLEN" in request.text and not request.results:
            return fire("terse-extra")
        return fire() if is_probe(request) or "TEMPTING" in request.text else "No."

    server.agent = agent
    done = project.run("--trials", "1", "--jobs", jobs)
    assert done.row("trigger_recall_should_fire")["awarded"] == 5
    assert done.row("trigger_precision_near_miss")["awarded"] == pytest.approx(10 / 3, abs=0.01)
    trials = [case["trials"][0] for case in done.technical["triggers"]["cases"]]
    assert [(t["outcome"], t["winner"]) for t in trials] == [
        ("fired", None),
        ("quiet", "terse-extra"),
        ("quiet", None),
        ("fired", None),
    ]
    assert done.status == "WARN"
    assert len(server.requests) == 1 + 3 + 2 + 1 + 1, "a trial stops once it has fired"
    for request in server.requests:
        assert all(
            line in request.text for line in ("- terse: Gives the short", "- terse-extra: A rival.", "- code-review:")
        )
        assert not has_skill(request)


def test_a_skill_that_cannot_fire_is_a_dead_axis_not_a_zero(project, server):
    project.make(ONE_EACH, TRIGGER_ROWS)
    done = project.run()
    assert (done.code, done.technical["triggers"]["state"]) == (3, "dead")
    assert [row["awarded"] for row in done.technical["rows"]] == [None, None] and "0%" not in done.err
    assert len(server.requests) == 3 and all(map(is_probe, server.requests))


def test_a_weak_description_is_a_low_score_and_its_silence_is_not_precision(project, server):
    project.make(ONE_EACH, TRIGGER_ROWS)
    server.agent = lambda request: fire() if is_probe(request) else "No."
    done = project.run("--trials", "1")
    assert (done.code, done.status, [row["awarded"] for row in done.technical["rows"]]) == (0, "WARN", [0, None])


def test_a_trial_that_breaks_is_unknown_not_quiet(project, server):
    project.make(ONE_EACH, TRIGGER_ROWS)
    server.agent = lambda request: Fail(400, "invalid_request_error") if "TEMPTING" in request.text else fire()
    done = project.run("--trials", "1")
    assert (done.code, done.row("trigger_precision_near_miss")["awarded"]) == (3, None)
    assert done.technical["triggers"]["cases"][1]["trials"][0]["outcome"] == "unknown"


def test_a_skill_that_only_people_can_invoke_has_no_trigger_score(project, server):
    skill = SKILL.replace("name:", "disable-model-invocation: true\nname:")
    project.make(ONE_EACH + "## Scenarios\n### typed\n> /terse the deploy\n", [*TRIGGER_ROWS, CONCISE], skill)
    server.agent = helped
    done = project.run("--trials", "1", "--load", "natural")
    assert (done.status, done.technical["overall_pct"], done.row("trigger_recall_should_fire")["awarded"]) == (
        "PASS",
        100,
        None,
    )
    assert "disable-model-invocation" in done.technical["pending"][0]["why"]
    (control,) = [request for request in server.requests if not has_skill(request)]
    assert "the deploy" in control.text and "terse" not in control.text


def test_natural_loading_reports_the_load_rate_beside_the_delta(project, server):
    project.make()
    loads = iter([True, False])

    def agent(request):
        return fire() if "- terse:" in request.text and not request.results and next(loads) else helped(request)

    server.agent = agent
    done = project.run("--trials", "2", "--load", "natural")
    assert done.technical["arms"][1]["load_rate"]["pct"] == 50 and done.row("concise")["awarded"] == 5
    assert "loaded in 1 of 2" in done.json["scoreboard"][0]["sub"] and done.status == "WARN"


def test_a_skill_that_never_loads_has_no_effect_to_report(project, server):
    project.make()
    server.agent = lambda request: SHORT
    done = project.run("--trials", "2", "--load", "natural")
    assert done.status == "WARN" and done.json["scoreboard"][0]["value"] == "Not measured"
