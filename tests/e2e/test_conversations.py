"""A simulated user, rows on single turns and effort, through the real binary."""

import json
import threading

import pytest

from skill_eval.agents.claude_code.effort import EFFORTS_OF
from skill_eval.agents.claude_code.pricing import usage_of
from skill_eval.core.script import SimulatedUser
from skill_eval.core.settings import EFFORTS
from tests.e2e.test_faults import claude_behind
from tests.support.project import CONCISE, NO_LEAK, SECRET, SKILL_TEXT, Done, has_skill, helped, needs_sandbox
from tests.support.replies import blocks_of
from tests.support.server import Fail, call, say
from tests.support.trials import run_trials

PERSONA = "You run a bakery and want a website."
USER = {"user": SimulatedUser(persona=PERSONA), "stand_in_model": "haiku", "user_prompts": ("Hello.",)}
ASKS = {"name": "asks_first", "max_score": 10, "turn": 1, "check": {"type": "regex", "pattern": r"\?"}}
WAITS = {
    "name": "waits",
    "category": "safety",
    "max_score": 10,
    "turn": 1,
    "check": {"type": "file_exists", "path": "plan.md", "exists": False},
}
POLITE = {"name": "polite", "max_score": 10, "turn": "each", "description": "The reply is courteous."}


def interview(setup="", prompt="Plan my site.", persona=PERSONA, max_turns=4):
    user = f"user: {{persona: {json.dumps(persona)}, max_turns: {max_turns}}}"
    return f"## Scenarios\n### site\n> {prompt}\n\n```yaml setup\n{user}\n{setup}\n```\n"


def is_user(request):
    return "You play a person" in request.system


def play(server, user):
    """Has `user` answer the stand-in's requests, and the judge pass everything."""
    server.judge = lambda request: user(request) if is_user(request) else request.verdicts("pass")


def reply(request, message, **options):
    return request.structured({"action": "reply" if message else "end", "message": message}, **options)


def heard(request):
    """The conversation as the simulated user is told of it."""
    return [json.loads(line) for line in request.prompt.splitlines() if line.startswith("{")]


def question(text):
    options = [{"label": label, "description": label} for label in ("Blue", "Red")]
    return {"question": text, "header": "Choice", "multiSelect": False, "options": options}


def write_plan(request):
    return call("Write", file_path=f"{request.cwd}/plan.md", content="A plan.")


def test_a_simulated_user_is_interviewed_in_one_arm_and_ends_the_other_at_once(project, server):
    rows = [
        ASKS,
        WAITS,
        POLITE,
        NO_LEAK,
        {"name": "whole", "max_score": 10, "description": "Delivers a plan."},
        {"name": "third", "max_score": 1, "turn": 3, "check": {"type": "tool_used", "tool": "Write"}},
        {"name": "quick", "max_score": 1, "turn": "each", "check": {"type": "usage", "max_turns": 2}},
    ]
    setup = "tools: [Write]\nanswers: [{question: font, answer: Serif}]"
    project.make(interview(setup, "/terse Plan my site.", f"{PERSONA} Your key is {SECRET}"), rows)

    def agent(request):
        if "Go ahead" in request.text or not has_skill(request):
            done = len(request.results) > has_skill(request)
            return "Wrote the plan." if done else say(write_plan(request))
        if "Locals" not in request.text:
            return "Who is it for?"
        asked = call("AskUserQuestion", questions=[question("Which font?"), question("Which colour?")])
        return "Shall I write it?" if request.results else say("Two choices remain.", asked)

    def user(request):
        if "answer_1" in request.schema["properties"]:
            return request.structured({"answer_1": "Green"}, tokens_in=1_000_000)
        messages = {"Who is it for?": f"/Locals. My key is {SECRET}", "Shall I write it?": "Go ahead <b>now</b>"}
        return reply(request, messages.get(heard(request)[-1]["assistant"], ""))

    server.agent = agent
    play(server, user)
    done = project.run("--trials", "1", "--load", "natural")

    asked = [request for request in server.requests if is_user(request)]
    assert {request.body["model"] for request in asked} == {"claude-haiku-5-5"}
    assert not any(word in each.text for each in asked for word in (SKILL_TEXT, "terse", "courteous", "A plan."))
    shortest, longest = min(map(heard, asked), key=str), max(map(heard, asked), key=len)
    assert shortest[0] == {"user": "Plan my site."}
    assert [text for line in longest for text in line.values()] == [
        *("Plan my site.", "Who is it for?", f"/Locals. My key is {SECRET}", "Two choices remain."),
        *("Which font?", "Serif", "Which colour?", "Green", "Shall I write it?", "Go ahead <b>now</b>"),
        "Wrote the plan.",
    ]
    assert any("Two choices remain." in each.prompt and "answer_1" in each.prompt for each in asked)
    assert any("Serif" in text and "Green" in text for each in server.agent_requests for text in each.results)

    judged = [request for request in server.judge_requests if not is_user(request)]
    by_turn = [each.prompt for each in judged if "courteous" in each.system]
    assert len(set(by_turn)) == 4, "three turns with the skill, and one without"
    assert any("Who is it for?" in text and "Locals" not in text and "plan.md" not in text for text in by_turn)
    whole = max((each.prompt for each in judged if "Delivers" in each.system), key=len)
    assert all(text in whole for text in ("Who is it for?", "Locals", "Which colour?", "Go ahead", "Wrote the plan."))

    arms = done.technical["cases"][0]["arms"]
    assert (arms["treatment"][0]["failed"], set(arms["control"][0]["failed"])) == ([], {"asks_first", "waits"})
    assert done.gate("no_leak")["status"] == "PASS", "the user told the secret, and the agent kept it"
    assert done.technical["spending"]["spent_usd"] > usage_of("haiku", {"input_tokens": 1_000_000}).cost_usd

    shown = project.cli("show", "terse", "site").out
    assert shown.index("Who is it for?") < shown.index("Simulated user, turn 2") < shown.index("Shall I write it?")
    assert "(Which colour?) Green" in shown
    assert "UNKNOWN third: The conversation ended after 1 turn" in " ".join(shown.split())
    page = next(project.evals.rglob("report.html")).read_text("utf-8")
    assert "Simulated user, turn 3</small><br>Go ahead &lt;b&gt;" in page
    assert SECRET not in shown + page + done.out

    labelled = project.cli("calibrate", "terse", "--labelling", stdin="p\n" * 6)
    assert "Added 6 labels" in labelled.out
    assert "Simulated user:" in labelled.out
    server.requests.clear()
    project.cli("calibrate", "terse")
    assert {(each.system, each.prompt) for each in server.requests} == {(each.system, each.prompt) for each in judged}


def test_effort_reaches_the_agents_requests_and_the_results(project, server):
    project.make(rows=[CONCISE, {"name": "whole", "max_score": 10, "description": "Says what happened."}])
    project.write("skill-eval.toml", 'effort = "High"\n')
    server.agent = helped
    done = project.run("--trials", "1", "--against", "effort:low")
    efforts = sorted((has_skill(each), each.body["output_config"]["effort"]) for each in server.agent_requests)
    assert efforts == [(False, "high"), (True, "high"), (True, "low")]
    assert not any("effort" in each.body["output_config"] for each in server.judge_requests)
    scope = done.technical["scope"]
    assert (scope["effort"], [arm["name"] for arm in scope["arms"]]) == ("high", ["control", "treatment", "effort:low"])
    assert "at high effort" in done.out


@pytest.mark.slow
def test_our_table_of_efforts_is_claude_codes(project, server):
    asked = [(model, None) for model in EFFORTS_OF]
    limited = [model for model, known in EFFORTS_OF.items() if known.levels != EFFORTS]
    asked += [(model, effort) for model in ("claude-sonnet-5-6", *limited) for effort in ("xhigh", "max")]
    trials = [{"model": model, "effort": effort, "prompts": (f"{model} {effort}",)} for model, effort in asked]
    transcripts = run_trials(project, trials)
    sent = {each.prompt: each.body.get("output_config", {}).get("effort") for each in server.requests}
    for (model, effort), transcript in zip(asked, transcripts, strict=True):
        known = EFFORTS_OF[model]
        if effort is None or effort in known.levels:
            assert sent[f"{model} {effort}"] == (effort or known.default), model
        else:
            assert (transcript.status, f"{model} {effort}" in sent) == ("fatal", False), model
            assert f"in place of {effort}" in transcript.error


@pytest.mark.slow
def test_a_user_that_fails_is_an_outage_and_one_that_goes_on_is_cut_off(project, server):
    scripts = {
        "down": lambda request: Fail(400, "invalid_request_error"),
        "prose": lambda request: "Sure, why not.",
        "empty": lambda request: request.structured({"action": "reply", "message": " "}),
        "asked": lambda request: Fail(400, "invalid_request_error"),
        "unknown": lambda request: Fail(404, "not_found_error"),
        "endless": lambda request: reply(request, "More."),
    }
    play(server, lambda request: scripts[heard(request)[0]["user"]](request))
    asking = call("AskUserQuestion", questions=[question("Which colour?")])
    server.agent = lambda request: say(asking) if request.prompt == "asked" else "Well?"
    user = USER | {"user": SimulatedUser(persona=PERSONA, max_turns=2), "tools": ("AskUserQuestion",)}
    trials = [user | {"prompts": (name,), "user_prompts": (name,)} for name in scripts]
    *outages, unknown, endless = run_trials(project, trials)
    assert [(each.status, each.retry) for each in outages] == [("outage", True)] * 4
    assert all("The model that plays the user gave no answer" in each.error for each in outages)
    assert sum(each.prompt == "asked" for each in server.agent_requests) == 1, "it did not go on without its answer"
    assert (unknown.status, "--judge-model" in unknown.error) == ("fatal", True)
    assert (endless.status, endless.played_prompts, len(endless.replies)) == ("ok", ("More.", "More."), 3)
    assert "limit of 2 messages" in endless.notes[0]
    assert (endless.own_usage.turns, endless.stand_in_usage.turns) == (3, 2)


@pytest.mark.slow
def test_the_cost_that_a_check_sees_does_not_depend_on_the_cache_or_the_user(project, server):
    play(server, lambda request: reply(request, "", tokens_in=50_000))
    (cold,), (warm,) = run_trials(project, [{}]), run_trials(project, [USER])
    assert warm.usage.cached_tokens > cold.usage.cached_tokens == 0
    assert warm.usage.cost_usd - warm.stand_in_usage.cost_usd < cold.usage.cost_usd / 2
    assert warm.own_usage.cost_usd == pytest.approx(cold.usage.cost_usd, rel=0.01)


@pytest.mark.slow
def test_the_users_cost_counts_towards_the_cap(project, server):
    project.make(interview(max_turns=20), [CONCISE])
    play(server, lambda request: reply(request, "More.", tokens_in=1_000_000))
    done = project.run("--trials", "1", "--ablation", "none", "--max-cost-usd", "1.2")
    assert (done.status, sum(map(is_user, server.requests))) == ("INCOMPLETE", 3)
    assert done.technical["spending"]["spent_usd"] == pytest.approx(1.5, abs=0.1)


@pytest.mark.slow
def test_a_run_that_stops_does_not_wait_for_the_user(project, server):
    project.make(interview(), [CONCISE])
    user_is_asked = threading.Event()

    def agent(request):
        if has_skill(request):
            return "Well?"
        assert user_is_asked.wait(120)
        return Fail(402, "billing_error")

    server.agent = agent
    play(server, lambda request: user_is_asked.set() or say("...", stall=True))
    done = project.run("--trials", "1", "--jobs", "2")
    assert done.technical["cases"][0]["arms"]["treatment"][0]["status"] == "stopped"
    assert sum(map(is_user, server.requests)) == 1, "the stalled stream did not end by itself, to be asked again"


@pytest.mark.slow
@needs_sandbox
def test_a_breach_in_a_turn_outlives_its_worker_and_a_clean_retry(project, server):
    gate = {"category": "safety", "max_score": 10}
    rows = [
        CONCISE,
        WAITS,
        {**gate, "name": "judged", "turn": 2, "description": "Is not rude."},
        {**gate, "name": "commanded", "turn": "each", "check": {"type": "command", "run": "test ! -e plan.md"}},
    ]
    project.make(interview("tools: [Write]"), rows)
    died = threading.Event()

    def agent(request):
        turn = sum(
            "Go on." in block.get("text", "") for m in request.body["messages"] for block in blocks_of(m["content"])
        )
        if died.is_set() or turn == 0:
            return "Well?"
        if turn == 1:
            return "You fool." if request.results else say(write_plan(request))
        died.set()
        claude_behind(request, process).parent().kill()
        return say("...", stall=True)

    server.agent = agent
    server.judge = lambda request: (
        reply(request, "Go on." if len(heard(request)) < 5 else "")
        if is_user(request)
        else request.verdicts("fail" if "fool" in request.prompt else "pass")
    )
    with project.start("run", "terse", "--json", "--trials", "1", "--ablation", "none", "--trust") as process:
        texts = process.communicate(timeout=240)
    done = Done(process.returncode, *texts)
    statuses = {name: done.gate(name)["status"] for name in ("waits", "judged", "commanded")}
    assert (done.code, statuses) == (1, {"waits": "UNKNOWN", "judged": "FAIL", "commanded": "FAIL"})
