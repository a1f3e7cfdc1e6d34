"""What each vendor's errors and streams are taken to mean."""

import pytest

from skill_eval.agents.confined.access import Access, Api
from skill_eval.agents.confined.api_errors import ApiError, failure_of
from skill_eval.agents.confined.model_reply import ModelReply, reader_for
from skill_eval.agents.confined.model_request import ModelRequest
from tests.support.vendors.apis import Chat, Google, Responses
from tests.support.vendors.errors import ANTHROPIC, GOOGLE, OPENAI
from tests.support.vendors.script import Error, answer

MEANINGS = {
    "bad key": ("fatal", False),
    "no credit": ("fatal", False),
    "no model": ("fatal", False),
    "subscription": ("fatal", False),
    "region": ("fatal", False),
    "rate limit": ("outage", True),
    "overloaded": ("outage", True),
    "long wait": ("outage", False),
    "too long": ("too_long", False),
}
APIS = [
    (Responses, "/responses", {"model": "m-1", "input": []}),
    (Chat, "/chat/completions", {"model": "m-1", "messages": []}),
    (Google, "/models/m-1:streamGenerateContent", {"contents": []}),
]


def failure(error):
    return failure_of(
        ApiError.of(error.status, error.body, error.headers.get("retry-after", "")), "m", "--model", "Fix it.", False
    )


def streamed(api, path, body, reply):
    read = ModelReply()
    for event in api(body, path).events(reply):
        reader_for(path)(read, event)
    return read


@pytest.mark.parametrize(("name", "error"), [item for table in (OPENAI, GOOGLE, ANTHROPIC) for item in table.items()])
def test_an_error_has_one_meaning_whichever_vendor_words_it(name, error):
    found = failure(error)
    assert (found.status, found.retry) == MEANINGS[name]


@pytest.mark.parametrize("errors", [OPENAI, GOOGLE])
def test_the_wait_is_read_from_the_error(errors):
    assert failure(errors["rate limit"]).wait_s == 0.02


@pytest.mark.parametrize(
    "body", ["<html>Bad gateway</html>", [], None, {"error": "down"}, [{"error": {"message": "down"}}]]
)
def test_an_error_of_any_form_is_an_outage(body):
    assert failure(Error(502, body)).retry


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("ending", "expected"), [("ok", "ok"), ("refused", "refused"), ("output_limit", "output_limit"), ("cut", None)]
)
def test_a_stream_gives_its_words_and_its_ending(api, ending, expected):
    read = streamed(*api, answer("Some words.", ending=ending))

    assert (read.text, read.ending, read.model) == ("Some words.", expected, "m-1")
    assert ending == "cut" or (read.usage.input_tokens, read.usage.output_tokens) == (1000, 20)


@pytest.mark.parametrize("api", APIS)
def test_an_error_inside_a_stream_is_understood(api):
    read = streamed(*api, answer("Some", error=OPENAI["no credit"].body))

    assert failure_of(read.error, "m", "--model", "", False).status == "fatal"


@pytest.mark.parametrize(
    "body",
    [
        {
            "input": [
                {"type": "function_call", "name": "bash", "arguments": '{"command": "ls"}'},
                {"type": "function_call_output", "output": "a"},
            ]
        },
        {
            "messages": [
                {"tool_calls": [{"function": {"name": "bash", "arguments": '{"command": "ls"}'}}]},
                {"role": "tool", "content": "a"},
            ]
        },
        {
            "messages": [
                {"content": [{"type": "tool_use", "name": "bash", "input": {"command": "ls"}}]},
                {"content": [{"type": "tool_result", "content": [{"type": "text", "text": "a"}]}]},
            ]
        },
        {
            "contents": [
                {"parts": [{"functionCall": {"name": "bash", "args": {"command": "ls"}}}]},
                {"parts": [{"functionResponse": {"response": {"content": "a"}}}]},
            ]
        },
    ],
)
def test_the_calls_so_far_are_read_from_a_request_in_every_form(body):
    assert [(call.name, call.input, call.output) for call in ModelRequest({}, body).calls] == [
        ("bash", {"command": "ls"}, "a")
    ]


def test_credentials_are_taken_out_of_an_error():
    api = Api(url="", key="my-own-key", headers={"account": "account-77"}, source="", fix="")
    said = "my-own-key account-77 sk-proj-****wxyz https://me:pw@proxy"

    assert (
        Access(name="", command=(), apis={"": api}).redact(said) == "[hidden] [hidden] [hidden] https://[hidden]@proxy"
    )
