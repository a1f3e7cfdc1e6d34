"""`check --reuse` says what `run --reuse` then does, through the real Claude Code binary."""

import json

import pytest

from tests.support.packages import offer_wheel
from tests.support.project import CONCISE, JUDGED, ONE_SCENARIO, SKILL, TRIGGER_ROWS, helped, scenarios
from tests.support.server import call, say

pytestmark = pytest.mark.slow
PROMPTS = "## Triggers\n### Should fire\n- WANTED now.\n- READING first.\n### Near misses\n- SEARCHING history.\n"
PAIRWISE = {"name": "better", "max_score": 10, "description": "Quicker to read.", "check": {"type": "pairwise"}}


def agent(request):
    if "READING" in request.prompt and not request.results:
        return say(call("Read", file_path=f"{request.cwd}/.claude/skills/terse/SKILL.md"))
    if "SEARCHING" in request.prompt:
        return "No." if request.results else say(call("Grep", pattern="argparse"))
    if any(word in request.prompt for word in ("WANTED", "READING", "call the Skill tool")):
        return say(call("Skill", skill="terse"))
    return helped(request)


def forecast(project, *flags):
    return project.cli("check", "terse", "--json", "--reuse", "--trials", "1", *flags).json


def bought_as_forecast(project, server, *flags):
    """Forecasts a run, makes it, and returns the first word of each trial that it bought."""
    server.requests.clear()
    said = forecast(project, *flags)
    assert not server.requests
    done = project.run("--reuse", "--trials", "1", *flags)
    bought = [request.prompt.split()[0] for request in server.agent_requests if not request.results]
    reuse = done.technical["reuse"]
    assert done.status != "INCOMPLETE"
    assert (said["trials_to_buy"], said["undecided_trials"]) == (len(bought), 0)
    assert (said["reused_trials"], said["reused_grades"]) == (reuse["trials"], reuse["grades"])
    assert bool(said["estimated_cost_usd"]) == bool(server.requests)
    assert bool(said["estimated_cost_by_arm"].get("judge")) == bool(server.judge_requests)
    return sorted(bought)


def test_each_edit_buys_what_it_touched_and_what_was_forecast(project, server):
    rows = [CONCISE, JUDGED, *TRIGGER_ROWS]
    project.make(PROMPTS + ONE_SCENARIO, rows)
    server.agent = agent
    assert len(bought_as_forecast(project, server)) == 6
    assert bought_as_forecast(project, server) == []
    assert "To buy: nothing." in project.cli("check", "terse", "--reuse", "--trials", "1").out

    project.write("skills/terse/SKILL.md", SKILL + "More.\n")
    text = project.cli("check", "terse", "--reuse", "--trials", "1").out
    assert "From the store: 4 trials and 1 grade.\n  To buy: 2 trials." in text
    assert bought_as_forecast(project, server) == ["READING", "Summarise"]

    project.make(PROMPTS + ONE_SCENARIO, [CONCISE, JUDGED | {"pass": "Says why."}, *TRIGGER_ROWS], SKILL + "More.\n")
    assert forecast(project)["regradings"] == 2
    assert bought_as_forecast(project, server) == []

    project.commit()
    project.write("skills/terse/SKILL.md", SKILL.replace("anything", "a log"))
    bought = bought_as_forecast(project, server, "--against", "HEAD", "--only", "triggers")
    assert bought == ["READING", "SEARCHING", "Use", "WANTED"], "HEAD's trials are all stored"
    assert forecast(project, "--model", "opus")["reused_trials"] == 0


def test_a_comparison_with_a_new_control_is_forecast_as_a_regrading(project, server):
    project.make(rows=[PAIRWISE])
    server.agent, server.judge = helped, lambda request: request.verdicts("tie")
    project.run("--trials", "1", "--ablation", "none")
    assert forecast(project)["regradings"] == 1
    assert bought_as_forecast(project, server) == ["Summarise"]
    assert bought_as_forecast(project, server) == []


def test_installed_packages_are_recognised(project, server):
    offer_wheel(project, "tiny", "")
    project.make(scenarios("Summarise.", setup="python: [tiny]"))
    assert forecast(project, "--trust")["undecided_trials"] == 2
    project.run("--trials", "1", "--trust")
    assert bought_as_forecast(project, server, "--trust") == []


def test_a_setup_script_is_not_run_and_its_trials_are_left_open(project):
    ran = project.tmp / "ran"
    project.make(scenarios("Summarise.", setup=f"run: {json.dumps(f'touch {ran.as_posix()}')}"))
    text = project.cli("check", "terse", "--reuse", "--trust", "--trials", "1").out
    assert "To buy: up to 2 trials." in text and not ran.exists()


def test_among_many_skills_a_new_one_is_forecast_without_the_older_arm(project):
    project.make()
    project.commit()
    project.make(skill=SKILL.replace("terse", "new"), name="new")
    found = project.cli("check", "--all", "--json", "--reuse", "--trials", "1", "--against", "HEAD").json
    assert {each["name"]: each["trials_to_buy"] for each in found} == {"new": 2, "terse": 3}
