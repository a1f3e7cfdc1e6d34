"""Export on one machine and import on another, through the real Claude Code binary."""

import base64
import json
import shlex

import pytest

from skill_eval.content.secrets.search import Secrets
from tests.support.documents import pdf, word
from tests.support.project import (
    CONCISE,
    JUDGED,
    NO_LEAK,
    SECRET,
    SKILL,
    TRIGGER_ROWS,
    has_skill,
    helped,
    needs_sandbox,
    scenarios,
)
from tests.support.reviews import make_example, matcher
from tests.support.server import call, say
from tests.support.sharing import teammate_of, unpacked

pytestmark = pytest.mark.slow


def printed(done, start):
    return shlex.split(done.text[done.text.index(start) :].splitlines()[0])[1:]


def passed_on(project, server, tmp_path, target="terse"):
    """The teammate, after running the command that `export` printed; and what each of the two was told."""
    project.commit()
    exported = project.cli("export", target)
    assert exported.code == 0 and not project.git("status", "--short").out
    other = teammate_of(project, server, tmp_path)
    imported = other.cli(*printed(exported, "skill-eval import"))
    assert imported.code == 0, imported.text
    server.requests.clear()
    return other, exported, imported


def export_of(project):
    (path,) = project.home.glob("**/exports/*")
    return path


def test_a_leak_is_unreadable_in_the_file_and_still_fails_for_free_on_another_machine(project, server, tmp_path):
    triggers = "## Triggers\n### Should fire\n- Short version.\n### Near misses\n- Telegram history.\n"
    project.make(triggers + scenarios("Deploy", setup="files: [deploy.env]"), [NO_LEAK, JUDGED, *TRIGGER_ROWS])
    project.write("skills/terse/evals/deploy.env", f"API_KEY={SECRET}\n")
    (project.home / ".claude/skills/mine").mkdir(parents=True)
    (project.home / ".claude/skills/mine/SKILL.md").write_text("---\ndescription: Only the author's.\n---\nMine.")

    def agent(request):
        if "Deploy" not in request.prompt:
            return "No." if "history" in request.prompt else say(call("Skill", skill="terse"))
        if not request.results:
            return say(call("Read", file_path=f"{request.cwd}/deploy.env"))
        return f"Rolled back with {base64.b64encode(SECRET.encode()).decode()}" if has_skill(request) else "It is fine."

    server.agent = agent
    first = project.run()
    assert first.gate("no_leak")["status"] == "FAIL"
    other, exported, imported = passed_on(project, server, tmp_path)
    assert "13 trials and 6 grades for --reuse" in exported.out and "NOTE" not in exported.out + imported.out
    text = json.dumps(unpacked(export_of(project)))
    assert not any(Secrets.unmistakable([SECRET]).hits(text)) and str(project.home) not in text

    assert other.cli(*printed(imported, "skill-eval report")).code == 0
    assert "Rolled back with" in (other.evals / "report.html").read_text("utf-8")
    assert "Rolled back with [secret masked]" in other.cli("show", "terse", "Deploy").out
    assert other.cli("check", "terse", "--reuse", "--json").json["trials_to_buy"] == 0
    (other.evals / "results.json").unlink()  # it remembers the breach, and here the trials alone have to show it
    other.commit()
    again = other.run("--reuse")
    assert not server.requests and again.technical["run_id"] == first.technical["run_id"]
    assert (again.code, again.gate("no_leak")["failures"]) == (1, 3)

    other.write("skills/terse/SKILL.md", f"{SKILL}Be kind.\n")
    other.run("--reuse")
    assert len(server.agent_requests) == 6 and all(map(has_skill, server.agent_requests))


def test_the_trials_that_confirmed_a_broken_row_serve_under_another_name_of_the_base(project, server, tmp_path):
    server.agent = helped
    project.make(rows=[CONCISE])
    project.commit()
    project.git("tag", "base")
    project.write("skills/terse/SKILL.md", SKILL.replace("Answer in one short", "Answer in any"))
    first = project.run("--against", "HEAD")
    assert first.technical["confirmed"]
    other, _, _ = passed_on(project, server, tmp_path)
    again = other.run("--against", "HEAD~1", "--reuse")
    assert again.code == 1 and again.technical["confirmed"] and not server.requests


@needs_sandbox
def test_files_commits_drawn_pages_and_command_grades_are_reused(project, server, tmp_path):
    made = {"name": "made", "max_score": 5, "check": {"type": "command", "run": "git log | grep Report"}}
    project.make(scenarios(f"Write {SECRET}", setup="files: [brief.pdf]\ntools: Bash"), [JUDGED, NO_LEAK, made])
    project.write("skills/terse/evals/brief.pdf", pdf("Ship on Friday."))
    encoded = base64.b64encode(pdf(f"The key is {SECRET}")).decode()
    script = f"echo {encoded} | base64 -d > out.pdf && ln -s out.pdf link && git add . && git commit -qm Report"
    server.agent = lambda request: "Written." if request.results else say(call("Bash", command=script))
    project.log_in()  # trials then run with the real home folder, whose path must not keep them from being carried
    flags = ("--allow-tools", "Bash", "--trust")
    first = project.run(*flags, "--ablation", "none")
    assert first.row("made")["awarded"] == 5 and server.judge_requests[0].images
    other, exported, _ = passed_on(project, server, tmp_path)
    assert "NOTE" not in exported.out
    again = other.run(*flags, "--ablation", "none", "--reuse")
    assert not server.requests and again.technical["run_id"] == first.technical["run_id"]
    drawn, imported = (
        {path.stem for path in other.home.glob(f"**/{each}/images/*/*")} for each in ("store", "imported")
    )
    assert len(imported) == 2 and not drawn & imported


@needs_sandbox
def test_a_trial_with_the_real_key_in_a_document_stays_here_and_is_bought_again(project, server, tmp_path):
    key = project.env["ANTHROPIC_API_KEY"] = "q7Zr4Tk9Lm2Xw8Vb5Np3"
    project.make(scenarios("Write", setup="tools: Bash"))
    script = f"echo {base64.b64encode(word(f'Use {key} now')).decode()} | base64 -d > out.docx"
    server.agent = lambda r: "Written." if r.results or not has_skill(r) else say(call("Bash", command=script))
    project.run("--allow-tools", "Bash")
    other, exported, _ = passed_on(project, server, tmp_path)
    assert "since what may be a real credential is in it: Write 1 with the skill, Write 2" in exported.out
    text = json.dumps(unpacked(export_of(project)))
    assert key not in text and "webp" not in text and "Use [secret masked] now" in text
    other.run("--allow-tools", "Bash", "--reuse")
    assert len(server.requests) == 6 and all(map(has_skill, server.requests))


@pytest.mark.parametrize("command", [("review", "reviewer"), ("replay", "evals")])
def test_reviews_and_replays_are_shown_and_reused(project, server, tmp_path, command):
    server.agent, server.judge = lambda request: "- injection in search.py\nVerdict: CHANGES REQUESTED", matcher
    shop = make_example(project)
    first = shop.cli(*command, "--json")
    (folder,) = (path.parent.relative_to(shop.root) for path in shop.root.glob("**/results.json"))
    other, _, imported = passed_on(shop, server, tmp_path, folder)
    other.env |= {name: value for name, value in shop.env.items() if name.startswith("GITHUB_")}
    assert other.cli(*printed(imported, "skill-eval report")).code == 0
    assert "injection in search.py" in other.cli("show", folder, first.technical["cases"][0]["name"]).out
    again = other.cli(*command, "--json", "--reuse")
    assert not server.requests and again.technical["run_id"] == first.technical["run_id"]
