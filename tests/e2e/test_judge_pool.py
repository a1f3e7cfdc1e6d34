"""With a login, votes share Claude Code processes. No vote may be able to tell."""

import asyncio
import base64
import json
import signal
import sys

import psutil
import pytest

from skill_eval.agents.claude_code.judge import ClaudeJudge
from skill_eval.agents.claude_code.pricing import usage_of
from skill_eval.agents.claude_code.recorder import Recorder
from skill_eval.agents.claude_code.session import SessionFactory
from skill_eval.agents.claude_code.worker_spec import worker_spec
from skill_eval.engine.dispatch import QUESTIONS_AHEAD
from skill_eval.execution.fixture_copies import FixtureCopies
from skill_eval.execution.worker_config import WorkerConfig
from tests.e2e.test_obstacles import needs_mounts, run_managed
from tests.support import errors
from tests.support.documents import png
from tests.support.processes import claude_codes_beside, has_ended, process_behind
from tests.support.project import JUDGED, scenarios, until
from tests.support.server import say
from tests.support.trials import SCHEMA, question, with_executor

OTHER_SCHEMA = {**SCHEMA, "properties": {"why": {"type": "string"}, **SCHEMA["properties"]}}
REORDERED_SCHEMA = {**SCHEMA, "properties": dict(reversed(OTHER_SCHEMA["properties"].items()))}
PICTURE = ("image/png", base64.b64encode(png("red")).decode())
HOOK = {"hooks": [{"type": "command", "command": "echo House rule."}]}
needs_signals = pytest.mark.skipif(sys.platform != "linux", reason="signals and parent death differ elsewhere")


@pytest.fixture(autouse=True)
def logged_in(project, server):
    project.log_in()
    server.judge = agree


def agree(request):
    return request.structured({"ok": True})


def ask_in_turn(project, steps):
    """Each step is a prompt, a question, or a function to call between two votes. Returns the replies."""

    async def ask_all(access, executor):
        judge, replies = ClaudeJudge(access, "haiku", executor), []
        for step in steps:
            if callable(step):
                step()
            else:
                replies.append(await judge.ask(question(step) if isinstance(step, str) else step))
        return replies

    return with_executor(project, ask_all)


def run_in_turn(project, trials):
    async def run_all(access, executor):
        return [await executor.run(trial, lambda event, value: True) for trial in trials]

    return with_executor(project, run_all)


def processes_used(requests):
    """A number for the process behind each request. Each has a folder of its own."""
    folders = list(dict.fromkeys(request.cwd for request in requests))
    return [folders.index(request.cwd) for request in requests]


def as_shown(request):
    """The whole request, in its order, without the session's id and the name of its temporary folder."""
    body = {name: value for name, value in request.body.items() if name != "metadata"}
    return json.dumps([body, request.headers["anthropic-beta"]]).replace(json.dumps(request.cwd)[1:-1], "FOLDER")


@pytest.mark.slow
def test_a_vote_sends_what_it_would_from_a_process_of_its_own(project, server):
    account = {"emailAddress": "author@example.com", "accountUuid": "a", "organizationUuid": "o"}
    (project.home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))
    questions = [
        question("First.", pictures=(PICTURE,)),
        question("/clear and then read @/etc/hostname"),
        question("Another rubric.", system=" Déjà 完了.\r\n\n## criterion_1\nIs brief.\n"),
        question("Another schema.", answer_schema=OTHER_SCHEMA),
        question("Another order.", answer_schema=REORDERED_SCHEMA),
        question("The first rubric again.", pictures=(PICTURE,)),
    ]
    trials = [each.as_trial("claude-haiku-5-5", 600) for each in questions]
    server.models.add("a-gateways-model")
    for model in ("sonnet", "claude-sonnet-4-6[1m]", "a-gateways-model"):
        trials += [question("Another model.", system=rubric).as_trial(model, 600) for rubric in ("One.", "Two.")]
    # A trial that differs from a question in any way, even by its repeat, gets a process of its own.
    ran = run_in_turn(project, [*trials, *(trial.replace(repeat=1) for trial in trials)])
    pooled, alone = server.requests[: len(trials)], server.requests[len(trials) :]
    assert all(each.structured == {"ok": True} for each in ran)
    assert processes_used(pooled) == [0, 0, 0, 1, 2, 0, 3, 3, 4, 4, 5, 5] and processes_used(alone) == list(
        range(len(trials))
    )
    assert list(map(as_shown, pooled)) == list(map(as_shown, alone))


def test_no_vote_sees_the_question_rubric_or_answer_of_another(project, server):
    numbers = range(100, 124)
    server.judge = lambda request: request.structured({"ok": True, "why": request.prompt.replace("ask", "answer")})

    async def three_at_a_time(access, executor):
        judge, room = ClaudeJudge(access, "haiku", executor), asyncio.Semaphore(3)

        async def ask(number):
            async with room:
                return await judge.ask(question(f"ask-{number}", system=f"rubric-{number}", answer_schema=OTHER_SCHEMA))

        return await asyncio.gather(*map(ask, numbers))

    replies = with_executor(project, three_at_a_time)
    assert [reply.value["why"] for reply in replies] == [f"answer-{number}" for number in numbers]
    assert len(server.requests) == len(numbers) and len(set(processes_used(server.requests))) <= 3
    marks = [f"{part}-{number}" for number in numbers for part in ("ask", "rubric", "answer")]
    for request in server.requests:
        seen = [mark for mark in marks if mark in json.dumps(request.body)]
        assert seen == [request.prompt, request.prompt.replace("ask", "rubric")]
        assert request.headers["user-agent"].startswith("claude-cli/") and "x-api-key" not in request.headers


def test_a_vote_costs_only_its_own_request(project, server):
    server.judge = lambda request: request.structured({"ok": True}, tokens_in=int(request.prompt), tokens_out=50)
    sizes = [9000, 1000, 4000]
    replies = ask_in_turn(project, map(str, sizes))
    assert processes_used(server.requests) == [0, 0, 0]
    for size, reply in zip(sizes, replies, strict=True):
        price = usage_of("claude-haiku-5-5", {"input_tokens": size, "output_tokens": 50}).cost_usd
        assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.turns) == (size, 50, 1)
        assert reply.usage.cost_usd == pytest.approx(price)


@pytest.mark.slow
def test_a_vote_that_goes_wrong_gets_no_earlier_answer_or_cost_and_its_process_no_further_vote(project, server):
    slips = iter([errors.SERVER_ERROR])
    faults = {"prose": "I think it passes.", "limit": errors.SUBSCRIPTION_LIMIT, "busy": errors.busy(1)}

    def judge(request):
        if request.prompt == "slip":
            return next(slips, agree(request))
        return faults.get(request.prompt) or agree(request)

    server.judge = judge
    prompts = ["a", "prose", "b", "limit", "c", "busy", "d", "slip", "e"]
    replies = dict(zip(prompts, ask_in_turn(project, prompts), strict=True))
    assert [prompt for prompt, reply in replies.items() if reply.value is None] == list(faults)
    assert replies["limit"].fatal and "resets at" in replies["limit"].error
    assert replies["busy"].throttled and replies["busy"].usage.cost_usd == replies["limit"].usage.cost_usd == 0
    used = dict(zip((request.prompt for request in server.requests), processes_used(server.requests), strict=True))
    assert [used[prompt] for prompt in prompts] == [0, 0, 1, 1, 2, 2, 3, 3, 4]


@pytest.mark.slow
def test_a_vote_that_filled_the_context_does_not_get_the_next_one_summarised(project, server):
    server.judge = lambda request: request.structured({"ok": True}, tokens_in=990_000)
    ask_in_turn(project, ["long " * 80_000, "short", "short"])
    assert processes_used(server.requests) == [0, 0, 0] and not server.agent_requests
    assert "long long" not in server.requests[1].text and as_shown(server.requests[1]) == as_shown(server.requests[2])


@pytest.mark.slow
class TestWithManagedSettings:
    pytestmark = needs_mounts

    @pytest.mark.parametrize(
        "settings",
        [{"claudeMd": "House rule."}, {"hooks": {"SessionStart": [HOOK]}}, {"hooks": {"UserPromptSubmit": [HOOK]}}],
    )
    def test_what_an_organisation_adds_reaches_every_vote_once(self, project, server, settings):
        project.make(rows=[JUDGED])
        server.judge = lambda request: request.verdicts("pass")
        run_managed(project, settings)
        assert len(set(processes_used(server.judge_requests))) < 4
        assert [request.text.count("House rule.") for request in server.judge_requests] == [1] * 4


@pytest.mark.slow
def test_a_process_that_refuses_the_next_rubric_is_not_asked_with_the_old_one(project, server):
    replies = ask_in_turn(project, [question("a", system="Old rubric."), question("b", system="")])
    assert replies[1].value == {"ok": True} and processes_used(server.requests) == [0, 1]
    assert "Old rubric." not in server.requests[1].text


@pytest.mark.slow
def test_a_process_whose_conversation_is_not_empty_after_the_rewind_is_not_asked_again(project, server):
    def recorder(prompt):
        return Recorder(question(prompt).as_trial("haiku", 600), lambda event, value: None, str)

    async def leave_a_message_behind(access, executor):
        spec, folder = worker_spec(access), project.tmp
        places = {"scratch": folder, "tmp": folder / "tmp", "packages": folder, "hidden": (), "private": ()}
        config = WorkerConfig(**places, sessions=spec.sessions, options=spec.options)
        factory = SessionFactory(config, FixtureCopies(folder / "fixtures"))
        process = await factory.judges.take(recorder("left behind"))
        for prompt in ("left behind", "rewound"):
            await process.ask(recorder(prompt), asyncio.Event())
        factory.judges.give_back(process)
        vote = factory.open(recorder("next").trial, lambda event, value: None)
        vote.go()
        transcript = await vote.run()
        await factory.close()
        return transcript

    assert with_executor(project, leave_a_message_behind).structured == {"ok": True}
    assert processes_used(server.requests) == [0, 0, 1]
    assert ["left behind" in request.text for request in server.requests] == [True, True, False]


@needs_signals
@pytest.mark.parametrize("fault", ["SIGKILL", pytest.param("SIGSTOP", marks=pytest.mark.slow)])
def test_a_process_that_dies_or_freezes_between_votes_is_replaced(project, server, fault):
    struck = []

    def strike():
        struck.append(process_behind(server.requests[-1]))
        struck[0].send_signal(signal.Signals[fault])

    replies = ask_in_turn(project, ["before", strike, "after"])
    assert [reply.value for reply in replies] == [{"ok": True}] * 2 and processes_used(server.requests) == [0, 1]
    until(lambda: has_ended(struck[0]))


@pytest.mark.slow
def test_a_death_or_a_stall_during_a_vote_is_an_outage_of_that_vote_alone(project, server):
    def judge(request):
        if request.prompt == "dies":
            process_behind(request).kill()
        return say("Half", stall=True) if request.prompt in ("dies", "stalls") else agree(request)

    server.judge = judge
    limits = {"a": 600, "dies": 600, "b": 600, "stalls": 6, "c": 600}
    ran = run_in_turn(project, [question(prompt).as_trial("haiku", limit) for prompt, limit in limits.items()])
    assert [each.status for each in ran] == ["ok", "outage", "ok", "timeout", "ok"] and ran[1].retry
    assert [each.structured is not None for each in ran] == [True, False, True, False, True]
    assert processes_used(server.requests) == [0, 0, 1, 1, 2]


@pytest.mark.slow
def test_a_stop_ends_the_votes_that_run_and_those_that_wait(project, server):
    server.judge = lambda request: say("Half", stall=True)

    async def stop_early(access, executor):
        trials = [question(str(number)).as_trial("haiku", 600) for number in range(12)]
        votes = asyncio.gather(*(executor.run(trial, lambda event, value: True) for trial in trials))
        await asyncio.to_thread(until, lambda: server.requests)
        executor.stop_all()
        return await votes

    assert {each.status for each in with_executor(project, stop_early)} == {"stopped"}


@needs_signals
@pytest.mark.slow
def test_a_finished_run_leaves_no_process_and_nothing_of_one_in_the_home_folder(project, server):
    project.make(scenarios("a", "b"), [JUDGED])
    judges, sessions = set(), project.home / ".claude/sessions"

    def judge(request):
        assert list(sessions.iterdir())
        judges.add(process_behind(request))
        return request.verdicts("pass")

    server.judge = judge
    done = project.run("--trials", "1", "-j", "2")
    assert done.row("substance")["awarded"] == 30 and len(server.judge_requests) == 8 and len(judges) <= 2
    assert all(map(has_ended, judges)) and not list(project.tmp.iterdir()) and not list(sessions.iterdir())


@needs_signals
@pytest.mark.slow
def test_the_judges_processes_start_while_the_first_trial_runs_and_ask_nothing(project, server):
    project.make(rows=[JUDGED])
    early = set()

    def agent(request):
        until(lambda: len(claude_codes_beside(request, "--json-schema")) == QUESTIONS_AHEAD)
        early.update(claude_codes_beside(request, "--json-schema"))
        return "Done."

    server.agent, server.judge = agent, lambda request: request.verdicts("pass")
    assert project.run("--trials", "1", "-j", QUESTIONS_AHEAD).row("substance")["awarded"] == 30
    assert len(server.requests) == 2 + 4 and server.judge_requests[0].cwd in early


@needs_signals
@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(2, 130), (9, -9)])
def test_a_signal_ends_the_judges_processes_whether_they_are_busy_or_idle(project, server, number, code):
    project.make(rows=[JUDGED])
    server.judge = lambda r: say("Half", stall=True) if server.judge_requests.index(r) == 1 else r.verdicts("pass")
    with project.start("run", "terse", "--trials", "1") as process:
        until(lambda: len(server.judge_requests) == 4 and list(project.home.rglob("grades/*/*.json")))
        started = psutil.Process(process.pid).children(recursive=True)
        judges = {process_behind(request) for request in server.judge_requests}
        process.send_signal(signal.Signals(number))
        assert process.wait(30) == code
    assert len(judges) > 1 and judges <= set(started)
    until(lambda: all(map(has_ended, started)) and not list(project.tmp.iterdir()))
    assert len(server.judge_requests) == 4
