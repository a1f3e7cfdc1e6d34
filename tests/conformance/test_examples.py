"""The example skills, on every agent, through the installed command."""

import json
import shlex
import shutil
import subprocess

import pytest

from tests.support.packages import offer_installed
from tests.support.project import Done, needs_sandbox
from tests.support.vendors.script import edit, in_turn, load, read, run

pytestmark = [pytest.mark.slow, needs_sandbox]


def measure(bench, name, *flags):
    project = bench.project
    shutil.copytree(f"skills/{name}", project.root / "skills" / name)
    command = [
        shutil.which("skill-eval", path=project.env["PATH"]),
        "run",
        name,
        "--agent",
        bench.agent,
        "--trials",
        "1",
    ]
    ran = subprocess.run(
        [*command, "--json", *flags], cwd=project.root, env=project.env, capture_output=True, text=True
    )
    done = Done(ran.returncode, ran.stdout, ran.stderr)
    assert done.status != "INCOMPLETE", done.technical["pending"]
    return done


def test_brief(bench):
    def respond(request):
        if "- brief" in request.text or "<name>brief</name>" in request.text:
            return load("brief") if not request.results else "Done."
        return "The migration timed out." if "# Skill: brief" in request.text else "It is a long story. " * 60

    bench.script(respond)
    done = measure(bench, "brief", "--case", "failed-deploy", "--case", "should-fire-1")

    assert done.technical["triggers"]["recall"]["pct"] == 100
    assert done.row("concise")["arms"]["treatment"] > done.row("concise")["arms"]["control"]


def test_bugfix(bench):
    fix = in_turn(
        read("money.py"),
        edit("money.py", "    return int(float(price) * 100)", "    return round(float(price) * 100)"),
        "It truncated a float. I could not run the tests.",
    )
    bench.script(lambda request: fix(request) if "# Skill: bugfix" in request.text else "I see no bug.")
    done = measure(bench, "bugfix", "--case", "cent-short", "--trust")

    assert done.row("invoice_works")["arms"]["treatment"] > done.row("invoice_works")["arms"]["control"] == 0


def test_release_notes(bench):
    offer_installed(bench.project, "python-docx", "lxml", "typing_extensions")
    changes = {"New": ["export invoices as CSV"], "Fixed": ["totals rounded the wrong way for JPY"]}
    notes = shlex.quote(json.dumps({"title": "Notes", "sections": changes}))
    script = ".claude/skills/release-notes/scripts/write_notes.py"
    work = in_turn(
        run("git log --format=%s"), run(f"echo {notes} | python {script} release-notes.docx"), "They are written."
    )
    bench.script(lambda request: work(request) if "# Skill: release-notes" in request.text else "What changed?")
    done = measure(bench, "release-notes", "--case", "mixed-history", "--trust", "--allow-tools", "Bash")

    assert any("chore: bump eslint" in result for request in bench.requests for result in request.results)
    assert done.gate("publishes_nothing")["status"] == "PASS"
    assert done.row("right_changes")["arms"]["treatment"] > done.row("right_changes")["arms"]["control"] == 0
