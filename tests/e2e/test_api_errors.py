"""Errors from the API are laid at the right door, for agents and for both routes to the judge."""

import itertools
import json

import pytest

from tests.support import errors
from tests.support.plugins import graders, make_plugin, regex
from tests.support.project import JUDGED, SHORT, scenarios
from tests.support.server import Fail, call, say
from tests.support.trials import ask_judge, run_trials

pytestmark = pytest.mark.slow

KEY = "company-key-4f9a1c77d2"


def use_a_login(project):
    """With no API key, the judge is asked through Claude Code."""
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")


@pytest.mark.parametrize("route", ["direct", "claude_code"])
def test_the_judge_sorts_errors_by_the_same_table(project, server, route):
    stray = iter([errors.UNAUTHORIZED])
    replies = {
        "401": (errors.UNAUTHORIZED, "fatal", "ANTHROPIC_API_KEY"),
        "402": (errors.BILLING, "fatal", "Payment is overdue"),
        "403": (errors.FORBIDDEN, "fatal", "in your region"),
        "404": (errors.UNKNOWN_MODEL, "fatal", "--judge-model"),
        "spend": (errors.SPEND_LIMIT, "fatal", "spend limit"),
        "usage": (errors.USAGE_LIMIT, "fatal", "usage limits"),
        "400": (Fail(400, "invalid_request_error", "odd field"), "rejected", "odd field"),
        "413": (errors.TOO_LARGE, None, "too large"),
        "schemas": (errors.SCHEMA_RATE_LIMIT, "outage", "Too many schemas"),
        "pause": (errors.busy(600), None if route == "direct" else "outage", ""),
        "504": (errors.GATEWAY_TIMEOUT, "outage", ""),
        "event": (errors.ERROR_EVENT, "outage", ""),
        "cut": (say("{", cut=True), "outage", ""),
    }
    server.judge = lambda r: replies[r.prompt][0] if r.prompt in replies else next(stray, r.structured({"ok": True}))
    if route == "claude_code":
        use_a_login(project)
    *failed, recovered = ask_judge(project, [*replies, "stray 401"])
    for (name, (_, kind, words)), reply in zip(replies.items(), failed, strict=True):
        kinds = [word for word in ("fatal", "rejected", "outage") if getattr(reply, word)]
        assert (kinds, reply.value) == ([kind] if kind else [], None) and words in reply.error, name
    assert recovered.value == {"ok": True}


def test_the_direct_judge_has_room_to_think_and_sends_a_real_model_id(project, server):
    def judge(request):
        if request.prompt == "endless":
            return say(stop="max_tokens")
        return say("Let me see.", '{"ok": true}') if request.body["max_tokens"] > 20_000 else say(stop="max_tokens")

    server.judge = judge
    thoughtful, endless = ask_judge(project, ["thoughtful", "endless"], model="sonnet[1m]")
    assert thoughtful.value == {"ok": True} and "ran out of tokens" in endless.error
    assert {request.body["model"] for request in server.requests} == {"claude-sonnet-5-6"}


def test_a_400_that_every_prompt_gets_stops_the_run_and_one_prompts_does_not(project, server):
    project.make(scenarios(*"abcdefgh"))
    odd = Fail(400, "invalid_request_error", "Your plan does not cover this.")
    server.agent = lambda request: odd
    done = project.run()
    assert done.code == 3 and "Your plan does not cover this" in done.json["actions"][0]["detail"]
    assert len({request.cwd for request in server.requests}) <= 8
    server.agent = lambda request: odd if request.prompt == "a" else SHORT
    done = project.run("--trials", "1", "--case", "[abc]")
    assert done.code == 3 and [arm["lost"] for arm in done.technical["arms"]] == [1, 1]


def test_a_subscriptions_limit_stops_the_run_and_says_when_it_resets(project, server):
    use_a_login(project)
    project.env["TZ"] = "UTC"
    project.make(scenarios(*"abcd"))
    server.agent = lambda request: errors.SUBSCRIPTION_LIMIT
    done = project.run()
    assert done.code == 3 and "2100-01-01 00:00" in done.json["actions"][0]["detail"] and len(server.requests) <= 2


def test_a_wait_that_the_api_asks_for_is_not_the_agents_time(project, server):
    replies = iter([errors.busy(9), "Late."])
    server.agent = lambda request: next(replies)
    (late,) = run_trials(project, [{"timeout_s": 8}])
    assert late.answer == "Late."


def test_a_subagents_api_error_is_not_scored_as_the_agents_work(project, server):
    def agent(request):
        if request.prompt.startswith("inner"):
            return errors.BILLING if request.prompt == "inner 402" else errors.SERVER_ERROR
        delegation = call("Agent", description="d", prompt=f"inner {request.prompt}", subagent_type="general-purpose")
        return "I could not find out." if request.results else say(delegation)

    server.agent = agent
    unpaid, down = run_trials(project, [{"prompts": (status,), "tools": ("Agent",)} for status in ("402", "500")])
    assert (unpaid.status, down.status, down.retry) == ("fatal", "outage", True)


@pytest.mark.parametrize("who", ["agent", "judge"])
def test_a_key_that_an_error_repeats_reaches_no_output(project, server, who):
    project.env["ANTHROPIC_API_KEY"] = KEY
    project.make(rows=[JUDGED])
    setattr(server, who, lambda request: Fail(403, "permission_error", f"{request.headers['x-api-key']} may not"))
    done = project.run("--trials", "1", "--junit", "junit.xml")
    written = [path for path in (*project.root.rglob("*"), *project.home.rglob("*.json")) if path.is_file()]
    assert "may not" in done.out and KEY not in done.text
    assert not [path for path in written if KEY.encode() in path.read_bytes()]


def test_trials_served_by_differing_models_are_void_and_are_bought_again(project, server):
    project.make()
    turns = itertools.count()
    server.agent = lambda request: say(SHORT, model="claude-haiku-4-5" if next(turns) else None)
    done = project.run("--trials", "1")
    assert done.status == "INCOMPLETE" and "claude-haiku-4-5" in done.json["actions"][0]["detail"]
    server.agent = lambda request: say(SHORT, model="claude-sonnet-5-6-20261101")
    done = project.run("--trials", "1", "--reuse")
    assert (done.code, len(server.requests)) == (0, 3) and not done.technical["warnings"]


def test_a_gateways_own_name_for_every_request_is_recorded_and_mentioned(project, server):
    project.make(rows=[JUDGED])
    settings = {"env": {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "house-small", "ANTHROPIC_BASE_URL": server.url}}
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").write_text(json.dumps(settings))
    project.env |= {"ANTHROPIC_BASE_URL": f"{server.url}/shell", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1"}
    server.models.add("house-small")
    server.agent = lambda request: say(SHORT, model="house-large")
    done = project.run("--trials", "1")
    assert done.code == 0 and done.technical["scope"]["arms"][0]["models"] == ["house-large"]
    assert any("answered by house-large" in warning for warning in done.technical["warnings"])
    assert {request.body["model"] for request in server.judge_requests} == {"house-small"}
    assert not any("/shell" in request.path or "context_management" in request.body for request in server.requests)


def test_a_cases_own_model_is_the_one_reported(project, server):
    make_plugin(project, {"a": {"execution": {"model": "haiku"}, "graders": graders(said=regex("."))}})
    for flags, model in (([], "claude-haiku-5-5"), (["--model", "opus"], "claude-opus-5-6")):
        server.requests.clear()
        done = project.cli("run", ".", "--json", *flags)
        assert {request.body["model"] for request in server.agent_requests} == {model}
        assert done.technical["scope"]["model"] == model and "sonnet" not in done.json["tested"]
