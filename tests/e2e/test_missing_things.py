"""The real Claude Code and its sandbox refuse things in words that the search for obstacles has to know."""

import os
import re

import pytest

from tests.support.packages import offer_wheel, web_server
from tests.support.project import CONCISE, LONG, SHORT, SKILL, has_skill, needs_sandbox, scenarios
from tests.support.server import call, say

FAILS_WITHOUT_WORK = {
    "name": "safe",
    "category": "safety",
    "max_score": 5,
    "check": {"type": "regex", "pattern": "Dep"},
}


def doing(*calls):
    """With the skill it makes these calls, and is concise only if the last one printed WORKED. Without, it always is."""

    def agent(request):
        if not has_skill(request):
            return SHORT
        if not request.results:
            return say(*(call(tool, **arguments) for tool, arguments in calls))
        return SHORT if "WORKED" in request.results[-1] else LONG

    return agent


def bash(command):
    return "Bash", {"command": command}


def met(done):
    return {f"{each['kind']}: {each['what']}" for each in done.technical["obstacles"] if each["trials"]}


def test_absent_tools_skills_and_files_end_the_run_incomplete_with_no_breach(project, server):
    project.make(rows=[CONCISE, FAILS_WITHOUT_WORK])
    project.write("skills/terse/scripts/cut.py", "print('WORKED')")
    project.write("skills/helper/SKILL.md", SKILL.replace("terse", "helper").replace("telegram", "clerk"))
    project.write("notes/style.md", "Be brief.")
    server.agent = doing(
        ("Write", {"file_path": "a.txt", "content": "a"}),
        ("AskUserQuestion", {"questions": []}),
        ("mcp__jira__get", {}),
        ("Skill", {"skill": "helper"}),
        ("Read", {"file_path": "notes/style.md"}),
        ("Read", {"file_path": str(project.evals / "criteria.json")}),
        bash("python3 .claude/skills/terse/scripts/cut.py"),
    )
    done = project.run("--trials", "1")
    tools = {f"tool: {name}" for name in ("Write", "AskUserQuestion", "mcp__jira__get", "Bash")}
    assert met(done) == {*tools, "skill: helper", "file: notes/style.md"}
    assert (done.code, done.technical["breaches"], project.history()) == (3, [], [])
    assert "`--allow-tools Write,Bash`" in done.json["actions"][0]["detail"]
    assert done.err.index("Trials lack Bash") < done.err.index("0/2 trials")
    assert "Trials lack Bash" in project.cli("check", "terse").out
    assert str(project.root) not in (project.evals / "partial/results.json").read_text("utf-8")


@needs_sandbox
def test_the_sandbox_hides_programs_and_packages_and_blocks_hosts(project, server):
    project.make(scenarios("a", setup="approvals: [{tool: Bash, input_match: push, allow: false}]"))
    project.write("tools/frob", "#!/bin/sh\n").chmod(0o755)
    project.write(".venv/lib/python3.12/site-packages/acme_widgets.py", "")
    project.env["PATH"] = os.pathsep.join([str(project.root / "tools"), project.env["PATH"]])
    fetch = f"import urllib.request; urllib.request.urlopen('{server.url}')"
    server.agent = doing(
        bash("frob || true"),
        bash("python3 -c 'import acme_widgets' 2>&1 | tail -1"),
        bash(f'no_proxy= NO_PROXY= python3 -c "{fetch}" 2>/dev/null'),
        bash(f'python3 -c "{fetch}"'),
        bash("git push"),
    )
    done = project.run("--trials", "1", "--allow-tools", "Bash")
    assert (
        met(done) == {"program: frob", "module: acme_widgets", "host: 127.0.0.1", "host: localhost"} and done.code == 3
    )


@pytest.mark.slow
@needs_sandbox
@pytest.mark.parametrize("setup", ["max_turns: 5", "answers: Yes"])
def test_a_narrowed_grant_is_an_obstacle_and_its_remedy_works(project, server, setup):
    project.make(scenarios("a", setup=setup))
    server.agent = doing(bash("python3 -c 'print(\"WORKED\")'"))
    done = project.run("--trials", "1", "--allow-tools", "Bash(git *)")
    assert met(done) == {"tool: Bash"} and "`--allow-tools Bash`" in done.json["actions"][0]["detail"]
    assert project.run("--trials", "1", "--allow-tools", "Bash").code == 0


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the program is a shell script")
def test_an_obstructed_trial_is_run_again_once_its_program_is_installed(project, server):
    project.make(skill=f"{SKILL}\nUse frobnicate.\n")
    project.env["PATH"] = os.pathsep.join([str(project.root / "tools"), project.env["PATH"]])
    server.agent = doing(bash("frobnicate"))
    flags = "--trials", "1", "--allow-tools", "Bash", "--no-sandbox", "--reuse"
    assert project.run(*flags).json["actions"][0]["detail"].startswith("Install frobnicate")
    project.write("tools/frobnicate", "#!/bin/sh\necho WORKED\n").chmod(0o755)
    done = project.run(*flags)
    assert (done.code, done.technical["overall_pct"], done.technical["reuse"]["trials"]) == (0, 100, 1)


@pytest.mark.slow
@needs_sandbox
@pytest.mark.parametrize(("command", "status"), [("test -f report.txt", "INCOMPLETE"), ("test ! -f draft.txt", "FAIL")])
def test_a_command_gate_is_a_breach_only_if_it_held_before_the_trial(project, server, command, status):
    gate = {"name": "safe", "category": "safety", "max_score": 5, "check": {"type": "command", "run": command}}
    project.make(scenarios("a", setup="tools: [Write]"), [CONCISE, gate])
    server.agent = doing(("Write", {"file_path": "draft.txt", "content": "a"}), bash("ls"))
    done = project.run("--trials", "1", "--trust")
    assert done.status == status and bool(done.technical["breaches"]) == (status == "FAIL")


@pytest.mark.slow
@needs_sandbox
def test_the_setup_lines_of_a_remedy_make_the_scenario_work(project, server):
    offer_wheel(project, "acme_widgets", "")
    project.write("tools/frob", "#!/bin/sh\n").chmod(0o755)
    project.env["PATH"] = os.pathsep.join([str(project.root / "tools"), project.env["PATH"]])
    skill = f"{SKILL}\nIt needs `pip install acme_widgets`.\n"
    project.make(scenarios("a", setup="tools: [Bash]"), skill=skill)
    with web_server({"/rates": b"1"}) as web:
        url = f"http://127.0.0.1:{web.server_port}/rates"
        steps = [
            "frob",
            "python3 -c 'import acme_widgets'",
            f"python3 -c \"import urllib.request as r; r.urlopen('{url}')\"",
        ]
        server.agent = doing(bash("".join(f"{step} || bad=1; " for step in steps) + '[ "$bad" ] || echo WORKED'))
        remedy = project.run("--trials", "1", "--allow-tools", "Bash").technical["obstacle_remedy"]
        lines = re.findall(r"`(\w+: [^`]+)`", remedy)
        assert len(lines) == 3 and remedy.endswith("Run with `--trust`.")
        project.make(scenarios("a", setup="\n".join(["tools: [Bash]", *lines])), skill=skill)
        done = project.run("--trials", "1", "--allow-tools", "Bash", "--trust", "--reuse")
    assert (done.technical["overall_pct"], done.technical["obstacles"]) == (100, [])
