"""The scripted server refuses what the real API refuses. If it did not, no other test would mean much."""

import base64

import pytest

from tests.support.documents import png
from tests.support.replies import PromptCache, call, message_for, say
from tests.support.strictness import MODELS, refusal

HELLO = {"role": "user", "content": "Hello."}
GOOD = {"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": [HELLO]}
MARKED = {"type": "text", "text": "Rules. " * 100, "cache_control": {"type": "ephemeral"}}
CLOSED = {"type": "object", "additionalProperties": False}


def with_schema(**schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def with_images(data, times=1, media_type="image/png"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"messages": [{"role": "user", "content": [{"type": "image", "source": source}] * times}]}


def test_images_are_held_to_the_apis_limits():
    wide = png(size=(2001, 1))
    for good in (with_images(png(), 100), with_images(wide, 20), with_images(png(size=(8000, 1)))):
        assert refusal(GOOD | good, MODELS) is None
    bad = {
        "too many": with_images(png(), 101),
        "2000 pixels": with_images(wide, 21),
        "8000 pixels": with_images(png(size=(8001, 1))),
        "5 MB": with_images(png() + bytes(4_000_000)),
        "number of bytes": with_images(png() + bytes(3_000_000), 9),
        "does not match": with_images(png(), media_type="image/jpeg"),
        "one of": with_images(png(), media_type="image/bmp"),
        "Could not process": with_images(png()[:40]),
    }
    for why, change in bad.items():
        assert why in refusal(GOOD | change, MODELS).message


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
