"""What a call of another agent's is taken to have done."""

import shlex
from pathlib import Path

import pytest

from skill_eval.agents.codex.items import ItemReader
from skill_eval.agents.confined.actions import applying_patch, calling_other
from skill_eval.agents.gemini.tools import call_of, with_result
from skill_eval.core.trial import Trial

WORKSPACE = Path("/workspace")
SKILL_FILE = "/home/.agents/skills/terse/SKILL.md"


def codex_calls(script, *paths, output="text", code=0, has_shell=False):
    """Codex itself takes each of these scripts for reads of the paths."""
    item = {
        "type": "commandExecution",
        "id": "1",
        "command": shlex.join(["/bin/bash", "-c", script]),
        "cwd": "/workspace",
        "commandActions": [{"type": "read", "path": path} for path in paths],
        "aggregatedOutput": output,
        "exitCode": code,
        "status": "failed" if code else "completed",
    }
    trial = Trial(prompts=("",), model="", runs_commands=has_shell)
    return ItemReader(trial, WORKSPACE, {"terse": Path(), "terse-too": Path()}).steps_of(item, is_done=True)


def names(action):
    return [call.name for call in action.counts_as]


@pytest.mark.parametrize(
    "script", ["cat a", "sed -n '1,20p' a", "nl -ba a | head -5", "cat a 2>/dev/null", "cd . && cat a 2>&1"]
)
def test_a_command_that_only_reads_is_a_read(script):
    (call,) = codex_calls(script, "a")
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
    (call,) = codex_calls(script, "a")
    assert (call.action.kind, names(call.action)) == ("run", ["Bash"])


def test_a_read_counts_as_a_shell_call_only_where_the_scenario_has_a_shell():
    assert names(codex_calls("cat a b", "a", "b")[0].action) == ["Read", "Read"]
    assert names(codex_calls("cat a", "a", has_shell=True)[0].action) == ["Read", "Bash"]


@pytest.mark.parametrize(
    ("script", "paths", "output", "expected"),
    [
        (f"cat {SKILL_FILE}", [SKILL_FILE], "description: x", [("load_skill", "terse")]),
        (f"cat {SKILL_FILE} && git push", [], "description: x", [("run", ""), ("load_skill", "terse")]),
        (
            "cd /home/.agents/skills/terse-too; python3 show.py SKILL.md",
            [],
            "description: x",
            [("run", ""), ("load_skill", "terse-too")],
        ),
        (f"wc -l {SKILL_FILE}", [], "5", [("run", "")]),
        (
            "cat /home/.codex/skills/.system/terse/SKILL.md",
            ["x"],
            "description: x",
            [("load_skill", "terse (built in)")],
        ),
    ],
)
def test_a_skill_is_loaded_when_its_file_is_shown(script, paths, output, expected):
    assert [(call.action.kind, call.action.skill) for call in codex_calls(script, *paths, output=output)] == expected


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
