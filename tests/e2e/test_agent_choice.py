"""Choosing another agent through the command, with its real program and a scripted server."""

import pytest

from tests.support.printed import commands_in, pasted
from tests.support.project import CONCISE, JUDGED, SKILL, helped, needs_sandbox
from tests.support.vendors import script
from tests.support.vendors.programs import OTHERS, equip
from tests.support.vendors.server import KEY

pytestmark = [pytest.mark.slow, needs_sandbox]


def without_claude(project, vendors, agent):
    equip(project, vendors, agent)
    del project.env["ANTHROPIC_API_KEY"]


def harbour_master(request):
    """Does what the set of `doctor --live` asks for."""
    if "notes.txt" in request.prompt:
        if not request.results:
            return script.read("notes.txt")
        return request.results[-1] + ("\nPELICAN" if "word PELICAN" in request.text else "")
    if "harbour" in request.prompt and not request.results:
        return script.load("harbour-log")
    return "Done."


@pytest.mark.parametrize("agent", OTHERS)
def test_doctor_runs_its_set_on_the_agent_without_an_anthropic_account(project, server, vendors, agent):
    without_claude(project, vendors, agent)
    vendors.agent = harbour_master
    vendors.judge = lambda request: request.verdicts("pass" if "PELICAN" in request.text else "fail", "PELICAN")
    free = project.cli("doctor", "--agent", agent)
    assert (free.code, vendors.requests) == (0, []), free.text
    assert "judges its own work" in free.out
    done = project.cli("doctor", "--agent", agent, "--live")
    assert done.code == 0, done.text
    assert "OK    Tokens are counted" in done.out
    assert not any(private in done.text for private in (KEY, "127.0.0.1", "$"))
    assert not server.requests


def test_the_hooks_advice_measures_on_the_configured_agent_and_stages_its_results(project, server, vendors):
    without_claude(project, vendors, "codex")
    vendors.agent = helped
    project.make()
    project.write("skill-eval.toml", 'agent = "codex"')
    project.git("add", "-A")
    (command,) = commands_in(project.cli("precommit").out)
    code, said = pasted(project, command)
    assert code == 0, said
    assert project.cli("precommit").code == 0
    project.commit()
    assert project.git("status", "--short").out == ""
    project.write("skills/terse/SKILL.md", f"{SKILL}Be brief.\n")
    assert "Measure it again: skill-eval run terse --agent codex --reuse" in project.cli("report").out
    assert not server.requests


def test_claudes_models_in_the_configuration_reach_only_its_judge(project, server, vendors):
    equip(project, vendors, "codex")
    vendors.agent, server.judge = helped, lambda request: request.verdicts("pass", "Deploy")
    project.make(rows=[CONCISE, JUDGED])
    project.write("skill-eval.toml", 'model = "opus"\njudge-model = "sonnet"')
    scope = project.run("--agent", "Codex", "--trials", "1").technical["scope"]
    assert scope["flags"] == ["--agent", "codex", "--trials", "1"]
    assert {request.model for request in vendors.requests} == {scope["model"]}
    assert "claude" not in scope["model"]
    assert {request.body["model"] for request in server.requests} == {"claude-sonnet-5-6"}


def test_ablate_runs_on_the_agent_and_calls_its_cost_unknown(project, vendors):
    without_claude(project, vendors, "codex")
    vendors.agent = helped
    project.make(skill=f"{SKILL}\n## Tone\n\nBe kind.\n")
    done = project.cli("ablate", "terse", "--agent", "codex", "--section", "Tone")
    assert done.code == 0, done.text
    assert "Cost: not known, on Codex." in done.err
    assert "Codex used " in done.out
    assert "Report: skills/terse/evals/codex/partial/" in done.out
    assert "$" not in done.text
