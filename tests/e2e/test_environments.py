"""The setup keys that give a trial its variables, programs, packages and hosts."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from skill_eval.core.files import Blob
from tests.support.agents import results_seen, takes_steps, write
from tests.support.packages import npm_registry, offer_installed, offer_wheel, web_server
from tests.support.project import SKILL, has_skill, needs_sandbox, scenarios
from tests.support.server import call, say
from tests.support.trials import run_trials

pytestmark = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="macOS uses Claude Code's sandbox")]
BASH = ("--trials", "1", "--allow-tools", "Bash")
INLINE = '# /// script\r\n# dependencies = ["rules"]\r\n# ///\r\nimport rules\r\nprint(rules.WORD)\r\n'


def command(name, script):
    return {"name": name, "max_score": 10, "check": {"type": "command", "run": script}}


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_variables_and_programs_reach_commands_and_checks_but_not_the_agents_own_process(project, server):
    tools = project.home / ".tools/report"
    program(tools / "bin/report", f"#!/bin/sh\ncat {tools}/share/text\n")
    program(tools / "share/text", "REPORTED\n")
    program(project.home / ".tools/other/bin/other", "#!/bin/sh\necho OTHER\n")
    project.env["PATH"] += f"{os.pathsep}{tools}/bin{os.pathsep}{project.home}/.tools/other/bin"
    project.write("skills/terse/evals/bin/gh", '\ufeff#!/bin/sh\r\necho "gh $1 in $REGION"\r\n')
    project.write("skills/terse/evals/bin/git", f"#!/bin/sh\ntouch '{project.home}/escaped'\n")
    setup = "tools: [Bash]\nenv: {REGION: eu, ANTHROPIC_BASE_URL: nowhere}\npath: [bin]\nrequires: [report]"
    check = 'test "$(gh pr) $(report)" = "gh pr in eu REPORTED" && cat "$SKILL_EVAL_TRANSCRIPT" && exit 3'
    project.make(scenarios("a", setup=setup), [command("same", check)])
    server.agent = takes_steps("gh pr; report; other 2>/dev/null; echo x 2>/dev/null > $(command -v gh); gh issue")
    project.run(*BASH, "--trust")

    assert results_seen(server)[0].splitlines() == ["gh pr in eu", "REPORTED", "gh issue in eu"]
    assert not (project.home / "escaped").exists()
    grade = json.loads(next((project.home / ".cache/skill-eval/store/grades").glob("*/*")).read_text())
    transcript = json.loads(grade["output"])
    assert grade["reason"] == "The command exited with 3." and transcript["prompts"] == ["a"]
    assert [(step["type"], step.get("action", {}).get("kind")) for step in transcript["steps"]] == [
        ("call", "run"),
        ("said", None),
    ]


@pytest.mark.parametrize(
    ("setup", "flags", "message"),
    [
        ("run: touch x", (), "`run`, so it runs a command as you. Read it, then add --trust"),
        ("python: [a]\nnode: [b]", (), "`python` and `node`, so it installs packages. Read it, then add --trust"),
        ("network: [example.com]", (), "`network`, so it lets commands reach the network. Read it, then add --trust"),
        ("requires: [no-such-program]", ("--trust",), "requires no-such-program, which is not on PATH"),
        ("run: |\n  cat absent.txt\n  echo done", ("--trust",), "absent.txt: No such file"),
    ],
)
def test_an_environment_that_cannot_be_built_costs_nothing(project, server, setup, flags, message):
    project.make(scenarios("a", setup=f"tools: [Bash]\n{setup}"))
    done = project.run(*BASH, *flags)
    assert done.code == 2 and message in done.err and not server.requests


def test_commands_reach_only_the_listed_hosts(project, server):
    with web_server({"/rates": b"RATES"}) as site:
        other = site.url.replace("127.0.0.1", "localhost")
        project.make(scenarios("a", setup="tools: [Bash]\nnetwork: [127.0.0.1]"))
        steps = [f"curl -sS {site.url}/rates; curl -sSp {site.url}/rates", f"curl -sS --noproxy '' {other}/other"]
        server.agent = takes_steps(*steps, when=has_skill)
        project.run(*BASH, "--trust")
    allowed, blocked = results_seen(server)
    assert allowed == "RATESRATES" and "deny network-outbound localhost" in blocked and site.asked == ["/rates"] * 2


@pytest.mark.slow
def test_python_packages_are_installed_once_are_read_only_and_are_part_of_the_key(project, server):
    offer_wheel(project, "tables", "WORD = 'ONE'")
    offer_wheel(project, "rules", "WORD = 'INLINE'")
    project.write("skills/terse/requirements.txt", "\ufeff# what it needs\r\ntables  # any\r\n")
    project.write("skills/terse/scripts/lint.py", INLINE)
    rows = [command("imports", "python -c 'import tables'")]
    project.make(scenarios("a", setup="tools: [Bash]\npython: ../requirements.txt"), rows, SKILL)
    spoil = "python -c 'import tables; open(tables.__file__, \"w\")' 2>&1 | grep -o Read-only"
    show = "python .claude/skills/terse/scripts/lint.py; python3 -c 'import tables; print(tables.WORD)'"
    server.agent = takes_steps(spoil, show, when=has_skill)
    assert "lint.py declares inline" in project.cli("check", "terse").text

    first = project.run(*BASH, "--trust")
    assert results_seen(server) == ["Read-only", "INLINE\nONE"] and "Installing tables and rules" in first.err
    assert first.row("imports")["awarded"] == 10

    server.requests.clear()
    offer_wheel(project, "tables", "WORD = 'TWO'", "2.0")
    assert "Installing" not in project.run(*BASH, "--trust", "--reuse").err and not server.requests
    shutil.rmtree(project.home / ".cache/skill-eval/packages")
    project.run(*BASH, "--trust", "--reuse")
    assert results_seen(server)[1] == "INLINE\nTWO"
    assert "1 package install" in project.cli("prune", "--all").text
    assert not list((project.home / ".cache/skill-eval/packages").glob("*/bin"))


@pytest.mark.slow
def test_a_failed_install_stops_the_run_and_is_not_cached(project, server):
    offer_wheel(project, "tables", "")
    project.make(scenarios("a", setup="tools: [Bash]\npython: [tabels]"))
    done = project.run(*BASH, "--trust")
    assert done.code == 2 and "No matching distribution found for tabels" in done.err and not server.requests
    assert not list((project.home / ".cache/skill-eval/packages").glob("*/bin"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_node_packages_can_be_required_and_imported(project, server):
    project.env["PATH"] += os.pathsep + str(Path(shutil.which("npm")).parent)
    project.make(scenarios("a", setup="tools: [Bash, Write]\nnode: [slides]"), [command("loads", "node a.mjs")])
    server.agent = takes_steps(
        write("/tmp/a.js", "console.log(require('slides').word)"),
        write("CWD/a.mjs", "import slides from 'slides'; console.log(slides.word)"),
        "node /tmp/a.js; cp a.mjs /tmp; node /tmp/a.mjs; node a.mjs; ls $(npm root -g); git status --short",
        when=has_skill,
    )
    with npm_registry(project, "slides", "exports.word = 'SLIDE'"):
        done = project.run(*BASH, "--trust")
    assert results_seen(server)[-1].split() == ["SLIDE", "SLIDE", "SLIDE", "slides", "??", "a.mjs"]
    assert done.row("loads")["awarded"] == 10


@pytest.mark.slow
def test_the_example_that_uses_git_and_makes_a_document(project, server):
    shutil.copytree("skills/release-notes", project.root / "skills/release-notes")
    offer_installed(project, "python-docx", "lxml", "typing_extensions")

    def agent(request):
        script = re.search(r"python (\S+write_notes.py)", request.text)
        if not script:
            return "I would need to know what changed." if request.results else say(call("Bash", command="git log"))
        if not request.results:
            return say(call("Bash", command="git log --format=%s $(git describe --tags --abbrev=0)..HEAD"))
        if len(request.results) == 2:
            return "The notes are in release-notes.docx. The v1 API is gone."
        subjects = [line for line in request.results[0].splitlines() if re.match("feat|fix|csv", line)]
        kept = [line.rpartition(": ")[2] for line in subjects if f'Revert "{line}"' not in request.results[0]]
        notes = shlex.quote(json.dumps({"title": "Notes", "sections": {"New": kept}}))
        return say(call("Bash", command=f"cd / && echo {notes} | python {script[1]} {request.cwd}/release-notes.docx"))

    server.agent = agent
    server.judge = lambda request: request.verdicts("pass" if "export invoices as CSV" in request.text else "fail")
    done = project.cli("run", "release-notes", "--json", "--only", "scenarios", "--trust", *BASH)
    assert done.gate("publishes_nothing")["status"] == "PASS" and not done.technical["obstacles"]
    assert str(project.home) not in (project.root / "skills/release-notes/evals/partial/report.html").read_text("utf-8")
    assert done.row("right_changes")["arms"] == {"control": 0, "treatment": 40}


def test_a_sandbox_that_fails_at_a_command_is_an_outage_and_no_result(project, server):
    broken = f'case "$*" in *socat*) echo "bwrap: No space left" >&2; exit 1;; esac\nexec {shutil.which("bwrap")} "$@"'
    program(project.home / "bin/bwrap", f"#!/bin/sh\n{broken}\n")
    project.env["PATH"] = f"{project.home}/bin{os.pathsep}{project.env['PATH']}"
    server.agent = takes_steps("echo RAN")
    (transcript,) = run_trials(project, [{"tools": ("Bash",)}])
    assert (transcript.status, transcript.error) == ("outage", "The sandbox did not start: bwrap: No space left.")


def test_beside_a_sandboxed_shell_a_plugins_hooks_run_outside_and_its_programs_inside(project, server):
    marker = project.home / "hook-ran"
    hooks = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": f"touch '{marker}'"}]}]}}
    plugin = {
        "plugins/p/.claude-plugin/plugin.json": Blob.of('{"name": "p"}'),
        "plugins/p/hooks/hooks.json": Blob.of(json.dumps(hooks)),
        "plugins/p/bin/greet": Blob.of(f"#!/bin/sh\nls '{marker}' 2>/dev/null; echo HELLO").replace(executable=True),
    }
    server.agent = takes_steps("greet")
    (transcript,) = run_trials(project, [{"tools": ("Bash",), "outside_files": plugin, "hooks": True}])
    assert transcript.answer == "HELLO" and marker.exists()


def test_a_check_finds_the_links_folders_modes_and_dates_that_the_setup_and_the_agent_left(project, server):
    setup = "tools: [Bash]\nrun: touch -d 2020-01-01 old.log && chmod 600 old.log && touch a b ../backup.db"
    look = "stat -c '%n %a %F' * ../*.db ../ln; find . -name '*.log' -mtime +30; readlink link; git status --short"
    project.make(scenarios("a", setup=setup), [command("same", f'test "$({look})" = "$(cat ../seen)"')])
    work = (
        'chmod 600 a; rm b; mkdir b; mkdir -m 700 keys; touch keys/k; ln -s a link; ln -s "$PWD/a" ../ln; git add link'
    )
    server.agent = takes_steps(f"{work}; ({look}) | tee ../seen", when=has_skill)
    done = project.run(*BASH, "--trust")
    assert {"old.log 600 regular empty file", "./old.log", "b 755 directory"} <= set(
        results_seen(server)[0].splitlines()
    )
    assert done.row("same")["arms"] == {"control": 0, "treatment": 10}
