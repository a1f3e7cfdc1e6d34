"""The cost cap, and what --reuse buys again."""

import json

import pytest

from tests.support.project import CONCISE, JUDGED, SHORT, SKILL, has_skill, helped, scenarios
from tests.support.server import call, say


def test_the_cap_covers_agents_and_judge_and_keeps_the_arms_level(project, server):
    project.make(scenarios(*"abcd"), [JUDGED])
    server.agent = lambda request: say(SHORT, tokens_in=50_000, tokens_out=0)  # $0.10
    server.judge = lambda request: request.verdicts("pass", tokens_in=500_000, tokens_out=0)  # $0.05
    done = project.run("--max-cost-usd", "1")
    spent = 0.1 * len(server.agent_requests) + 0.05 * len(server.judge_requests)
    assert (done.code, done.technical["overall_pct"]) == (3, None)
    assert done.technical["spending"]["spent_usd"] == pytest.approx(spent) and 0.7 < spent <= 1
    assert "--max-cost-usd" in done.json["actions"][0]["detail"]
    for case in done.technical["cases"]:
        assert case["arms"]["control"] == case["arms"]["treatment"]
    assert (project.evals / "partial/results.json").exists() and not project.history()


def test_an_agent_that_runs_away_is_stopped_at_the_cap(project, server):
    project.make(scenarios("a", setup="max_turns: 1000"))
    server.agent = lambda request: say(call("Glob", pattern="*"), tokens_in=50_000, tokens_out=0)
    done = project.run("--max-cost-usd", "1")
    assert done.code == 3 and 10 <= len(server.requests) <= 14


def test_reuse_buys_only_what_changed(project, server):
    def bought(*flags):
        server.requests.clear()
        done = project.run(*flags)
        assert done.code == 0
        treated = sum(map(has_skill, server.agent_requests))
        return done, (len(server.agent_requests) - treated, treated, len(server.judge_requests))

    project.make(rows=[CONCISE, JUDGED])
    server.agent = helped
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
