"""/eval, typed into the real Claude Code, which then runs the real tool."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest

import skill_eval
from skill_eval.agents.claude_code.access import bundled_binary
from tests.support.project import helped, needs_sandbox
from tests.support.server import call, say


def claude(project, *arguments):
    env = project.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    done = subprocess.run(
        [bundled_binary(), *arguments], cwd=project.root, env=env, capture_output=True, text=True, input="", timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def obedient(released):
    """Runs the commands that the skill and the tool give it. The trials wait until it has seen "Still running"."""

    def agent(request):
        if "--detach" not in request.text:
            released.wait(60)
            return helped(request)
        if not request.results:
            return say(call("Bash", command=re.search(r"skill-eval run .* --detach", request.text)[0]))
        if waiting := re.search(r"skill-eval wait \w+", request.results[-1]):
            if "Still running" in request.results[-1]:
                released.set()
            return say(call("Bash", command=f"{waiting[0]} --seconds {60 if released.is_set() else 0}"))
        return request.results[-1]

    return agent


def test_the_installed_command_outlasts_a_bash_call_and_gets_the_verdict(project, server):
    project.make()
    assert project.cli("install").code == project.cli("install").code == 0
    server.agent = obedient(threading.Event())
    answer = claude(project, "-p", "/eval terse --trials 2", "--permission-mode", "dontAsk")
    assert all(text in answer for text in ("PASS", "Does the skill help?", "Next", "Report: skills/terse/evals/"))
    assert any("Still running" in result for result in server.requests[-1].results)
    project.write(".claude/skills/eval/SKILL.md", "My own.")
    assert project.cli("install").code == 2 and (project.root / ".claude/skills/eval/SKILL.md").read_text() == "My own."


def test_the_plugin_is_valid_installs_and_stops_at_a_skill_without_a_set(project, server):
    root = Path.cwd()
    for manifest in ("plugin.json", "marketplace.json"):
        assert "Validation passed" in claude(project, "plugin", "validate", root / ".claude-plugin" / manifest)
    assert json.loads((root / ".claude-plugin/plugin.json").read_text())["version"] == skill_eval.__version__
    project.copy_product(source := project.root.parent / "source")
    claude(project, "plugin", "marketplace", "add", source)
    claude(project, "plugin", "install", "skill-eval@skill-eval")
    project.write("skills/terse/SKILL.md", "Be short.")
    server.agent = obedient(threading.Event())
    assert "skill-eval init" in claude(project, "-p", "/eval terse", "--permission-mode", "dontAsk")
    assert "bugfix" not in server.requests[0].text, "the examples are not part of the plugin"


@needs_sandbox
@pytest.mark.parametrize("excluded", [False, True])
@pytest.mark.slow
def test_inside_the_bash_sandbox_it_says_so_and_its_remedy_works(project, server, excluded):
    project.make()
    project.cli("install")
    server.agent = obedient(threading.Event())
    settings = {
        "sandbox": {
            "enabled": True,
            "failIfUnavailable": True,
            "excludedCommands": ["skill-eval *"] if excluded else [],
        }
    }
    answer = claude(
        project, "-p", "/eval terse --trials 1", "--permission-mode", "dontAsk", "--settings", json.dumps(settings)
    )
    assert ("sandbox.excludedCommands" in answer, "Report:" in answer) == (not excluded, excluded), answer
