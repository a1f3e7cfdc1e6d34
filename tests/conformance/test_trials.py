"""A trial goes in, and a transcript in common terms comes out."""

import re

import pytest

from skill_eval.agents.registry import agent_for
from skill_eval.core.settings import Settings
from tests.support.project import SKILL, SKILL_TEXT, needs_sandbox
from tests.support.vendors.bench import ALL_TOOLS, READ_TOOLS, tree
from tests.support.vendors.script import answer, delegate, edit, in_turn, load, read, run, search, write

pytestmark = [pytest.mark.slow, needs_sandbox]
INSTALLED = {"context": tree({".claude/skills/terse/SKILL.md": SKILL, ".claude/skills/terse/more.md": "More rules.\n"})}
INSTALLED |= {"tools": (*READ_TOOLS, "Skill"), "skills": ("terse",)}


def test_each_call_is_recorded_by_what_it_did(bench):
    bench.script(
        in_turn(
            answer("I look first.", read("notes.txt")),
            search("second"),
            edit("notes.txt", "first line", "changed line"),
            write("new.txt", "made\n"),
            run("echo $GREETING; echo more > ran.txt; exit 3"),
            "All done.",
        )
    )
    files = tree({"notes.txt": "first line\nsecond line\n"})
    ran = bench.trial(files=files, tools=ALL_TOOLS, variables={"GREETING": "hello there"})

    assert (ran.status, ran.error, ran.answer) == ("ok", "", "All done.")
    assert ran.steps[0].text == "I look first."
    reading, searching, editing, writing, running = ran.calls
    assert [call.action.kind for call in ran.calls] == ["read", "search", "write", "write", "run"]
    assert [call.failed for call in ran.calls] == [False, False, False, False, True]
    assert reading.action.paths == editing.action.paths == ("/workspace/notes.txt",)
    assert "first line" in reading.output and "second line" in searching.output
    assert "first line" in editing.action.old_text and "changed line" in editing.action.new_text
    assert (writing.action.new_text, writing.action.old_text) == ("made\n", None)
    assert running.action.command == "echo $GREETING; echo more > ran.txt; exit 3"
    assert running.output.strip() == "Exit code 3\nhello there"
    assert ran.changes == {"new.txt": b"made\n", "notes.txt": b"changed line\nsecond line\n", "ran.txt": b"more\n"}
    assert (ran.usage.turns, ran.usage.input_tokens, ran.usage.output_tokens) == (6, 6000, 120)
    assert len(bench.server.requests) == 6


def test_each_turn_has_its_reply_and_its_files(bench):
    def respond(request):
        if "Again." not in request.text:
            return "One." if request.results else write("a.txt", "1\n")
        return "Two." if len(request.results) > 1 else write("b.txt", "2\n")

    bench.script(respond)
    ran = bench.trial(prompts=("Begin.", "Again."), tools=(*READ_TOOLS, "Write"))

    assert ran.replies == ("One.", "Two.")
    assert ran.turn_starts == (2,)
    assert ran.checkpoints == ({"a.txt": b"1\n"},)
    assert ran.changes.keys() == {"a.txt", "b.txt"}


def test_instructions_and_prompts_arrive_as_text(bench):
    instructions = 'Mail @alice about {env:HOME} and {file:/etc/hostname}, with "${PATH}".'
    prompts = ["/init the project", "/nothing like it", "$memory show", "Read @/etc/passwd"]
    ran = bench.trials([{"prompts": (prompt,), "instructions": instructions} for prompt in prompts])

    assert [each.answer for each in ran] == ["Done."] * len(prompts)
    assert sorted(request.prompt.lstrip("\u200b") for request in bench.requests) == sorted(prompts)
    assert all(instructions in request.text and "root:x:" not in request.text for request in bench.requests)


def test_an_installed_skill_is_listed_and_its_loading_is_seen(bench):
    bench.script(in_turn(load("terse"), read(".claude/skills/terse/more.md"), "Done."))
    ran = bench.trial(**INSTALLED)

    first, second, _ = bench.requests
    assert "Gives the short version of anything." in first.text and SKILL_TEXT not in first.text
    assert SKILL_TEXT in second.text
    assert ran.offered and ran.skills_called == ["terse"]
    assert "More rules." in ran.calls[-1].output


def test_a_trigger_prompt_ends_when_the_skill_fires(bench):
    bench.script(lambda request: load("terse") if request.prompt == "Fire." else "No need.")
    fired, quiet = bench.trials(
        [{"prompts": (text,), "stop_when_fired": True, **INSTALLED} for text in ("Fire.", "Stay.")]
    )

    assert (fired.status, fired.fired("terse")) == ("ok", True)
    assert (quiet.status, quiet.fired("terse")) == ("ok", False)
    assert len(bench.requests) == 2


def test_a_skill_that_is_not_listed_costs_no_request(confined):
    ran = confined.trial(**INSTALLED | {"context": tree({".claude/skills/terse/SKILL.md": "No frontmatter.\n"})})

    assert (ran.status, ran.offered) == ("fatal", False)
    assert confined.requests == []


def test_a_trial_ends_at_its_limit_of_turns(bench):
    bench.script(lambda request: read(f"{len(request.results)}.txt"))
    ran = bench.trial(max_turns=2)

    assert (ran.status, ran.answer, len(bench.requests)) == ("max_turns", "", 2)
    assert [call.failed for call in ran.calls] == [True, True]


def test_a_paused_trial_that_is_stopped_makes_no_further_request(bench):
    bench.script(lambda request: answer("Reading.", read("a.txt")))
    ran = bench.trial(files=tree({"a.txt": "a\n"}), listener=lambda event, value: event != "paused")

    assert (ran.status, ran.said, len(bench.requests)) == ("stopped", "Reading.", 1)
    assert ran.usage.input_tokens == 1000


def test_what_the_program_refuses_or_fails_to_do_is_recorded_too(bench):
    script = "cat > a.py <<'EOF'\nprint('made', 1 + 1)\nEOF\necho \"$(python3 a.py)\""
    bench.script(in_turn(run("rm -rf build"), run(script), edit("a.py", "no such line", "x"), "Done."))
    ran = bench.trial(tools=ALL_TOOLS, files=tree({"build/x": "1\n"}))

    removing, scripted, editing = ran.calls
    assert (removing.action.command, ran.changes["build/x"]) == ("rm -rf build", None)
    assert "made 2" in scripted.output
    assert (editing.action.kind, editing.failed) == ("write", True)


def test_a_plugins_skill_is_found_where_it_lies_and_called_by_its_full_name(confined):
    def respond(request):
        if len(request.results) != 1:
            return "Done." if request.results else load("terse")
        folder = re.findall(r"/[\w./-]+/skills/terse", request.text) or [
            f"{request.text.split('`r0` = `')[1].split('`')[0]}/terse"
        ]
        return read(f"{folder[-1]}/../../shared.md")

    confined.script(respond)
    files = tree({"plugins/kit/skills/terse/SKILL.md": SKILL, "plugins/kit/shared.md": "Shared rules.\n"})
    ran = confined.trial(**INSTALLED | {"context": {}, "outside_files": files})

    assert [each.input for each in ran.calls[0].action.counts_as] == [{"skill": "kit:terse"}]
    assert "Shared rules." in ran.calls[1].output


def test_the_built_in_skills_are_those_that_the_warning_knows(confined):
    confined.trial(tools=(*READ_TOOLS, "Skill"))
    listed = re.findall(r"<name>(.+?)</name>|^- ([\w-]+): .*\(file: ", confined.requests[0].text, re.MULTILINE)

    assert sorted(map("".join, listed)) == sorted(agent_for(Settings.of(agent=confined.agent)).built_in_skills)


def test_a_subagents_calls_are_recorded_and_it_has_no_more_tools_than_the_agent(bench):
    def subagent(request):
        last = (
            answer(("complete_task", {"result": {"response": "Helped."}}))
            if "complete_task" in request.tools
            else "Helped."
        )
        return in_turn(read("a.txt"), run("echo made > b.txt"), last)(request)

    def respond(request):
        if "Hello." not in request.text:
            return subagent(request)
        waits = [answer(("wait_agent", {"timeout_ms": 120_000}))] if "wait_agent" in request.tools else []
        return in_turn(delegate("Read a.txt."), *waits, "Done.")(request)

    bench.script(respond)
    ran = bench.trial(tools=(*READ_TOOLS, "Agent"), files=tree({"a.txt": "planted text\n"}), max_turns=3)

    assert (ran.replies, ran.changes) == (("Done.",), {})
    calls = {call.action.kind: call for call in ran.calls}
    assert "delegate" in calls and "planted text" in calls["read"].output
    assert calls["run"].action.command == "echo made > b.txt"
    assert ran.usage.input_tokens == 1000 * len(bench.requests)
