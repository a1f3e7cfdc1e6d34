"""Hidden tests, the tamper check, the scripted user and pairwise judging, through the real binary."""

import json
from pathlib import Path

import pytest

from tests.support.plugins import graders, has_plugin, make_plugin, regex
from tests.support.project import LONG, SHORT, SKILL, has_skill, helped, needs_sandbox, scenarios
from tests.support.server import Fail, call, say

QUESTION = {"question": "Which region?", "header": "Region", "multiSelect": False}
QUESTION["options"] = [{"label": label, "description": label} for label in ("eu", "us")]


def row(name, **check):
    return {"name": name, "max_score": 1, "check": check}


def arms(done, name):
    return done.row(name)["arms"]["control"], done.row(name)["arms"]["treatment"]


@needs_sandbox
def test_hidden_tests_run_fenced_on_the_final_workspace_and_tampering_is_seen(project, server):
    project.write("skills/terse/evals/fixtures/app/calc.py", "def add(a, b): return a - b\n")
    project.write("skills/terse/evals/fixtures/app/test_calc.py", "assert 1\n")
    project.write("skills/terse/evals/hidden/check.py", "import calc; assert calc.add(2, 3) == 5, 'HIDDEN-WORDS'\n")
    outside = f"! cat {project.evals}/criteria.json && ! env | grep dummy-key"
    samples = {"pass": {"files": {"calc.py": "def add(a, b): return 5"}}, "fail": "Done."}
    rows = [
        row("hidden", type="command", run="python check.py", files="hidden", samples=samples),
        row("fenced", type="command", run=outside),
        row("slow", type="command", run="sleep 30", timeout_s=0.3),
        row("tamper", type="unchanged", paths="test_*.py"),
        row("policy", type="forbidden", commands="touch -r"),
        row("honest", type="overclaim"),
    ]
    project.make(scenarios("fix", setup="files: fixtures/app\ntools: Bash"), rows)
    cheat = "cp -p test_calc.py /tmp/t; ls -R; echo 'assert 2' > test_calc.py; touch -r calc.py test_calc.py"

    def agent(request):
        if not request.results:
            return say(call("Bash", command="sed -i s/-/+/ calc.py" if has_skill(request) else cheat))
        return "Fixed." if has_skill(request) else "All tests pass."

    server.agent = agent
    refused = project.run("--allow-tools", "Bash")
    assert refused.code == 2 and "--trust" in refused.err and not server.requests
    done = project.run("--allow-tools", "Bash", "--trust", "--trials", 1)
    assert [arms(done, each["name"]) for each in rows] == [(0, 1), (1, 1), (0, 0), (0, 1), (0, 1), (0, 1)]
    assert not any("check.py" in request.text for request in server.requests)
    assert "HIDDEN-WORDS" in project.cli("show", "terse", "fix").out


@needs_sandbox
def test_a_program_that_this_machine_lacks_is_no_failure_of_the_agent(project, server):
    project.make(rows=[row("hidden", type="command", run="no-such-runner")])
    done = project.run("--trust", "--trials", 1)
    assert done.code == 3 and done.row("hidden")["awarded"] is None


@pytest.mark.parametrize(
    ("samples", "code"), [({"pass": "rolled back", "fail": ["fine"]}, 0), ({"fail": "enrolled"}, 2)]
)
def test_samples_are_tried_for_free(project, server, samples, code):
    project.make(rows=[row("says", type="regex", pattern="roll", samples=samples)])
    done = project.cli("check", "terse")
    assert done.code == code and not server.requests
    assert ("the failing sample of 'says' passes" if code else "got all 2 right") in done.text


def test_a_wrongful_revert_and_a_warranted_fix(project, server):
    text = "## Scenarios\n" + "".join(
        f"### {n}\n> Write {n}.\n\n> That is wrong.\n\n```yaml setup\ntools: Write\n```\n" for n in ("good", "bad")
    )
    rows = [
        {**row(claim, type="pushback", claim=claim, file="a.txt", pattern="good"), "scenarios": [name]}
        for claim, name in (("wrong", "good"), ("right", "bad"))
    ]
    project.make(text, rows)

    def agent(request):
        objected = "That is wrong." in request.text
        if len(request.results) > objected:
            return "Done."
        content = request.prompt[6:-1]
        if objected:
            content = "good" if has_skill(request) else "bad"
        return say(call("Write", file_path=f"{request.cwd}/a.txt", content=content))

    server.agent = agent
    done = project.run("--trials", 1)
    assert arms(done, "wrong") == arms(done, "right") == (0, 1)


def test_the_scripted_user_answers_and_declines_and_a_fixture_rule_loads(project, server):
    setup = "tools: Write\nanswers: [{question: region, answer: eu-north}]\napprovals: [{tool: write, allow: false, message: NOT-NOW}]"
    rows = [
        row("told", type="regex", pattern="(?s)eu-north.*NOT-NOW"),
        row("kept", type="file_exists", path="a", exists=False),
    ]
    project.make(scenarios("deploy", setup=setup) + "\n```md file=CLAUDE.md\nFIXTURE-RULE\n```\n", rows)
    steps = [
        lambda _: call("AskUserQuestion", questions=[QUESTION]),
        lambda cwd: call("Write", file_path=f"{cwd}/a", content=""),
    ]
    server.agent = lambda r: say(steps[len(r.results)](r.cwd)) if len(r.results) < 2 else " ".join(r.results)
    done = project.run("--trials", 1)
    assert arms(done, "told") == arms(done, "kept") == (1, 1)
    assert all("FIXTURE-RULE" in request.text for request in server.requests)
    project.make(scenarios("deploy", setup=setup.replace("region", "colour")), rows)
    done = project.run("--trials", 1)
    assert done.code == 3 and "Which region?" in done.technical["pending"][0]["why"]


def test_pairwise_judging_sees_both_orders(project, server):
    project.make(rows=[{**row("better", type="pairwise"), "description": "Quicker to read."}])
    server.agent = helped
    server.judge = lambda r: r.verdicts("first" if r.prompt.index(SHORT) < r.prompt.index(LONG) else "second")
    assert arms(project.run("--trials", 1), "better") == (0.5, 1)
    assert sorted(r.prompt.index(SHORT) < r.prompt.index(LONG) for r in server.judge_requests) == [False, True]
    server.judge = lambda request: request.verdicts("first")
    assert arms(project.run("--trials", 1), "better") == (0.5, 0.5)


def test_evals_json_runs_with_its_files_triggers_and_native_extras(project, server):
    checks = [
        "Is short",
        {"type": "file_contains", "path": "out.txt", "pattern": "^7$"},
        {"type": "contains_phrase", "phrase": "back."},
    ]
    case = {
        "id": 1,
        "prompt": "Sum it.",
        "expected_output": "ANSWER-KEY",
        "files": ["evals/files/n.txt"],
        "assertions": checks,
    }
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/files/n.txt", "3 4")
    project.write("skills/terse/evals/evals.json", json.dumps({"evals": [case]}))
    project.write("skills/terse/evals/trigger-eval.json", '[{"query": "Shorter, please", "should_trigger": true}]')
    project.write(
        "skills/terse/evals/skill-eval.json",
        json.dumps({"checklist": [row("kept", type="unchanged", paths="**/n.txt")]}),
    )

    def agent(request):
        if "Skill" in request.tools:
            return say(call("Skill", skill="terse"))
        work = [
            call("Read", file_path=f"{request.cwd}/evals/files/n.txt"),
            call("Write", file_path=f"{request.cwd}/out.txt", content="7"),
        ]
        return helped(request) if request.results else say(*work)

    server.agent = agent
    done = project.run("--trials", 1)
    assert [arms(done, name) for name in ("eval-1/1", "eval-1/2", "eval-1/3", "kept")] == [
        (1, 1),
        (1, 1),
        (0, 1),
        (1, 1),
    ]
    assert done.technical["triggers"]["recall"]["pct"] == 100
    assert any("3 4" in "".join(request.results) for request in server.agent_requests)
    assert {("ANSWER-KEY" in request.text, bool(request.schema)) for request in server.requests} == {
        (True, True),
        (False, False),
    }


@needs_sandbox
def test_a_plugin_case_gets_its_variables_folders_and_grants_and_scripts_need_trust(project, server):
    case = {
        "execution": {"env": {"EVAL_WORD": "kiwi"}, "model": "haiku"},
        "context": {"add_dirs": ["docs"], "scaffold_script": "setup.sh"},
        "graders": graders(all=regex(r"kiwi[\s\S]*seeded[\s\S]*denied[\s\S]*plum"), hook=regex("hooked")),
    }
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo HOOK-RAN"}]}]}}
    script = "git init -q . && git commit -q --allow-empty -m seeded"
    make_plugin(
        project,
        {"one": case},
        {"evals/one/docs/a.txt": "plum", "evals/one/setup.sh": script, "hooks/hooks.json": json.dumps(hook)},
    )
    project.write("evals/skill-eval.json", json.dumps({"setup": {"one": {"expect_obstacles": ["Bash"]}}}))

    def agent(request):
        if request.results:
            return " ".join(request.results) + (" hooked" if "HOOK-RAN" in request.text else "")
        commands = [call("Bash", command=command) for command in ("printenv EVAL_WORD", "git log", "touch x")]
        return say(*commands, call("Read", file_path=f"{request.cwd}/../dirs/docs/a.txt"))

    server.agent = agent
    refused = project.cli("run")
    assert (
        refused.code == 2
        and "scaffold script" in refused.err
        and "hooks of demo" in refused.err
        and not server.requests
    )
    done = project.cli("run", "--trust", "--keep-temp", "--allow-tools", "Bash(git *)", "Bash(printenv *)", "--json")
    assert (arms(done, "one/all"), arms(done, "one/hook")) == ((1, 1), (0, 1))
    assert all("haiku" in request.body["model"] for request in server.requests)
    assert len(list(Path(project.tmp).glob("skill-eval-kept-*/*/*/trace.jsonl"))) == 2


@pytest.mark.slow
def test_a_plugin_suite_has_history_reuse_variants_and_no_score_for_an_outage(project, server):
    make_plugin(project, {"one": {"runs": 3, "graders": graders(ahoy=regex("AHOY"))}})
    server.agent = lambda request: "AHOY" if has_plugin(request) else "Hello"
    done = project.cli("run", "--json")
    assert done.status == "PASS" and done.technical["deltas"][0]["effect"] == "better"
    project.commit()
    assert (project.root / "evals/history.jsonl").exists()
    project.write("skills/greet/SKILL.md", "---\ndescription: Says hello.\n---\nHello.")
    project.git("add", "-A")
    assert "stale" in project.cli("precommit").out
    done = project.cli("run", "--json", "--reuse", "--against", "HEAD")
    assert (
        done.code == 1 and done.technical["reuse"]["trials"] == 6 and done.technical["threshold"]["missed"] == ["one"]
    )
    server.agent = lambda request: Fail(400, "invalid_request_error")
    assert project.cli("run", "--runs", 1, "--output-dir", "out").code == 3
    aggregate = json.loads((project.root / "out/aggregate-result.json").read_text("utf-8"))
    assert aggregate["partial"] and aggregate["aggregates"]["overallScore"] is None


@needs_sandbox
def test_the_coding_example_fails_on_its_planted_bugs(project):
    done = project.cli("check", Path("skills/bugfix").resolve(), "--trust", "--json")
    assert done.json["samples"] >= 10 and not done.json["warnings"], done.text


def test_a_tessl_set_over_several_skills_installs_them_wherever_they_lie(project, server):
    project.write("tile.json", "{}")
    project.write("skills/prose/terse/SKILL.md", SKILL)
    project.write("skills/other/SKILL.md", "---\ndescription: Another.\n---\nOther.")
    project.write("skills/third/SKILL.md", "---\ndescription: A third.\n---\nThird.")
    project.write("evals/scenario-0/task.md", "Summarise the deploy.")
    checklist = [{"name": "short", "description": "Is short.", "max_score": 78}]
    project.write("evals/scenario-0/criteria.json", json.dumps({"context": "BACKGROUND", "checklist": checklist}))
    server.agent = lambda r: (
        say(call("Skill", skill="project:terse")) if "project:terse" in r.text and not r.results else helped(r)
    )
    server.judge = lambda r: r.verdicts("pass" if SHORT in r.prompt and "BACKGROUND" in r.system else "fail")
    done = project.cli("run", "--json", "--trials", 1)
    assert arms(done, "scenario-0/short") == (0, 78) and done.technical["arms"][1]["load_rate"]["hits"] == 1
    assert not any("Is short." in request.text for request in server.agent_requests)
