"""MCP servers, mocked and real, and the parts that a model plays."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from skill_eval.core.script import Mock, SimulatedUser
from skill_eval.core.servers import Server
from tests.support import mcp_server
from tests.support.project import needs_sandbox
from tests.support.vendors.bench import tree
from tests.support.vendors.script import in_turn, use

pytestmark = [pytest.mark.slow, needs_sandbox]
TOKEN = "token-of-the-server-91ab"


def real_server(name="my-db", **fields):
    definition = {
        "command": sys.executable,
        "args": ["${SKILL_EVAL_SET}/server.py"],
        "env": {"DB_TOKEN": "${DB_TOKEN}"},
    }
    files = tree({"set/server.py": Path(mcp_server.__file__).read_text()})
    return Server(**{"name": name, "definition": definition, "files": files, "grants": (f"mcp__{name}",)} | fields)


def names_of(call):
    return [each.name for each in (call, *call.action.counts_as)]


def test_a_mock_is_served_and_its_call_recorded(bench):
    bench.script(in_turn(use("tracker", "get_issue", number=7), "Done."))
    schema = {"properties": {"number": {"type": "integer"}}}
    mock = Mock(server="tracker", tool="get_issue", body="Issue {{input.number}} is open.", input_schema=schema)
    ran = bench.trial(mocks=(mock,))

    assert "Issue 7 is open." in bench.requests[1].results[0]
    (call,) = ran.calls
    assert "mcp__tracker__get_issue" in names_of(call) and "Issue 7 is open." in call.output
    assert len(ran.mock_calls) == 1 and '"input":{"number":7}' in ran.mock_calls[0]


def test_a_real_server_is_called_and_its_secret_is_not_recorded(bench):
    bench.project.env["DB_TOKEN"] = TOKEN
    bench.script(in_turn(use("my-db", "show"), use("my-db", "send"), "Done."))
    ran = bench.trial(servers=(real_server(banned=("mcp__my-db__send",)),))

    shown = ran.calls[0]
    assert ran.answer == "Done." and "mcp__my-db__show" in names_of(shown)
    assert "${DB_TOKEN}" in shown.output and TOKEN not in ran.model_dump_json()
    assert "API_KEY" not in shown.output
    assert "real send" not in bench.requests[-1].text


def test_a_remote_server_gets_its_headers(confined):
    with subprocess.Popen([sys.executable, mcp_server.__file__, "http"], stdout=subprocess.PIPE) as remote:
        try:
            definition = {"url": f"http://127.0.0.1:{int(remote.stdout.readline())}/", "headers": {"X-Team": "blue"}}
            confined.script(in_turn(use("my-db", "show"), "Done."))
            ran = confined.trial(servers=(real_server(definition=definition),))
        finally:
            remote.kill()

    assert '"x-team": "blue"' in ran.calls[0].output


def test_a_server_that_does_not_start_or_dies_stops_the_run(bench):
    bench.project.env["DB_TOKEN"] = TOKEN
    bench.script(in_turn(use("my-db", "crash"), "Done."))
    broken = real_server(files=tree({"set/server.py": "import absent_module\n"}))
    unstarted, crashed = bench.trials([{"prompts": ("One.",), "servers": (broken,)}, {"servers": (real_server(),)}])

    assert (unstarted.status, crashed.status) == ("fatal", "fatal")
    assert "did not start" in unstarted.error and "absent_module" in unstarted.error
    assert "the disk is on fire" in crashed.error
    assert not [request for request in bench.requests if request.prompt == "One."]


def test_the_agents_own_model_plays_the_user(confined):
    def play(request):
        is_done = "Blue it is." in request.text
        return json.dumps({"action": "end" if is_done else "reply", "message": "" if is_done else "Blue."})

    confined.server.judge = play
    confined.script(lambda request: "Blue it is." if "Blue." in request.prompts else "Which colour?")
    model = confined.default_model
    ran = confined.trial(user=SimulatedUser(persona="Likes blue."), user_prompts=("Hello.",), stand_in_model=model)

    assert (ran.replies, ran.played_prompts) == (("Which colour?", "Blue it is."), ("Blue.",))
    assert (ran.usage.turns, ran.stand_in_usage.turns) == (2, 2)
    assert not any("Likes blue." in request.text for request in confined.requests)
