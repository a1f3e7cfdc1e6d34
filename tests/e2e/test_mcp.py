"""The `mcp` setup key, through the real Claude Code: real servers of our own, and mocks that a model plays."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.support import mcp_server
from tests.support.plugins import MCP_SERVER
from tests.support.project import NO_LEAK, SECRET, SKILL_TEXT, has_skill, scenarios, until
from tests.support.server import Fail, call, say

TOKEN = "tok-5c1e77d0"
STDIO = "mcp: {db: {command: python, args: [$SKILL_EVAL_SET/server/db.py]}}"
FOUND = {"name": "found", "max_score": 10, "check": {"type": "tool_used", "tool": "mcp__db__find"}}
PLAYED = "---\ntype: agent\nabort_when: The id is 666.\n---\nYou keep customers. This call is about {{input.id}}."


def make(project, setup, rows=(FOUND,), prompt="look"):
    project.make(scenarios(prompt, setup=setup), rows)
    project.write("skills/terse/evals/server/db.py", MCP_SERVER)


def in_turn(*calls):
    """An agent that makes these calls one after the other, and then repeats what the first returned."""

    def agent(request):
        step = len(request.results)
        return say(calls[step] | {"id": f"toolu_{step}"}) if step < len(calls) else request.results[0]

    return agent


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_real_server_runs_in_every_arm_without_the_models_key_and_leaves_nothing_behind(project, server):
    setup = """\
env: {REGION: eu}
tools: Write
approvals: [{tool: mcp__db__find, input_match: private, allow: false, message: Not that one.}]
mcp:
  db:
    command: python
    args: [$SKILL_EVAL_SET/server/db.py, "${REGION}", "${PORT:-5432}"]
    env: {DB_TOKEN: "${DB_TOKEN}"}"""
    make(project, setup, (FOUND, NO_LEAK), prompt=f"look {SECRET}")
    project.write("skills/terse/evals/server/rows.csv", "a")
    project.env |= {"DB_TOKEN": TOKEN, "UNRELATED": "x"}
    calls = [call("mcp__db__show"), call("mcp__db__spawn"), call("mcp__db__find", id="private")]
    calls += [call("Write", file_path="token.txt", content=TOKEN), call("mcp__db__send", text=SECRET)]
    server.agent = in_turn(*calls)

    refused = project.run()
    assert refused.code == 2 and "'db'" in refused.text and "add --trust" in refused.text and not server.requests

    done = project.run("--trials", "1", "--trust")
    last = [request for request in server.requests if len(request.results) == len(calls)]
    assert sorted(map(has_skill, last)) == [False, True], done.text
    for request in last:
        shown, pids, declined = json.loads(request.results[0]), request.results[1].split()[1:], request.results[2]
        assert (shown["args"], shown["beside"], shown["cwd"]) == (["eu", "5432"], ["db.py", "rows.csv"], request.cwd)
        assert (shown["env"]["DB_TOKEN"], shown["env"]["REGION"]) == (TOKEN, "eu")
        assert not [name for name in shown["env"] if name.startswith(("ANTHROPIC", "UNRELATED"))]
        assert "Not that one." in declined
        until(lambda pids=pids: all(is_gone(int(pid)) for pid in pids))
    assert done.status == "FAIL" and "mcp__db__send call" in done.out
    written = [path for path in project.root.parent.rglob("*") if path.is_file()]
    assert "${DB_TOKEN}" in next(project.evals.rglob("report.html")).read_text("utf-8")
    assert not [path for path in written if TOKEN.encode() in path.read_bytes()]


def test_a_server_that_does_not_start_stops_the_run_before_any_request(project, server):
    make(project, STDIO)
    project.write("skills/terse/evals/server/db.py", "import psycopg_nowhere\n")
    done = project.run("--trials", "1", "--trust")
    assert (done.code, done.status, server.requests) == (3, "INCOMPLETE", [])
    for part in ("The MCP server 'db' did not start", "No module named 'psycopg_nowhere'", "`python:`"):
        assert part in done.out
    assert str(project.tmp) not in done.out


@pytest.mark.slow
def test_a_server_that_dies_is_not_a_score(project, server):
    make(project, STDIO)
    server.agent = in_turn(call("mcp__db__crash"), call("mcp__db__find"))
    done = project.run("--trials", "3", "--trust", "--jobs", "2")
    assert (done.code, done.status) == (3, "INCOMPLETE")
    assert "'db' died during a trial. It exited with code 1. It wrote: the disk is on fire" in done.out
    assert len(server.requests) <= 4 and not any("real find" in request.text for request in server.requests)


@pytest.mark.slow
def test_the_projects_own_file_gives_a_remote_server_its_token_and_a_script_its_folder(project, server):
    command = [sys.executable, mcp_server.__file__, "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as remote:
        try:
            project.env |= {"PORT": remote.stdout.readline().strip(), "WEB": TOKEN}
            web = {"type": "http", "url": "http://127.0.0.1:${PORT}/mcp", "headers": {"Authorization": "Bearer ${WEB}"}}
            servers = {"web": web, "db": {"command": "python", "args": ["tools/db.py"]}}
            project.write(".mcp.json", json.dumps({"mcpServers": servers}))
            project.write("tools/db.py", MCP_SERVER)
            make(project, "mcp: ../../../.mcp.json")
            read = call("ReadMcpResourceTool", server="db", uri="test://guide")
            server.agent = in_turn(call("mcp__web__show"), call("mcp__db__find"), read)
            flags = ("--trials", "1", "--ablation", "none", "--allow-real-servers")
            done = project.run(*flags, "--disallow-tools", "mcp__db__send")
        finally:
            remote.kill()
    request = server.requests[-1]
    assert done.code == 0 and TOKEN not in done.out, done.text
    assert json.loads(request.results[0])["headers"]["authorization"] == f"Bearer {TOKEN}"
    assert request.results[1] == "real find {}" and "the real guide" in request.results[2]
    assert "mcp__web__send" in request.tools and "mcp__db__send" not in request.tools

    server.requests.clear()
    done = project.run(*flags)
    assert (done.code, server.requests) == (3, []) and "'web' did not start. Claude Code said: ECONNREFUSED" in done.out


def test_a_model_plays_a_mock_from_its_text_and_its_earlier_replies_alone(project, server):
    make(project, "mcp: mocks", prompt="PROMPT-TEXT")
    project.write("skills/terse/evals/mocks/db/find.md", PLAYED)
    server.agent = in_turn(call("mcp__db__find", id="7"), call("mcp__db__find", id="8"))

    def play(request):
        is_first = "about 7" in request.system
        reply = {"outcome": "result", "text": "Ada"} if is_first else {"outcome": "error", "text": "No such row"}
        return request.structured(reply, tokens_in=1_000_000)

    server.judge = play
    done = project.run("--trials", "1", "--ablation", "none")
    first, second = server.judge_requests
    assert done.code == 0 and server.agent_requests[-1].results == ["Ada", "No such row"], done.text
    assert "The id is 666." in first.system and '{"tool":"find","input":{"id":"7"},"result":"Ada"}' in second.prompt
    assert not [text for text in (SKILL_TEXT, "terse", "PROMPT-TEXT", "found") if text in second.text]
    assert "haiku" in first.body["model"]
    assert done.technical["spending"]["spent_usd"] > 0.1  # nearly all of it for the two million tokens of the player


@pytest.mark.slow
def test_a_played_mock_that_gives_no_answer_is_not_a_score(project, server):
    make(project, "mcp: mocks")
    project.write("skills/terse/evals/mocks/db/find.md", PLAYED)
    server.agent = in_turn(call("mcp__db__find", id="7"))
    server.judge = lambda request: Fail(400, "invalid_request_error")
    done = project.run("--trials", "1", "--ablation", "none")
    assert (done.code, done.status) == (3, "INCOMPLETE") and "plays the MCP server 'db' gave no answer" in done.out
    assert not any(request.results for request in server.agent_requests)
