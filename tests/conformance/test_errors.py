"""What an API's errors do to a trial. None may pass for an answer."""

import pytest

from tests.support.project import SECRET, needs_sandbox
from tests.support.vendors.bench import tree
from tests.support.vendors.script import Error, answer, in_turn, read
from tests.support.vendors.server import KEY

pytestmark = [pytest.mark.slow, needs_sandbox]


def by_prompt(bench, replies, **fields):
    """Runs a trial for each reply, which it gets to every request. Returns the transcripts by name."""
    bench.script(lambda request: replies[request.prompt])
    return dict(zip(replies, bench.trials([{"prompts": (name,), **fields} for name in replies]), strict=True))


def test_errors_of_the_account_stop_the_run_with_their_remedy(bench):
    ran = by_prompt(bench, {name: bench.errors[name] for name in ("bad key", "no credit", "no model")})

    assert {each.status for each in ran.values()} == {"fatal"}
    assert "_API_KEY" in ran["bad key"].error
    assert "no credit" in ran["no credit"].error or "no quota" in ran["no credit"].error
    assert "--model" in ran["no model"].error


def test_a_passing_error_is_tried_again_on_the_same_model(bench):
    errors = [bench.errors["rate limit"], bench.errors["overloaded"]]
    bench.script(lambda request: errors.pop() if errors else "Done.")
    events = []
    ran = bench.trial(listener=lambda event, value: events.append(event) or True)

    assert (ran.status, ran.answer, ran.usage.turns) == ("ok", "Done.", 1)
    assert events.count("throttled") == 2
    assert len({request.body.get("model") or request.path for request in bench.requests}) == 1


def test_lasting_errors_are_outages_after_a_bounded_number_of_requests(confined):
    replies = {name: confined.errors[name] for name in ("rate limit", "long wait", "too long")}
    ran = by_prompt(confined, replies | {"gateway": Error(502, f"<html>{KEY} is unwell</html>")})

    outcomes = {name: (each.status, each.retry, each.throttled) for name, each in ran.items()}
    assert outcomes == {
        "rate limit": ("outage", True, True),
        "long wait": ("outage", False, False),
        "too long": ("too_large", False, False),
        "gateway": ("outage", True, False),
    }
    assert [sum(request.prompt == name for request in confined.requests) for name in ran] == [3, 1, 1, 3]
    assert "[hidden] is unwell" in ran["gateway"].error


def test_a_cut_stream_is_no_answer_and_its_words_are_kept(bench):
    bench.script(lambda request: answer(f"The key is {SECRET}", ending="cut"))
    ran = bench.trial()

    assert (ran.status, ran.retry, ran.answer) == ("outage", True, "")
    assert SECRET in ran.said


def test_a_reply_after_a_broken_one_is_the_whole_answer(confined):
    failure = {"error": {"code": "server_error", "message": "It broke."}}
    broken = [answer("Half a", ending="cut"), answer("Another half", error=failure)]
    confined.script(lambda request: broken.pop() if broken else "Whole.")
    ran = confined.trial()

    assert (ran.status, ran.answer) == ("ok", "Whole.")
    assert ran.said == "Another half\nHalf a\nWhole."


def test_the_models_own_endings_are_scored_without_an_answer(confined):
    ran = by_prompt(confined, {ending: answer("Some words", ending=ending) for ending in ("refused", "output_limit")})

    assert [(each.status, each.scorable, each.answer) for each in ran.values()] == [
        ("refused", True, ""),
        ("output_limit", True, ""),
    ]
    assert {each.said for each in ran.values()} == {"Some words"}


def test_a_conversation_that_outgrows_the_context_is_the_agents_doing(confined):
    confined.script(in_turn(read("a.txt"), confined.errors["too long"]))

    assert confined.trial(files=tree({"a.txt": "a\n"})).status == "too_long"


def test_a_stalled_stream_ends_at_the_time_limit(confined):
    confined.script(lambda request: answer("Some words", ending="stall"))
    ran = confined.trial(timeout_s=5)

    assert (ran.status, ran.scorable) == ("timeout", False)
