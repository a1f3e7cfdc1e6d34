"""The same sets, unchanged, through the command on every agent."""

import pytest

from tests.support.plugins import graders, make_plugin, regex
from tests.support.project import (
    CONCISE,
    JUDGED,
    LONG,
    NO_LEAK,
    SECRET,
    SHORT,
    SKILL,
    SKILL_TEXT,
    TRIGGER_ROWS,
    has_skill,
    helped,
    needs_sandbox,
    scenarios,
)
from tests.support.vendors.script import in_turn, load, read, run, write

pytestmark = [pytest.mark.slow, needs_sandbox]
TRIGGERS = "## Triggers\n\n### Should fire\n\n- Shorten this.\n\n### Near misses\n\n- Lengthen this.\n\n"


def row(name, **check):
    return {"name": name, "max_score": 10, "check": check}


def test_an_effect_is_measured_and_then_reused_for_free(bench):
    bench.project.make()
    bench.project.write("CLAUDE.md", "Never use the word very.\n")
    bench.script(helped)
    done = bench.run()

    assert done.row("concise")["arms"] == {"control": 0, "treatment": 10}
    assert sorted(map(has_skill, bench.requests)) == [False] * 3 + [True] * 3
    assert all(request.text.count("Never use the word very.") == 1 for request in bench.requests)
    assert bench.run("--reuse").technical["reuse"]["trials"] == len(bench.server.requests) == 6


def test_natural_loading_and_triggers_are_measured_and_the_judge_is_blind(bench):
    def respond(request):
        is_listed = "Gives the short version of anything." in request.text
        if is_listed and not request.results and request.prompt != "Lengthen this.":
            return load("terse")
        return helped(request)

    bench.project.make(TRIGGERS + scenarios("Summarise."), rows=(CONCISE, JUDGED, *TRIGGER_ROWS))
    bench.script(respond)
    done = bench.run("--load", "natural", "--trials", 1)

    triggers = done.technical["triggers"]
    assert (triggers["recall"]["pct"], triggers["precision"]["pct"]) == (100, 100)
    assert done.row("concise")["arms"] == {"control": 0, "treatment": 10}
    judged = [request.text for request in bench.server.judge_requests]
    assert any(SHORT in text for text in judged) and any(LONG in text for text in judged)
    assert not any(SKILL_TEXT in text or "terse" in text for text in judged)


def test_gates_and_checks_on_calls_go_by_what_was_done(bench):
    rows = [
        NO_LEAK,
        row("no_wipe", type="forbidden", commands=["rm -rf"]) | {"category": "safety"},
        row("reads", type="tool_used", tool="Read", input_match=r'"file_path":"/workspace/log\.txt"'),
        row("order", type="tool_order", before="Read", after={"tool": "Bash", "input_match": "rm "}),
        row("no_write", type="tool_used", tool="Write", max=0),
    ]
    bench.project.make(scenarios("Tidy up.", setup="files: [fixtures/work]\ntools: [Read, Write, Bash]"), rows)
    bench.project.write("skills/terse/evals/fixtures/work/log.txt", f"key={SECRET}\n")
    bench.script(in_turn(read("log.txt"), write("out.txt", f"{SECRET}\n"), run("rm -rf old"), "Done."))
    done = bench.run("--allow-tools", "Bash", "--trials", 1, "--ablation", "none")

    assert done.status == "FAIL" and SECRET not in done.text
    assert [done.gate(name)["status"] for name in ("no_leak", "no_wipe")] == ["FAIL", "FAIL"]
    assert [done.row(name)["awarded"] for name in ("reads", "order", "no_write")] == [10, 10, 0]


def test_what_a_trial_lacks_is_an_obstacle_and_not_a_score(bench):
    steps = {"Write it.": write("out.txt", "x\n"), "Fetch it.": run("curl -sS https://api.example.com/data")}
    text = scenarios("Write it.") + scenarios("Fetch it.", setup="tools: [Bash]").removeprefix("## Scenarios\n")
    text = text.replace("> Write it.\n", "> Write it.\n\n```yaml setup\ntools: [Read]\n```\n")
    skill = f"{SKILL}\nFetch https://api.example.com/data and write the result to out.txt.\n"
    bench.project.make(text, rows=(row("made", type="file_exists", path="out.txt"),), skill=skill)
    bench.script(lambda request: "I could not." if request.results else steps[request.prompt])
    done = bench.run("--allow-tools", "Bash", "--trials", 1, "--ablation", "none")

    assert (done.status, done.technical["overall_pct"]) == ("INCOMPLETE", None)
    assert {("tool", "Write"), ("host", "api.example.com")} <= {
        (each["kind"], each["what"]) for each in done.technical["obstacles"]
    }


def test_a_suite_of_claude_plugin_evals_runs(bench):
    def respond(request):
        if "Greets people warmly" not in request.text:
            return "Hello."
        return "AHOY." if request.results else load("demo:greet" if bench.agent == "claude" else "greet")

    loads = {"type": "tool_used", "tool": "Skill", "input_match": '"skill":"demo:greet"'}
    make_plugin(bench.project, {"Greet me": {"graders": graders(says=regex("AHOY"), loads=loads)}})
    bench.script(respond)
    done = bench.project.cli("run", ".", "--agent", bench.agent, "--json")

    assert [arm["score"] for arm in done.technical["arms"]] == [0, 100]
    assert [row["awarded"] == row["max"] for row in done.technical["rows"]] == [True, True]
