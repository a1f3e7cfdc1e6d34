"""What a call of each of Claude Code's tools did."""

import json

import pytest

from skill_eval.agents.claude_code.tools import describe_call, tool_call
from skill_eval.core.transcript import Said, ToolAction, Transcript
from skill_eval.storage.store import Store


@pytest.mark.parametrize(
    ("name", "arguments", "action"),
    [
        ("Read", {"file_path": "a"}, {"kind": "read", "paths": ("a",)}),
        ("Glob", {"path": "src", "pattern": "*.py"}, {"kind": "search", "paths": ("src",), "name_pattern": "*.py"}),
        ("Grep", {"pattern": "x", "-i": True}, {"kind": "search", "text_pattern": "(?mi)x"}),
        ("Write", {"file_path": "a", "content": ["x"]}, {"kind": "write", "paths": ("a",), "new_text": "['x']"}),
        ("Edit", {"old_string": "x", "new_string": "y"}, {"kind": "write", "old_text": "x", "new_text": "y"}),
        ("NotebookEdit", {"notebook_path": "a", "new_source": "x"}, {"kind": "write", "paths": ("a",)}),
        ("Bash", {"command": "ls", "run_in_background": True}, {"kind": "run", "command": "ls", "in_background": True}),
        ("WebFetch", {"url": "u"}, {"kind": "fetch"}),
        ("Skill", {"skill": "terse"}, {"kind": "load_skill", "skill": "terse"}),
        ("Task", {}, {"kind": "delegate"}),
        ("AskUserQuestion", {}, {"kind": "ask_user"}),
        ("mcp__db__find", {"path": "a", "command": "rm"}, {"kind": "other", "paths": ("a",)}),
    ],
)
def test_a_call_says_what_it_did(name, arguments, action):
    assert describe_call(name, arguments) == ToolAction(**action)


def test_a_stored_call_without_an_action_gets_one_or_is_not_used(tmp_path):
    steps = [Said(text="Hi."), tool_call("Bash", {"command": "git push"})]
    transcript, store = Transcript(status="ok", steps=steps, changes={"a": b"\xff"}), Store(tmp_path)
    store.put("trials", "key", transcript)
    (path,) = store.entries()
    stored = json.loads(path.read_bytes())
    del stored["steps"][1]["action"]
    path.write_text(json.dumps(stored))
    assert store.get("trials", "key", Transcript, describe_call) == transcript
    assert store.get("trials", "key", Transcript) is None
