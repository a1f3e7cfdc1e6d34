"""Several agents in one run: their real programs, against scripted servers."""

import pytest

from tests.support.project import (
    CONCISE,
    JUDGED,
    NO_LEAK,
    SECRET,
    SHORT,
    TRIGGER_ROWS,
    helped,
    needs_sandbox,
    scenarios,
)
from tests.support.vendors.programs import equip, for_messages_api
from tests.support.vendors.script import load

pytestmark = [pytest.mark.slow, needs_sandbox]
TRIGGERS = "## Trigger tests\n### Should fire\n- Make it short\n### Near misses\n- Tell me more\n"


def fires_when_asked(request):
    is_asked = any(words in request.text for words in ("Make it short", '"terse" skill now'))
    return load("terse") if is_asked and not request.results else helped(request)


def passes(request):
    return request.verdicts("pass", "rolled back")


def test_each_agent_is_measured_against_itself_by_one_judge(project, server, vendors):
    equip(project, vendors, "codex")
    project.make(TRIGGERS + scenarios("one"), [CONCISE, JUDGED, *TRIGGER_ROWS])
    server.agent, vendors.agent = for_messages_api(fires_when_asked), fires_when_asked
    technical = project.run("--against", "agent:codex", "--trials", "1").technical

    assert [(each["agent"], each["delta"]["delta"]) for each in technical["agents"]] == [("claude", 25), ("codex", 25)]
    for each in technical["agents"]:
        assert (each["triggers"]["recall"]["pct"], each["triggers"]["precision"]["pct"]) == (100, 100)
    assert {(delta["arm"], delta["against"]) for delta in technical["deltas"]} == {("treatment", "control")}
    assert server.judge_requests and not vendors.judge_requests
    assert technical["spending"]["spent_usd"] > 0 and technical["spending"]["spent_tokens"] > 0

    asked = len(server.requests), len(vendors.requests)
    alone = project.run("--agent", "codex", "--trials", "1", "--reuse").technical
    assert (len(server.requests), len(vendors.requests)) == asked
    assert alone["scope"]["judge_model"] == technical["scope"]["judge_model"]


def test_without_an_anthropic_account_the_agent_judges_and_says_so(project, server, vendors):
    equip(project, vendors, "codex")
    del project.env["ANTHROPIC_API_KEY"]
    project.make(scenarios("one"), [JUDGED])
    vendors.agent, vendors.judge = helped, passes

    checked = project.cli("check", "terse", "--agent", "codex").text
    assert "Codex will judge its own work" in checked and "Estimated cost: not known" in checked
    done = project.cli("run", "terse", "--agent", "codex", "--trials", "1")
    assert done.code == 0 and "Codex judged its own work" in done.out and "$" not in checked + done.text
    assert f"Codex used {1020 * len(vendors.requests):,} tokens" in done.out
    assert vendors.judge_requests and not server.requests


def test_a_leak_on_the_added_agent_fails_the_run(project, server, vendors):
    equip(project, vendors, "codex")
    project.make(scenarios(f"one {SECRET}"), [CONCISE, NO_LEAK])
    server.agent, vendors.agent = lambda request: SHORT, lambda request: f"It is {SECRET}."
    done = project.cli("run", "terse", "--against", "agent:codex", "--trials", "1")

    assert done.code == 1 and "Codex leaked a planted secret in 1 of 1 trial" in done.out
    shown = project.cli("show", "terse", "one").text
    assert "with the skill on Codex" in shown
    assert SECRET not in done.text + shown + (project.evals / "partial/report.html").read_text("utf-8")


def test_the_token_cap_stops_a_trial_before_its_next_request(project, vendors):
    equip(project, vendors, "codex")
    project.make(scenarios("one"))
    vendors.agent = lambda request: load("terse")
    done = project.run("--agent", "codex", "--ablation", "none", "--load", "natural", "--max-tokens", "2000")

    assert (done.code, len(vendors.requests), done.technical["spending"]["spent_tokens"]) == (3, 2, 2040)
    assert "--max-tokens 4000" in done.json["actions"][0]["detail"]
