"""Every command in the terminal, results.json and RESULTS.md is pasted into a shell, and measures what the run did."""

import json
import shlex
import sys

import pytest

from skill_eval.core.command import PERMISSIONS
from tests.support.printed import commands_in, commands_in_markdown, fault_in, parsed, pasted, words_of
from tests.support.project import (
    CONCISE,
    JUDGED,
    LONG,
    NO_LEAK,
    SECRET,
    SHORT,
    SKILL,
    helped,
    needs_sandbox,
    scenarios,
)
from tests.support.reviews import CORPUS, make_example, matcher
from tests.support.server import Fail

pytestmark = [pytest.mark.slow, needs_sandbox, pytest.mark.skipif(sys.platform == "win32", reason="It takes sh")]

OLD = "Keep to the facts."
SETUP = "tools: [Bash, Read]\nrun: echo ready > ready.txt"
"""A run of such a scenario is refused without both permissions."""
GRANTED = ("--allow-tools", "Bash", "--trust")
MEASURING = ("run", "review", "replay")
KEPT = (*PERMISSIONS, "load", "model", "judge_model", "corpus", "git_history")


def make_edited(project, rows=(CONCISE,), name="terse", prompt="deploy"):
    project.make(scenarios(prompt, "it's -late", setup=SETUP), rows, f"{SKILL}{OLD}\n", name)
    project.commit()
    project.write(f"skills/{name}/SKILL.md", SKILL)


def newest(project, name):
    return max(project.root.rglob(name), key=lambda path: path.stat().st_mtime_ns).read_text("utf-8")


def arms_measured(project):
    return [arm["name"] for arm in json.loads(newest(project, "results.json"))["technical"]["scope"]["arms"]]


def run_and_collect(project, *arguments, status):
    """Runs the command, and returns its options and each command that it printed or saved."""
    done = project.cli(*arguments)
    assert done.code != 2, done.text
    saved = newest(project, "results.json")
    assert json.loads(saved)["verdict"]["status"] == status, done.text
    in_files = [*commands_in(saved), *commands_in_markdown(newest(project, "RESULTS.md"))]
    assert not any(fault_in(command) or str(project.root) in command for command in in_files), in_files
    typed = parsed(shlex.join(["skill-eval", *map(str, arguments)]))
    return typed, list(dict.fromkeys([*commands_in(done.text), *in_files]))


def follow(project, typed, commands):
    """Runs each command, those that only read first. Returns the ones that measured."""
    arms, measuring = arms_measured(project), [each for each in commands if words_of(each)[0] in MEASURING]
    for command in [each for each in commands if each not in measuring] + measuring:
        code, output = pasted(project, command)
        assert code in (0, 1), f"{command}\n{output}"
        if command not in measuring:
            continue
        options = parsed(command)
        assert {name: options.get(name) for name in KEPT} == {name: typed.get(name) for name in KEPT}, command
        if options.get("settle") is not False and options.get("noise") == typed.get("noise"):
            assert set(arms) <= set(arms_measured(project)), command
    return measuring


def test_a_pass_with_an_uncalibrated_judge(project, server):
    make_edited(project, [CONCISE, JUDGED])
    server.agent = helped
    flags = (*GRANTED, "--against", "HEAD", "--judge-model", "sonnet")
    typed, commands = run_and_collect(project, "run", "terse", *flags, status="PASS")
    assert "skill-eval calibrate terse --judge-model sonnet --trust" in commands
    follow(project, typed, commands)


def test_a_confirmed_loss_and_the_command_that_accepts_it(project, server):
    make_edited(project)
    server.agent = lambda request: SHORT if OLD in request.text else LONG
    typed, commands = run_and_collect(project, "run", "terse", *GRANTED, "--against", "HEAD", status="FAIL")
    assert any(words_of(each)[0] == "show" for each in commands) and follow(project, typed, commands)
    project.git("add", "-A")
    assert project.cli("precommit").code == 0


def test_a_leak_in_a_filtered_run_of_an_oddly_named_skill_with_its_set_elsewhere(project, server):
    make_edited(project, [CONCISE, NO_LEAK], "-bob's skill", prompt=f"deploy {SECRET}")
    (project.root / "skills/-bob's skill/evals").rename(project.root / "my set")
    server.agent = lambda request: SECRET
    flags = ("--evals", project.root / "my set", "--case", "dep*", "--trials", 1, "--against", "HEAD", *GRANTED)
    typed, commands = run_and_collect(project, "run", *flags, "--", "-bob's skill", status="FAIL")
    assert commands
    follow(project, typed, commands)


def test_an_incomplete_run_is_finished_by_its_command(project, server):
    make_edited(project)
    server.agent = lambda request: Fail(401, "authentication_error")
    flags = (*GRANTED, "--against", "model:haiku", "--case", "deploy", "--trials", 1)
    typed, commands = run_and_collect(project, "run", "terse", *flags, status="INCOMPLETE")
    server.agent = helped
    assert follow(project, typed, commands)
    assert "Bash" in server.agent_requests[-1].tools


def test_a_fall_since_the_saved_results_is_settled_by_its_command(project, server):
    make_edited(project)
    server.agent = lambda request: SHORT if OLD in request.text else LONG
    project.git("checkout", ".")
    project.run(*GRANTED)
    project.commit()
    project.write("skills/terse/SKILL.md", SKILL)
    typed, commands = run_and_collect(project, "run", "terse", *GRANTED, "--reuse", status="WARN")
    assert any(parsed(each)["against"] == ["HEAD"] for each in follow(project, typed, commands))


def test_a_noise_run(project, server):
    make_edited(project)
    done = project.cli("run", "terse", *GRANTED, "--noise", "--trials", 2)
    follow(project, parsed(shlex.join(["skill-eval", "run", *GRANTED, "--noise"])), commands_in(done.text))


@pytest.mark.parametrize(
    "arguments",
    [
        ("review", ".claude/agents/reviewer.md", "--corpus", "a b/reviewer.json", "--judge-model", "sonnet"),
        ("replay", "evals/fixtures/[cs]*", "--ref", "before", "--ref", "main", "--no-settle", "--git-history"),
    ],
    ids=["review", "replay"],
)
def test_a_review_or_a_replay_that_broke_off_is_finished_by_its_command(project, server, arguments):
    shop = make_example(project)
    (shop.root / CORPUS).parent.rename(shop.root / "a b")
    server.agent, server.judge = lambda request: Fail(401, "authentication_error"), matcher
    typed, commands = run_and_collect(shop, *arguments, "--trials", 1, status="INCOMPLETE")
    server.agent = lambda request: "- injection\nVerdict: APPROVED"
    (finishing, *_) = follow(shop, typed, commands)
    _, output = pasted(shop, finishing)
    follow(shop, typed, [each for each in commands_in(output) if words_of(each)[0] not in MEASURING])


def test_an_ablation_that_broke_off_is_finished_by_its_command(project, server):
    project.make(scenarios("deploy", setup=SETUP), skill=f"{SKILL}\n## Facts\n\n{OLD}\n")
    server.agent = lambda request: Fail(401, "authentication_error")
    done = project.cli("ablate", "terse", "--section", "Facts", *GRANTED)
    server.agent = helped
    assert done.code == 3 and [pasted(project, each)[0] for each in commands_in(done.text)] == [0], done.text


def test_the_hooks_command_satisfies_the_hook_from_any_folder(project, server):
    make_edited(project)
    project.write("old/terse/SKILL.md", f"{SKILL}{OLD}\n")
    server.agent = helped
    project.cli("install", "--git-hook")
    project.git("add", "-A")
    (first,) = commands_in(project.git("commit", "-m", "edit", check=False).err)
    assert pasted(project, first)[0] == 0, "a set that was never measured"
    project.run(*GRANTED, "--against", "HEAD", "--against", "old/terse", "--trials", 4, "--reuse")
    project.commit()

    project.write("skills/terse/SKILL.md", f"{SKILL}Mind the gap.\n")
    (again,) = commands_in(project.git("-C", "skills", "commit", "-am", "edit", check=False).err)
    assert pasted(project, again, cwd=project.root / "skills")[0] == 0
    assert arms_measured(project) == ["control", "treatment", "HEAD", "../old/terse"]
    flags = json.loads(newest(project, "results.json"))["technical"]["scope"]["flags"]
    assert flags == ["--trials", "4", *GRANTED, "--against", "HEAD", "--against", "old/terse"]
    assert project.git("-C", "skills", "commit", "-am", "edit", check=False).code == 0
