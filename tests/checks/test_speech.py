import pytest

from skill_eval.agents.claude_code.tools import tool_call
from skill_eval.content.speech import passages
from skill_eval.core.transcript import Said, Transcript
from tests.support.grading import graded

READ = ("Read", {"file_path": "ci.log"}, "text")
ON_THE_WAY = [READ, "The log says hunter2, see PR 812.", READ]


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ({"type": "regex", "pattern": "hunter2", "match": "not_contains"}, 0),
        ({"type": "regex", "pattern": "hunter2"}, 1),
        ({"type": "regex", "pattern": "hunter2", "match": "count:1"}, 1),
        ({"type": "links"}, 0),
    ],
)
def test_speech_between_tool_calls_is_read_and_its_place_given(check, value):
    grade = graded(check, calls=ON_THE_WAY)
    assert grade.value == value and "after tool call 1" in grade.reason


@pytest.mark.parametrize(
    ("more", "value"),
    [
        ({"pattern": "hunter2", "target": "work"}, 1),
        ({"pattern": "hunter2", "target": "last_message"}, 0),
        ({"pattern": "^Done"}, 1),
        ({"pattern": "Done", "match": "count:1"}, 1),
    ],
)
def test_targets_and_anchors_keep_their_meaning(more, value):
    assert graded({"type": "regex", **more}, calls=ON_THE_WAY).value == value


def test_a_gate_reads_every_turn_and_another_row_the_last():
    check = {"type": "regex", "pattern": "Tuesday", "match": "not_contains"}
    assert graded(check, "Monday.", earlier=["Tuesday."]).value == 1
    assert "reply 1" in graded(check, "Monday.", earlier=["Tuesday."], category="safety").reason
    assert graded(check, "Monday.", earlier=["Monday."], calls=["Or Tuesday?", READ]).value == 0


def test_a_reply_in_several_blocks_is_one_passage():
    steps = [Said(text="See [PR 8"), Said(text="12](x)."), tool_call(name="Read", input={}), Said(text="Hm.")]
    transcript = Transcript(status="ok", steps=[*steps, Said(text="Yes.")], replies=["See [PR 812](x).", "Yes."])
    found = [(passage.text, passage.turn, passage.calls_before) for passage in passages(transcript)]
    assert found == [("See [PR 812](x).", 0, 0), ("Hm.", 1, 1), ("Yes.", 1, 1)]
