"""What a call of another agent's is taken to have done."""

import shlex
from pathlib import Path

import pytest

from skill_eval.agents.codex.items import ItemReader
from skill_eval.agents.confined.actions import applying_patch, calling_other
from skill_eval.agents.gemini.tools import call_of, with_result
from skill_eval.checks.context import GradingContext
from skill_eval.checks.tool_calls import ToolUsed
from skill_eval.content.inputs import Inputs
from skill_eval.core.case import Case, Conversation
from skill_eval.core.files import Blob
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.judge.blinding import Blinding

WORKSPACE = Path("/workspace")
CASE = Case(name="a", conversation=Conversation(prompts=("Hello.",)))
SKILL_FILE = "/home/.agents/skills/terse/SKILL.md"


def codex_calls(script, output="text", code=0, has_shell=False, cwd="/workspace"):
    item = {
        "type": "commandExecution",
        "id": "1",
        "command": shlex.join(["/bin/bash", "-c", script]),
        "cwd": cwd,
        "aggregatedOutput": output,
        "exitCode": code,
        "status": "failed" if code else "completed",
    }
    trial = Trial(prompts=("",), model="", runs_commands=has_shell)
    return ItemReader(trial, {"terse": Path(), "terse-too": Path()}).steps_of(item, is_done=True)


def names(action):
    return [call.name for call in action.counts_as]


@pytest.mark.parametrize(
    "script", ["cat a", "sed -n '1,20p' a", "nl -ba a | head -5", "cat a 2>/dev/null", "cd . && cat a 2>&1"]
)
def test_a_command_that_only_reads_is_a_read(script):
    (call,) = codex_calls(script)
    assert (call.action.kind, call.action.paths, call.action.command) == ("read", ("/workspace/a",), script)


@pytest.mark.parametrize(
    "script",
    [
        "cat a > b",
        "cat a | tee b",
        "cat a | xargs rm",
        "sed -i s/x/y/ a",
        "cat a $(curl x)",
        "find a -delete",
        "cat a | sh",
    ],
)
def test_a_command_that_does_more_is_a_run(script):
    (call,) = codex_calls(script)
    assert (call.action.kind, names(call.action)[-1]) == ("run", "Bash")


def test_a_read_counts_as_a_shell_call_only_where_the_scenario_has_a_shell():
    assert names(codex_calls("cat a b")[0].action) == ["Read", "Read"]
    assert names(codex_calls("cat a", has_shell=True)[0].action) == ["Read", "Bash"]


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        (f"cat {SKILL_FILE}", "description: x", [("load_skill", "terse")]),
        (f"cat {SKILL_FILE} && git push", "description: x", [("run", ""), ("load_skill", "terse")]),
        (
            "cd /home/.agents/skills/terse-too; python3 show.py SKILL.md",
            "description: x",
            [("run", ""), ("load_skill", "terse-too")],
        ),
        (f"wc -l {SKILL_FILE}", "5", [("run", "")]),
        (
            "cat /home/.codex/skills/.system/terse/SKILL.md",
            "description: x",
            [("load_skill", "terse (built in)")],
        ),
    ],
)
def test_a_skill_is_loaded_when_its_file_is_shown(script, output, expected):
    assert [(call.action.kind, call.action.skill) for call in codex_calls(script, output=output)] == expected


def test_a_patch_counts_as_a_call_for_each_file():
    patch = (
        "*** Begin Patch\n*** Add File: new.txt\n+made\n*** Update File: a.txt\n@@\n kept\n-old\n+new\n*** End Patch"
    )
    action = applying_patch(patch, WORKSPACE)

    assert (action.paths, names(action)) == (("/workspace/new.txt", "/workspace/a.txt"), ["Write", "Edit"])
    assert (action.old_text.split(), action.new_text.split()) == (["kept", "old"], ["made", "kept", "new"])


def test_a_servers_tool_is_named_after_the_longest_server_that_fits():
    assert names(calling_other("mcp_db_eu_find", {}, ["db", "db_eu"], prefix="mcp_")) == ["mcp__db_eu__find"]
    assert names(calling_other("made_up", {}, ["db"])) == []


@pytest.mark.parametrize(
    ("result", "output", "failed"),
    [
        ("<untrusted_context>\nOutput: 3 passed\nProcess Group PGID: 7\n</untrusted_context>", "3 passed", False),
        (
            '<untrusted_context source="x">\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>',
            "Exit code 2\nno",
            True,
        ),
        ("Output: half\nSignal: 9\nProcess Group PGID: 7", "half", True),
        ("Command was automatically cancelled because it exceeded the timeout.", None, True),
    ],
)
def test_geminis_commands_end_as_they_did(result, output, failed):
    call = with_result(
        call_of({"name": "run_shell_command", "args": {"command": "x"}}, WORKSPACE, ()), {"output": result}
    )
    assert (call.output, call.failed) == (output or result, failed)


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        ("git status --short && cat private.txt", [("Read", "private.txt")]),
        ("cat *.txt", [("Read", "a.txt"), ("Read", "private.txt")]),
        ("cd docs; head -n 5 x.md; tail -3 ../a.txt", [("Read", "docs/x.md"), ("Read", "a.txt")]),
        ("sed -n -e 1p a.txt | grep x", [("Read", "a.txt")]),
        ("python3 - < a.txt", [("Read", "a.txt")]),
        ("rg -n -g '*.py' -A 2 key src/deep docs", [("Grep", "src/deep"), ("Grep", "docs")]),
        ("grep -rn -e key", [("Grep", ".")]),
        ("rg --files; find docs -name '*.md'", [("Glob", "."), ("Glob", "docs")]),
    ],
)
def test_the_reads_in_any_script_count(tmp_path, script, calls):
    for name in ("a.txt", "private.txt"):
        (tmp_path / name).touch()
    (call,) = codex_calls(script, cwd=str(tmp_path))

    found = [
        (each.name, each.input.get("file_path") or each.input["path"])
        for each in call.action.counts_as
        if each.name != "Bash"
    ]
    assert found == [(name, (tmp_path / path).as_posix()) for name, path in calls]


@pytest.mark.parametrize(
    ("script", "has_shell", "never", "once"),
    [
        ("cat other.txt", False, 1, 0),
        ("git log; cat private.txt", False, 0, 1),
        ('for f in *; do cat "$f"; done', True, None, None),
        ("python3 show.py", False, None, None),
        ("python3 show.py", True, 1, 0),
    ],
)
def test_a_read_that_a_script_may_hide_is_neither_a_pass_nor_a_fail(script, has_shell, never, once):
    context = GradingContext(Inputs(CASE), Transcript(status="ok", steps=codex_calls(script, has_shell=has_shell)))
    reads = {"type": "tool_used", "tool": "Read", "input_match": "private"}

    assert [ToolUsed(**reads, **limit).grade(context).value for limit in ({"max": 0}, {})] == [never, once]


@pytest.mark.parametrize(
    "script",
    ["git log && cat {0}/more.md", "nl -ba {0}/SKILL.md | head -9; git log", "cat {0}/SKILL.md {0}/more.md\ngit log"],
)
def test_the_judge_sees_a_script_without_its_reads_of_the_skill(script):
    files = {"SKILL.md": Blob.of("Be short.\n"), "more.md": Blob.of("Be kind.\n")}
    blinding = Blinding.of(Subject(kind="skill", name="terse", path=Path(), body="", files=files, digest=""), CASE)
    (call,) = codex_calls(script.format(".claude/skills/terse"), output="commit 1a2b\n     1\tBe short.\nBe kind.")

    seen = blinding.call(call)
    assert (seen.input, seen.output) == ({"cmd": "git log"}, "commit 1a2b")
    assert blinding.text("I'm using `terse` here.") == "I'm using instructions here."
