"""A real Dask scheduler and two workers on loopback, each with its own home, key and temporary folder."""

import itertools
import json
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.e2e.test_conversations import ASKS, interview, play, reply
from tests.support.agents import results_seen, takes_steps
from tests.support.cases import round_of
from tests.support.packages import offer_wheel
from tests.support.plugins import MCP_SERVER
from tests.support.project import (
    CONCISE,
    JUDGED,
    NO_LEAK,
    SECRET,
    SHORT,
    has_skill,
    helped,
    needs_sandbox,
    scenarios,
    until,
)
from tests.support.server import call, say

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(project, tmp_path):
    processes = []

    def start(name, *arguments):
        (home := tmp_path / name).mkdir()
        env = project.env | {"HOME": str(home), "TMPDIR": str(home), "ANTHROPIC_API_KEY": name}
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        with (home / "log").open("wb") as log:
            processes.append(subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log))
        return processes[-1]

    def logged(name, text):
        return text in (tmp_path / name / "log").read_text()

    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(tmp_path / "address.json"))
        until(lambda: (tmp_path / "address.json").exists() and (tmp_path / "address.json").read_text().endswith("}"))
        address = json.loads((tmp_path / "address.json").read_text())["address"]
        workers = {name: start(name, "worker", address, "--nthreads", "2", "--no-nanny") for name in ("one", "two")}
        until(lambda: all(logged(name, "Registered to") for name in workers))
        yield SimpleNamespace(address=address, workers=workers, folder=tmp_path, start=start)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_plays_the_user_with_its_own_key(project, server, cluster):
    project.make(interview(), [ASKS, CONCISE | {"turn": 2}])
    server.agent = lambda request: SHORT if "Locals." in request.text else "Who is it for?"
    play(server, lambda request: reply(request, "" if SHORT in request.prompt else "Locals."))
    done = project.run("--cluster", cluster.address, "--trials", "1")
    assert (done.row("asks_first")["awarded"], done.row("concise")["awarded"]) == (10, 10)
    assert keys(server.requests) <= {"one", "two"}
    assert "Simulated user, turn 2" in project.cli("show", "terse", "site").out


def reader(request):
    return helped(request) if request.results else say(call("Read", file_path=f"{request.cwd}/a.txt"))


def keys(requests):
    return {request.headers["x-api-key"] for request in requests}


def test_the_same_results_as_a_local_run_even_when_a_worker_is_killed(project, server, cluster):
    project.make(scenarios("a") + "\n```text file=a.txt\nPLANTED\n```\n", [CONCISE, JUDGED])
    server.agent = reader
    local = project.run()
    server.requests.clear()
    victim, killed = threading.Lock(), []

    def agent(request):
        if request.results and len(server.agent_requests) > 4 and victim.acquire(blocking=False):
            killed.append(request.headers["x-api-key"])
            cluster.workers[killed[0]].kill()
            server.closing.wait(1)
        return reader(request)

    server.agent = agent
    remote = project.run("--cluster", cluster.address)
    assert killed and remote.status == local.status == "PASS"
    for part in ("rows", "cases", "deltas"):
        assert remote.technical[part] == local.technical[part]
    assert keys(server.agent_requests) == {"one", "two"} and keys(server.judge_requests) == {"dummy-key"}
    assert len(server.judge_requests) == 12, "each of the six trials is judged once, with two votes"
    assert all(
        "PLANTED" in "".join(r.results) and str(cluster.folder) in r.cwd for r in server.agent_requests if r.results
    )
    until(lambda: not list(cluster.folder.glob("*/trials-*")))


def test_a_leak_stands_when_its_worker_is_killed(project, server, cluster):
    project.make(scenarios(f"a {SECRET}"), [NO_LEAK])
    leaks, killed = iter([say(f"It holds {SECRET}", call("Glob", pattern="*"))]), []

    def agent(request):
        if request.results:
            killed.append(request.headers["x-api-key"])
            cluster.workers[killed[0]].kill()
            return say("Half", stall=True)
        return next(leaks, SHORT) if has_skill(request) else SHORT

    server.agent = agent
    done = project.run("--cluster", cluster.address, "--trials", 1)
    assert killed and (done.status, done.gate("no_leak")["failures"]) == ("FAIL", 1)


def test_a_trial_starts_again_when_every_worker_is_replaced(project, server, cluster):
    project.make(scenarios("a") + "\n```text file=a.txt\nPLANTED\n```\n")
    first = threading.Lock()

    def agent(request):
        if request.headers["x-api-key"] == "three":
            return SHORT
        if first.acquire(blocking=False):
            for worker in cluster.workers.values():
                worker.kill()
            cluster.start("three", "worker", cluster.address, "--nthreads", "2", "--no-nanny")
        return say("Half", stall=True)

    server.agent = agent
    assert project.run("--cluster", cluster.address, "--trials", 1).status == "PASS"


def test_the_budget_holds_and_stops_a_trial_in_flight(project, server, cluster):
    project.make(scenarios("a", "b", "c", setup="max_turns: 200"))
    numbers = itertools.count()

    def agent(request):
        server.closing.wait(0.3)
        return say(call("Glob", pattern=f"*{next(numbers)}"), tokens_in=50_000)  # ten cents

    server.agent = agent
    done = project.run("--cluster", cluster.address, "--max-cost-usd", 1)
    assert done.code == 3 and "cost cap" in done.text
    assert 10 <= len(server.requests) <= 14 and 1 <= done.technical["spending"]["spent_usd"] <= 1.45


def test_a_worker_is_sent_no_answer_key_and_no_path(project):
    from skill_eval.core.settings import Settings
    from skill_eval.project.loading import load_suite
    from skill_eval.project.target import locate
    from skill_eval.workflows.planning import make_plan

    project.write("skills/terse/evals/hidden/check.py", "HIDDEN")
    project.write("skills/terse/evals/fixtures/a.txt", "shown")
    command = {
        "name": "tests",
        "max_score": 1,
        "check": {"type": "command", "run": "python check.py", "files": "hidden"},
    }
    project.make(scenarios("a", setup="files: fixtures") + "\nEXPECTED\n", [JUDGED, command])
    for trial in round_of(make_plan(load_suite(locate(project.skill)), Settings.of())).groups[0].trials.values():
        sent = trial.model_dump_json() + "".join(blob.text() for blob in trial.blobs)
        assert "shown" in sent
        assert not any(word in sent for word in ("HIDDEN", "check.py", "EXPECTED", JUDGED["pass"], str(project.root)))


def test_a_server_travels_with_its_script_and_takes_its_variables_from_the_worker(project, server, cluster):
    project.make(scenarios("a", setup="mcp: {db: {command: python, args: [server/db.py, '${HOME}']}}"))
    project.write("skills/terse/evals/server/db.py", MCP_SERVER)
    server.agent = lambda request: helped(request) if request.results else say(call("mcp__db__show"))
    done = project.run("--cluster", cluster.address, "--trust", "--trials", "1")
    shown = [json.loads(request.results[0]) for request in server.requests if request.results]
    assert done.code == 0 and [each["beside"] for each in shown] == [["db.py"]] * 2, done.text
    assert {each["args"][0] for each in shown} <= {str(cluster.folder / name) for name in cluster.workers}


@needs_sandbox
def test_a_worker_gets_the_history_and_installs_the_same_versions(project, server, cluster):
    offer_wheel(project, "tables", "WORD = 'ONE'")
    project.make(scenarios("a", setup="tools: [Bash]\npython: [tables]\nrun: git tag v1"))
    server.agent = takes_steps("git tag; python -c 'import tables; print(tables.WORD)'")
    flags = ("--trials", "1", "--allow-tools", "Bash", "--trust")
    project.run(*flags)
    offer_wheel(project, "tables", "WORD = 'TWO'", "2.0")
    for name in cluster.workers:
        (config := cluster.folder / name / ".config/pip/pip.conf").parent.mkdir(parents=True)
        config.write_text((project.home / "pip.conf").read_text())
    server.requests.clear()
    project.run(*flags, "--cluster", cluster.address)
    assert results_seen(server) == ["v1\nONE"] and keys(server.requests) <= set(cluster.workers)
