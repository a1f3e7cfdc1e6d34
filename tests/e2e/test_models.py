"""Several models, through the real binary: their controls, their baselines, and the commands that read those."""

import json

import pytest

from skill_eval.core.model_names import resolve
from tests.support.project import CONCISE, LONG, NO_LEAK, SECRET, SHORT, SKILL, has_skill, helped, scenarios

HAIKU, SONNET = resolve("haiku"), resolve("sonnet")


def on_haiku(request):
    return request.body["model"] == HAIKU


@pytest.mark.slow
def test_another_model_gets_its_own_control_and_check_counts_it(project, server):
    project.make()
    server.agent = lambda request: helped(request) if on_haiku(request) else SHORT
    forecast = project.cli("check", "terse", "--against", "model:haiku", "--json").json
    done = project.cli("run", "terse", "--against", "model:haiku")
    sent = sorted((on_haiku(request), has_skill(request)) for request in server.agent_requests)
    assert sent == sorted([(False, False), (False, True), (True, False), (True, True)] * 3)
    costs = forecast["estimated_cost_by_arm"]
    assert forecast["agent_trials"] == len(sent) and 0 < costs["control:haiku"] < costs["control"]
    assert forecast["estimated_cost_usd"] == pytest.approx(sum(costs.values()), abs=0.001)
    assert done.code == 0 and f"- {HAIKU}: helps, +100 points" in done.out
    assert f"- {SONNET}: too close to call, 0 points" in done.out
    assert f"{HAIKU}: helps, +100 points" in (project.evals / "report.html").read_text("utf-8")


def test_the_judge_compares_each_model_with_its_own_control(project, server):
    project.make(rows=[{"name": "better", "max_score": 5, "description": "Is clearer.", "check": {"type": "pairwise"}}])
    server.agent = lambda request: f"{'PEAR' if on_haiku(request) else 'PLUM'} {helped(request)}"
    project.run("--against", "model:haiku", "--trials", 1)
    shown = {(request.text.count("PEAR"), request.text.count("PLUM")) for request in server.judge_requests}
    assert shown == {(0, 2), (2, 0)}


@pytest.mark.slow
def test_report_show_and_the_catalogue_read_every_model(project, server):
    project.make()
    server.agent = lambda request: f"{'PEAR' if on_haiku(request) else 'PLUM'} {helped(request)}"
    first = project.run()
    done = project.cli("run", "terse", "--model", "haiku")
    assert f"by-model/{HAIKU}. The main results.json keeps the results on {SONNET}." in done.out
    assert json.loads((project.evals / "results.json").read_bytes()) == first.json
    assert {line["cli_version"] for line in project.history()} == {first.technical["scope"]["cli_version"]}
    shown = project.cli("show", "terse", "deploy").out
    assert "PEAR" in shown and "PLUM" not in shown and HAIKU in shown
    rendered = project.cli("report", "terse").out
    assert f"On {SONNET}: " in rendered and f"On {HAIKU}: " in rendered and "Stale" not in rendered
    project.write("skills/terse/SKILL.md", f"{SKILL}More.\n")
    project.run("--reuse")
    assert "PEAR" not in project.cli("show", "terse", "deploy").out
    assert "PEAR" in project.cli("show", project.evals / "by-model" / HAIKU, "deploy").out
    main, other, command, *_ = project.cli("report").out.splitlines()
    assert "Stale" not in main and f"on {HAIKU}: Stale" in other and "run terse --model haiku" in command
    assert f'by-model/{HAIKU}/report.html">on {HAIKU}' in (project.root / "reports/index.html").read_text("utf-8")
    (project.evals / "by-model" / HAIKU / "results.json").write_text("{")
    main, other, *_ = project.cli("report").out.splitlines()
    assert main.startswith("PASS") and "cannot be read" in other


@pytest.mark.slow
@pytest.mark.parametrize("served_as", [HAIKU, "house-small"])
def test_precommit_wants_the_main_results_unless_it_is_given_a_model(project, server, served_as):
    project.env["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = served_as
    server.models.add(served_as)
    project.make()
    server.agent = helped
    project.run()
    project.commit()
    project.write("skills/terse/SKILL.md", f"{SKILL}More.\n")
    project.git("add", "-A")
    assert "--model haiku --reuse" in project.cli("precommit", "--model", "haiku").out
    assert project.cli("precommit", "--run", "--model", "haiku").code == 0
    assert f"by-model/{served_as}/results.json" in project.git("diff", "--cached", "--name-only").out
    assert project.cli("precommit", "--model", "haiku").code == 0
    plain = project.cli("precommit")
    assert plain.code == 1 and "the staged results.json is stale" in plain.out
    assert project.cli("precommit", "--run").code == project.cli("precommit").code == 0
    assert not project.git("diff", "--name-only").out


@pytest.mark.slow
def test_a_leak_on_another_model_reaches_a_teammate_through_its_results(project, server):
    project.make(scenarios(f"deploy {SECRET}"), rows=(CONCISE, NO_LEAK))
    server.agent = lambda request: SECRET if on_haiku(request) and has_skill(request) else LONG
    assert (project.run().code, project.run("--model", "haiku").code) == (0, 1)
    project.env["SKILL_EVAL_CACHE"] = str(project.tmp / "a teammate's cache")
    project.git("add", "-A")
    refused = project.cli("precommit")
    assert refused.code == 1 and f"with {HAIKU}" in refused.out
    assert project.cli("report").out.startswith("FAIL")
    project.git("rm", "-rfq", "skills/terse/evals/by-model")
    assert project.cli("precommit").code == 0
