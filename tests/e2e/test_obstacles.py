"""Where the machine or Claude Code got in a trial's way, the run says so in place of a score."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.execution.full_disk import why_disk_failed
from tests.support.project import CONCISE, SHORT, SKILL, TRIGGER_ROWS, Done, has_skill, needs_sandbox, scenarios
from tests.support.server import call, say
from tests.support.trials import run_trials

needs_mounts = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="it mounts folders with bubblewrap")]


def run_with_mounts(project, *mounts):
    """Only this one command sees the mounts."""
    command = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts), sys.executable, "-m", "skill_eval"]
    arguments = ["run", "terse", "--json", "--trials", "1"]
    done = subprocess.run([*command, *arguments], cwd=project.root, env=project.env, capture_output=True, text=True)
    return Done(done.returncode, done.stdout, done.stderr)


def run_managed(project, settings):
    folder = project.home / "managed"
    folder.mkdir(exist_ok=True)
    (folder / "managed-settings.json").write_text(json.dumps(settings))
    etc = ["--tmpfs", "/etc", "--ro-bind", "/etc/passwd", "/etc/passwd"]
    return run_with_mounts(project, *etc, "--ro-bind", folder, "/etc/claude-code")


@pytest.mark.slow
class TestWithMounts:
    pytestmark = needs_mounts

    def test_a_full_disk_is_no_score_and_is_not_stored(self, project, server):
        def agent(request):
            writing = say(call("Write", file_path=f"{request.cwd}/out.txt", content="x" * 400_000))
            return writing if has_skill(request) and not request.results else SHORT

        project.make(scenarios("a", setup="tools: [Write]"))
        server.agent = agent
        done = run_with_mounts(project, "--size", 300_000, "--tmpfs", project.tmp)
        assert done.status == "INCOMPLETE" and "TMPDIR" in done.json["actions"][0]["detail"]
        server.requests.clear()
        assert project.run("--trials", "1", "--reuse").code == 0 and any(map(has_skill, server.requests))

    def test_managed_instructions_are_mentioned_and_managed_permissions_void_the_trials(self, project, server):
        project.make(scenarios("a", setup="tools: [Write]"))
        server.agent = lambda r: SHORT if r.results else say(call("Write", file_path=f"{r.cwd}/a.sql", content="x"))
        done = run_managed(project, {"claudeMd": "House rule."})
        assert done.code == 0 and all("House rule." in request.text for request in server.requests)
        assert any("managed instructions" in warning for warning in done.technical["warnings"])

        server.requests.clear()
        done = run_managed(project, {"allowManagedPermissionRulesOnly": True})
        assert done.status == "INCOMPLETE" and "allowManagedPermissionRulesOnly" in done.out and not server.requests
        done = run_managed(project, {"permissions": {"deny": ["Edit(*.sql)"]}})
        assert done.status == "INCOMPLETE" and "managed permission rule refused a call of Write" in done.out


@pytest.mark.slow
def test_a_description_that_the_listing_budget_dropped_is_not_blamed_and_the_remedy_works(project, server):
    for number in range(36):
        description = f"Does job {number}. " + "It is thorough. " * 60
        project.write(f"skills/job-{number}/SKILL.md", f"---\nname: job-{number}\ndescription: {description}\n---\nDo.")
    skill = SKILL.replace("anything.", "anything. " + "Use it often. " * 70)
    project.make("## Triggers\n### Should fire\n- tl;dr?\n", TRIGGER_ROWS[:1], skill)
    server.agent = lambda request: say(call("Skill", skill="terse")) if "short version" in request.text else "No."
    done = project.run("--trials", "1")
    assert (done.status, done.technical["triggers"]["recall"]) == ("INCOMPLETE", None) and not server.requests
    assert "listing budget" in done.out and '"skillListingBudgetFraction": 0.05' in done.json["actions"][0]["detail"]
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").write_text('{"skillListingBudgetFraction": 0.05}')
    assert project.run("--trials", "1").technical["triggers"]["recall"]["pct"] == 100


def test_todo_write_is_offered_when_a_case_asks_for_it(project, server):
    run_trials(project, [{"tools": ("TodoWrite",)}])
    assert server.requests[0].tools == ["TodoWrite"]


@pytest.mark.parametrize(("load", "attached"), [("injected", False), ("natural", True)])
def test_a_prompt_that_starts_with_the_skills_command_is_handled_alike_in_every_arm(project, server, load, attached):
    text = (
        "## Scenarios\n### a\n> /terse /clear and read @notes.txt\n\n> /compact\n\n```text file=notes.txt\nTEAL\n```\n"
    )
    project.make(text, [CONCISE])
    done = project.run("--trials", "1", "--load", load)
    assert done.code == 0 and len(server.requests) == 4
    assert ["TEAL" in request.text for request in server.requests] == [attached] * 4
    assert sum("/compact" in request.text for request in server.requests) == 2


@pytest.mark.parametrize(("log", "is_blamed"), [("All well.", True), ("cp: No space left on device", False)])
def test_a_small_disk_that_was_full_for_a_moment_is_told_from_a_log_that_says_so(tmp_path, monkeypatch, log, is_blamed):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=400_000_000))
    (tmp_path / "ci.log").write_text(log)
    steps = [tool_call(name="Bash", input={}, output="OSError: No space left on device", failed=True)]
    assert bool(why_disk_failed(tmp_path, steps, [tmp_path / "ci.log"])) == is_blamed
