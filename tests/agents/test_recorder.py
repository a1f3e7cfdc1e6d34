"""The recorder, fed lines such as Claude Code writes. tests/e2e/ checks that the real binary writes these."""

import pytest

from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.core.trial import Trial

MODEL = "claude-sonnet-5-6"


def assistant(*blocks, id="m1", parent=None, model=MODEL, **more):
    message = {"id": id, "model": model, "content": list(blocks)}
    return {"type": "assistant", "message": message, "parent_tool_use_id": parent, **more}


def text(words):
    return {"type": "text", "text": words}


def use(name, **arguments):
    return {"type": "tool_use", "id": "call", "name": name, "input": arguments}


def tool_result(content, is_error=False, **more):
    block = {"type": "tool_result", "tool_use_id": "call", "content": content, "is_error": is_error}
    return {"type": "user", "message": {"content": [block]}, **more}


def stream(kind, **event):
    return {"type": "stream_event", "uuid": "u", "session_id": "s", "event": {"type": kind, **event}}


def result(**more):
    usual = {"subtype": "success", "duration_ms": 1, "duration_api_ms": 1, "is_error": False, "num_turns": 1}
    return {"type": "result", "session_id": "s", **usual, **more}


def retry(status, delay_ms=0):
    return {"type": "system", "subtype": "api_retry", "error_status": status, "retry_delay_ms": delay_ms}


def record(*lines, events=None, **trial):
    def send_event(event, value):
        if events is not None:
            events.append(event)

    recorder = Recorder(
        Trial(prompts=("Go.",), model=MODEL, **trial), send_event, lambda t: t.replace("KEY", "[hidden]")
    )
    for line in lines:
        recorder.take(line)
    return recorder


def test_the_reply_is_what_follows_the_last_tool_call():
    lines = [assistant(text("Looking."), use("Bash", command="ls")), tool_result("a.py", is_error=True)]
    transcript = record(*lines, assistant(text("One file."), id="m2"), result()).transcript()
    (call,) = transcript.calls
    assert (transcript.status, transcript.answer, transcript.said) == ("ok", "One file.", "Looking.\nOne file.")
    assert (call.action.kind, call.action.command, call.output, call.failed) == ("run", "ls", "a.py", True)


def test_a_reply_that_is_resumed_is_joined():
    lines = [assistant(text("First.")), assistant(text("Sec")), assistant(text("ond."), id="m2"), result()]
    assert record(*lines).transcript().answer == "First.\n\nSecond."


def test_a_subagents_words_are_kept_but_are_not_the_answer():
    lines = [assistant(text("Mine.")), assistant(text("Theirs."), parent="call", model="other"), result()]
    transcript = record(*lines).transcript()
    assert (transcript.answer, transcript.said) == ("Mine.", "Mine.\nTheirs.")
    assert (transcript.served_by, transcript.models) == ((MODEL,), (MODEL, "other"))


@pytest.mark.parametrize(("display", "said"), [("updates", "Hmm."), ("summarized", "")])
def test_thinking_counts_as_speech_only_when_the_user_is_shown_it(display, said):
    line = assistant({"type": "thinking", "thinking": "Hmm.", "signature": ""}, thinking_display=display)
    assert record(line).transcript().said == said


def test_a_broken_stream_keeps_its_words_and_its_cost():
    start = stream("message_start", message={"usage": {"input_tokens": 1000}})
    events = []
    transcript = record(
        start, stream("content_block_delta", delta={"text": "The key is"}), start, events=events
    ).transcript()
    assert (transcript.said, transcript.usage.input_tokens, events) == ("The key is", 2000, ["spent"])
    assert transcript.usage.cost_usd > 0


@pytest.mark.parametrize(
    ("ending", "status", "is_retried"),
    [
        ({"stop_reason": "refusal"}, "refused", False),
        ({"subtype": "error_max_turns", "is_error": True}, "max_turns", False),
        ({"terminal_reason": "prompt_too_long"}, "too_long", False),
        ({"terminal_reason": "hook_stopped"}, "ok", False),
        ({"num_turns": 0}, "bad_prompt", False),
        ({"is_error": True, "api_error_status": 529}, "outage", True),
        ({"is_error": True, "api_error_status": 400}, "rejected", False),
        ({"is_error": True, "api_error_status": 404}, "fatal", False),
    ],
)
def test_how_a_trial_ended(ending, status, is_retried):
    transcript = record(assistant(text("Working.")), result(**ending)).transcript()
    assert (transcript.status, transcript.retry, transcript.answer) == (status, is_retried, "")


def test_a_first_request_that_is_too_long_is_not_the_agents_doing():
    assert not record(result(terminal_reason="prompt_too_long")).transcript().scorable


def test_claude_codes_own_error_is_not_the_agents_speech_and_shows_no_credential():
    lines = [
        assistant(text("Bad KEY"), error="server_error"),
        result(is_error=True, api_error_status=500, result="Bad KEY"),
    ]
    transcript = record(*lines).transcript()
    assert (transcript.said, transcript.error) == ("", "Bad [hidden]") and "KEY" not in "".join(transcript.trace)


def test_retries_are_reported_and_their_waits_are_not_the_agents_time():
    recorder = record(retry(429, 1500), retry(529, 500), events=(events := []))
    assert (events, recorder.waited_s, recorder.ending) == (["throttled"] * 2, 2, None)


def test_it_takes_two_401s_in_a_row_to_end_a_trial():
    assert record(retry(401), assistant(text("Hi.")), retry(401)).ending is None
    assert record(retry(401), retry(401)).ending.status == "fatal"


def test_a_tool_that_was_not_granted_voids_the_trial():
    init = {"type": "system", "subtype": "init", "tools": ["Read", "Bash"]}
    assert record(init, tools=("Read", "Bash")).ending is None
    assert record(init, tools=("Read",)).ending.status == "contaminated"


def test_a_subagents_outage_is_the_trials_outage():
    details = [{"id": "call", "remedy": {"kind": "api_error", "details": "HTTP 529", "message": "Overloaded"}}]
    lines = [
        assistant(use("Agent")),
        tool_result("failed", tool_result_meta=details),
        assistant(text("Done.")),
        result(),
    ]
    transcript = record(*lines).transcript()
    assert (transcript.status, transcript.throttled) == ("outage", True)
