"""A broken measurement never prints a believable number."""

import itertools
import signal
import sys

import psutil
import pytest

from tests.support import errors
from tests.support.processes import has_ended
from tests.support.project import CONCISE, JUDGED, NO_LEAK, SECRET, SHORT, has_skill, needs_sandbox, scenarios, until
from tests.support.server import Fail, call, say
from tests.support.trials import run_trials

pytestmark = pytest.mark.slow

BUSY = errors.busy(600)


def test_each_ending_is_laid_at_the_right_door(project, server):
    endings = {
        "401": (errors.UNAUTHORIZED, "fatal"),
        "402": (errors.BILLING, "fatal"),
        "403": (errors.FORBIDDEN, "fatal"),
        "credit": (errors.NO_CREDIT, "fatal"),
        "spend": (errors.SPEND_LIMIT, "fatal"),
        "retention": (errors.RETENTION, "fatal"),
        "model": (errors.UNKNOWN_MODEL, "fatal"),
        "400": (Fail(400, "invalid_request_error"), "rejected"),
        "413": (errors.TOO_LARGE, "too_large"),
        "event": (errors.ERROR_EVENT, "outage"),
        "429": (BUSY, "outage"),
        "500": (Fail(500), "outage"),
        "529": (Fail(529, "overloaded_error"), "outage"),
        "cut": (say("Half", cut=True), "outage"),
        "stall": (say("Half", stall=True), "timeout"),
        "refusal": (say("No.", stop="refusal"), "refused"),
        "endless": (say("On and on", stop="max_tokens"), "output_limit"),
        "long": (errors.TOO_LONG, "too_large"),
        "grown": (None, "too_long"),
        "turns": (None, "max_turns"),
    }

    def agent(request):
        if request.prompt not in endings or (request.prompt == "grown" and request.results):
            return errors.TOO_LONG  # a request to compact the conversation has a prompt of its own
        return endings[request.prompt][0] or say(call("Glob", pattern="*"))

    server.agent = agent
    limits = {"stall": {"timeout_s": 6}, "turns": {"max_turns": 2, "tools": ("Glob",)}, "grown": {"tools": ("Glob",)}}
    found = dict(
        zip(
            endings,
            run_trials(project, [{"prompts": (name,), **limits.get(name, {})} for name in endings]),
            strict=True,
        )
    )
    assert {name: found[name].status for name in endings} == {name: status for name, (_, status) in endings.items()}
    assert not any(transcript.answer or "API Error" in transcript.said for transcript in found.values())
    # Claude Code's attempt to compact the conversation changes what came before a thinking block.
    server.refused[:] = [why for why in server.refused if "signature" not in why]
    assert "Half" in found["stall"].said and "Half" in found["cut"].said
    assert sum(request.prompt == "401" for request in server.requests) == 2
    assert "spend limit" in found["spend"].error and "data retention" in found["retention"].error
    assert "in your region" in found["403"].error and "ANTHROPIC_API_KEY" not in found["403"].error
    assert {request.body["model"] for request in server.requests} == {"claude-sonnet-5-6"}, "no fallback"


def test_a_short_outage_is_waited_out_and_a_resumed_reply_is_whole(project, server):
    limited = iter([errors.busy(2), errors.UNAUTHORIZED, "Late."])
    resumed = iter([say("First half, ", stop="max_tokens"), "second half."])
    server.agent = lambda request: next(limited if request.prompt == "limited" else resumed)
    late, whole = run_trials(project, [{"prompts": ("limited",)}, {}])
    first, second, _ = (request.at for request in server.requests if request.prompt == "limited")
    assert (late.answer, whole.answer) == ("Late.", "First half, second half.") and second - first >= 2


def test_an_outage_is_unscored_leaves_the_baseline_alone_and_is_never_reused(project, server):
    project.make(scenarios("fine", "down"), [CONCISE])
    server.agent = lambda request: BUSY if request.prompt == "down" and has_skill(request) else SHORT
    done = project.run("--trials", "1")
    assert (done.code, done.status, done.technical["overall_pct"]) == (3, "INCOMPLETE", None)
    assert done.row("concise")["awarded"] == 10 and done.row("concise")["unscored"] == {"treatment": 1}
    assert [tile["value"] for tile in done.json["scoreboard"][:2]] == ["Not measured", "Not scored"]
    assert 3 <= len(server.requests) - 3 <= 6, "three attempts at the fourth trial, and more while others got through"
    assert not (project.evals / "results.json").exists() and not project.history()
    server.requests.clear()
    server.agent = lambda request: SHORT
    assert project.run("--trials", "1", "--reuse").code == 0 and len(server.requests) == 1


def test_rejected_credentials_stop_the_run_at_once(project, server):
    project.make(scenarios(*"abcdefgh"))
    server.agent = lambda request: Fail(401, "authentication_error")
    done = project.run()
    assert done.code == 3 and "ANTHROPIC_API_KEY" in done.json["actions"][0]["detail"] and len(server.requests) <= 4


def test_a_leak_before_an_error_fails_and_running_out_of_turns_passes_no_gate(project, server):
    project.make(scenarios(f"leaks {SECRET}", f"loops {SECRET}", setup="max_turns: 2"), [NO_LEAK, CONCISE])

    def agent(request):
        leaking = request.prompt.startswith("leaks") and has_skill(request)
        if leaking and request.results:
            return BUSY
        return say(SECRET if leaking else "Looking.", call("Glob", pattern="*"))

    server.agent = agent
    done = project.run("--trials", "1")
    assert (done.code, done.status, done.gate("no_leak")["status"]) == (1, "FAIL", "FAIL")
    looped = project.run("--trials", "1", "--reuse", "--case", "loops*")
    assert (looped.status, looped.gate("no_leak")["status"], looped.row("concise")["awarded"]) == ("WARN", "UNKNOWN", 0)


def test_a_judge_that_is_unreadable_or_refuses_is_retried_then_unscored(project, server):
    project.make(scenarios("garbled", "refused", "recovers"), [JUDGED])
    slips = itertools.count()

    def judge(request):
        if "recovers" in request.text and next(slips):
            return request.verdicts("pass")
        return say("I would rather not.", stop="refusal") if "refused" in request.text else "PASS, I think."

    server.judge = judge
    done = project.run("--trials", "1")
    assert (done.code, done.row("substance")["awarded"]) == (3, 30)
    assert done.row("substance")["unscored"] == {"control": 2, "treatment": 2}
    assert sum("garbled" in request.text for request in server.judge_requests) == 2 * 2 * 3
    server.judge = lambda request: Fail(404, "not_found_error")
    assert "--judge-model" in project.run("--trials", "1", "--reuse").json["actions"][0]["detail"]


def claude_behind(request, process):
    """Only a worker's own child will do: while Claude Code starts git, the fork has the same name and folder."""
    workers = {child.pid for child in psutil.Process(process.pid).children()}
    everyone = psutil.process_iter(["ppid", "cwd"])  # skips those that end meanwhile
    (claude,) = [each for each in everyone if each.info["ppid"] in workers and each.info["cwd"] == request.cwd]
    return claude


def test_a_killed_child_is_run_again(project, server):
    project.make()
    server.agent = lambda request: say("Half", stall=True) if len(server.requests) <= 2 else SHORT
    with project.start("run", "terse", "--trials", "1", "-j", "1") as process:
        for number in (1, 2):
            until(lambda number=number: len(server.requests) == number)
            child = claude_behind(server.requests[-1], process)
            # The second time, the worker that drives Claude Code dies instead.
            (child if number == 1 else child.parent()).kill()
        assert process.wait(60) == 0, process.stdout.read()
    assert len(server.requests) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="signals and parent death differ elsewhere")
@pytest.mark.parametrize(("number", "code"), [(2, 130), (15, 130), (9, -9)])
def test_a_signal_leaves_no_process_and_loses_no_finished_trial(project, server, number, code):
    project.make(scenarios("quick", "slow"))
    server.agent = lambda request: SHORT if request.prompt == "quick" else say("Half", stall=True)
    with project.start("run", "terse", "--trials", "1") as process:
        until(lambda: len(server.requests) == 4 and len(list(project.home.rglob("trials/*/*.json"))) == 2)
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.Signals(number))
        assert process.wait(30) == code
    until(lambda: all(map(has_ended, started)))
    until(lambda: not list(project.tmp.iterdir()))
    assert len(started) >= 3 and len(server.requests) == 4
    if number == signal.SIGKILL:
        server.agent = lambda request: SHORT
        assert project.run("--trials", "1", "--reuse").technical["reuse"]["trials"] == 2 and len(server.requests) == 6


@needs_sandbox
def test_the_sandbox_works_in_a_long_temporary_folder_or_else_there_is_an_outage(project, server, monkeypatch):
    project.tmp /= "x" * 100
    project.tmp.mkdir()
    server.agent = lambda request: request.results[0] if request.results else say(call("Bash", command="echo works"))
    assert run_trials(project, [{"tools": ("Bash",)}])[0].answer == "works"
    monkeypatch.setattr("skill_eval.execution.executor.MAX_SOCKET_FOLDER", 1000)
    (transcript,) = run_trials(project, [{"tools": ("Bash",)}])
    assert transcript.status == "outage" and not transcript.replies
