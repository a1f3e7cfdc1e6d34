"""The cost cap, and what --reuse buys again."""

import json

import pytest

from tests.support.project import CONCISE, JUDGED, SHORT, SKILL, has_skill, helped, scenarios
from tests.support.server import call, say

pytestmark = pytest.mark.slow


def test_the_cap_covers_agents_and_judge_and_keeps_the_arms_level(project, server):
    project.make(scenarios(*"abcd"), [JUDGED])
    server.agent = lambda request: say(SHORT, tokens_in=50_000, tokens_out=0)  # $0.10
    server.judge = lambda request: request.verdicts("pass", tokens_in=0, tokens_out=100_000)  # $0.05
    done = project.run("--max-cost-usd", "1")
    spent = 0.1 * len(server.agent_requests) + 0.05 * len(server.judge_requests)
    assert (done.code, done.technical["overall_pct"]) == (3, None)
    assert done.technical["spending"]["spent_usd"] == pytest.approx(spent) and 0.7 < spent <= 1
    assert "--max-cost-usd" in done.json["actions"][0]["detail"]
    for case in done.technical["cases"]:
        assert case["arms"]["control"] == case["arms"]["treatment"]
    assert (project.evals / "partial/results.json").exists() and not project.history()


def test_a_dear_judge_overshoots_the_cap_by_at_most_one_request(project, server):
    project.make(scenarios("a", "b"), [JUDGED])
    server.judge = lambda request: request.verdicts("pass", tokens_in=0, tokens_out=800_000)  # $0.40
    done = project.run("--max-cost-usd", "1", "--trials", "1")
    assert done.code == 3 and 2 <= len(server.judge_requests) <= 3


def test_an_agent_that_runs_away_is_stopped_at_the_cap(project, server):
    project.make(scenarios("a", setup="max_turns: 1000"))
    server.agent = lambda request: say(call("Glob", pattern="*"), tokens_in=50_000, tokens_out=0)
    done = project.run("--max-cost-usd", "1")
    assert done.code == 3 and 10 <= len(server.requests) <= 12


@pytest.mark.parametrize("subagents", [1, 8])
def test_looping_subagents_overshoot_the_cap_by_at_most_one_request_for_each_trial(project, server, subagents):
    def agent(request):
        if request.prompt == "Loop.":  # $0.10, all of it in tokens that the SDK does not stream
            return say(call("Glob", pattern="*"), tokens_in=0, tokens_out=10_000)
        calls = [
            call("Agent", description="d", prompt="Loop.", subagent_type="general-purpose") for _ in range(subagents)
        ]
        return say(*calls, tokens_in=0, tokens_out=0)

    project.make(scenarios("a", setup="tools: [Agent, Glob]"))
    server.agent = agent
    done = project.run("--max-cost-usd", "0.5", "--trials", "1")
    spent = 0.1 * sum(request.prompt == "Loop." for request in server.requests)
    assert done.code == 3 and "--max-cost-usd" in done.json["actions"][0]["detail"]
    assert 0.1 < spent <= 0.5 + 2 * 0.1 + 1e-9
    if subagents == 1:
        assert done.technical["spending"]["spent_usd"] >= 0.5 - 1e-9


def test_the_forecast_prices_each_arm_by_its_own_size(project):
    def by_arm():
        return json.loads(project.cli("check", "terse", "--json").out)["estimated_cost_by_arm"]

    project.make()
    small = by_arm()
    project.make(skill=SKILL + "Be brief. " * 30_000)
    large = by_arm()
    assert large["control"] == small["control"]
    # 3 trials of 100,000 tokens: written to the cache at $2.50 a million, and read twice at $0.10.
    assert large["treatment"] - small["treatment"] == pytest.approx(3 * 0.27, abs=0.001)


def test_reuse_buys_only_what_changed(project, server):
    def bought(*flags):
        server.requests.clear()
        done = project.run(*flags)
        assert done.code == 0
        treated = sum(map(has_skill, server.agent_requests))
        return done, (len(server.agent_requests) - treated, treated, len(server.judge_requests))

    project.make(rows=[CONCISE, JUDGED])
    server.agent = lambda request: say(helped(request), tokens_in=100)
    first, calls = bought()
    assert calls == (3, 3, 12)
    control, treatment = first.technical["arms"]
    assert (treatment["usage"]["input_tokens"], treatment["usage"]["turns"], treatment["solved"]) == (300, 3, 3)
    assert (treatment["cost_per_solved_usd"], control["cost_per_solved_usd"]) == (0.0004, None)
    forecast = json.loads(project.cli("check", "terse", "--json", "--trials", "6").out)
    assert forecast["estimated_cost_usd"] == round(2 * first.technical["spending"]["spent_usd"], 4)
    assert "history.jsonl" in forecast["cost_basis"]

    again, calls = bought("--reuse")
    assert calls == (0, 0, 0) and len(project.history()) == 1 and "6 trials and 6 grades reused" in again.json["tested"]
    project.make(rows=[CONCISE, {**JUDGED, "pass": "Names it."}])
    assert bought("--reuse")[1] == (0, 0, 12)
    project.write("skills/terse/SKILL.md", SKILL + "Be kind.\n")
    assert bought("--reuse")[1] == (0, 3, 6)
    assert bought("--reuse", "--trials", "5")[1] == (2, 2, 8)
    assert len(project.history()) == 4

    assert "Removed 0 entries" in project.cli("prune").out
    assert "Removed 0" not in project.cli("prune", "--all").out
    assert bought("--reuse", "--trials", "1")[1] == (1, 1, 4)
