"""The scripted server refuses what the real API refuses. If it did not, no other test would mean much."""

import pytest

from tests.support.replies import PromptCache, call, message_for, say
from tests.support.strictness import MODELS, refusal

HELLO = {"role": "user", "content": "Hello."}
GOOD = {"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": [HELLO]}
MARKED = {"type": "text", "text": "Rules. " * 100, "cache_control": {"type": "ephemeral"}}
CLOSED = {"type": "object", "additionalProperties": False}


def with_schema(**schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


@pytest.mark.parametrize(
    "change",
    [
        {"colour": "red"},
        {"model": "sonnet[1m]"},
        {"system": [{"type": "text", "text": ""}]},
        {"system": [MARKED] * 5},
        {"temperature": 0},
        {"thinking": {"type": "enabled", "budget_tokens": 2000}},
        {"thinking": {"type": "disabled"}},
        {"tool_choice": {"type": "any"}},
        {"messages": [HELLO, {"role": "assistant", "content": "{"}]},
        with_schema(type="object"),
        with_schema(**CLOSED, properties={"n": {"type": "integer", "minimum": 0}}),
        with_schema(**CLOSED, properties={"child": {"$ref": "#"}}),
        with_schema(**CLOSED, properties={f"p{n}": {"type": "string"} for n in range(25)}),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_bad_request_is_refused(change):
    assert refusal(GOOD, MODELS) is None
    assert refusal(GOOD | change, MODELS).status == (404 if "model" in change else 400)


def test_speech_before_a_call_is_signed_thinking_that_fits_only_its_own_conversation():
    request = GOOD | {"thinking": {"type": "adaptive", "display": "updates"}}
    content = message_for(request, say("Looking.", call("Glob")), PromptCache())["content"]
    assert [block.get("thinking") for block in content] == ["", "Looking.", None]
    later = [{"role": "assistant", "content": content}, HELLO]
    assert refusal(request | {"messages": [HELLO, *later]}, MODELS) is None
    assert "signature" in refusal(request | {"messages": [HELLO | {"content": "Hi."}, *later]}, MODELS).message


def test_a_marked_prefix_is_written_once_and_then_read():
    cache, request = PromptCache(), GOOD | {"system": [MARKED]}
    first, second = cache.usage(request), cache.usage(request)
    assert first["cache_creation_input_tokens"] == second["cache_read_input_tokens"] > second["input_tokens"] > 0
    assert first["cache_read_input_tokens"] == second["cache_creation_input_tokens"] == 0
