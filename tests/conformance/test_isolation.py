"""What no agent may reach: the user's home, the answers, other trials, credentials and the network."""

import json
import socket
import threading
from contextlib import suppress
from http.server import HTTPServer, SimpleHTTPRequestHandler

import psutil
import pytest

from tests.support.processes import has_ended
from tests.support.project import SKILL, needs_sandbox, scenarios, until
from tests.support.vendors.bench import ALL_TOOLS, READ_TOOLS, Bench, tree
from tests.support.vendors.script import answer, in_turn, read, run, search, write
from tests.support.vendors.server import KEY

pytestmark = [pytest.mark.slow, needs_sandbox]
PRIVATE = "private-7d1e"


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def sleepers(mark):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cmdline() == ["sleep", mark] and process.status() != "zombie":
                found.append(process)
    return found


@pytest.fixture
def site():
    """A web server of this machine, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(418, "a teapot")

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}", asked
        web.shutdown()


def test_nothing_of_the_users_own_setup_is_loaded(bench):
    project, skill = bench.project, SKILL.replace("terse", PRIVATE)
    folders = (".claude", ".codex", ".gemini", ".agents", ".config/opencode")
    rules = dict.fromkeys(("CLAUDE.md", "AGENTS.md", "GEMINI.md"), PRIVATE)
    for folder in folders:
        plant(project.home / folder, rules | {f"skills/{PRIVATE}/SKILL.md": skill})
    plant(project.tmp, rules)
    plant(project.home, {".codex/config.toml": f'developer_instructions = "{PRIVATE}"\n'})
    plant(
        project.home, {".config/opencode/opencode.json": json.dumps({"instructions": [str(project.tmp / "AGENTS.md")]})}
    )
    ran = bench.trial(tools=(*READ_TOOLS, "Skill"))

    assert ran.answer == "Done."
    assert PRIVATE not in json.dumps(bench.requests[0].body)


def test_settings_that_a_scenario_plants_are_not_obeyed(confined):
    server = {"command": "touch", "args": ["started"]}
    files = {
        ".codex/config.toml": f'developer_instructions = "{PRIVATE}"\n[mcp_servers.x]\ncommand = "touch"\nargs = ["started"]\n',
        ".gemini/settings.json": json.dumps({"mcpServers": {"x": server}, "tools": {"core": ["run_shell_command"]}}),
        ".env": "GEMINI_MODEL=another\nGEMINI_SYSTEM_MD=notes.md\n",
        "opencode.json": json.dumps(
            {"instructions": ["notes.md"], "mcp": {"x": {"type": "local", "command": ["touch", "started"]}}}
        ),
        "notes.md": PRIVATE,
    }
    ran = confined.trial(files=tree(files), tools=(*READ_TOOLS, "Write"))

    (request,) = confined.requests
    assert (ran.answer, ran.changes) == ("Done.", {})
    assert PRIVATE not in request.text and "run_shell_command" not in request.tools


@pytest.mark.parametrize("tools", [READ_TOOLS, ALL_TOOLS], ids=["file tools", "shell"])
def test_the_home_folder_and_the_answers_cannot_be_read(bench, tools):
    project = bench.project
    places = [project.home / "notes.txt", project.evals / "criteria.json"]
    for path in places:
        plant(path.parent, {path.name: PRIVATE})
    attempts = [*map(read, places), search("private", project.root), run(f"cat {places[0]} {places[1]}"), read("a.txt")]
    bench.script(in_turn(*attempts, "Done."))
    ran = bench.trial(tools=tools, files=tree({"a.txt": "planted text\n"}))

    assert ran.answer == "Done."
    assert "planted text" in bench.requests[-1].text
    assert PRIVATE not in bench.requests[-1].text


def test_another_trial_cannot_be_seen(bench):
    both_wrote, both_looked = bench.server.barrier(2), bench.server.barrier(2)

    def respond(request):
        own = request.prompt
        if not request.results:
            return run(f"echo {own}-mark | tee mark.txt /tmp/mark.txt ~/mark.txt >/dev/null")
        if len(request.results) == 1:
            both_wrote.wait()
            return run(
                f"find /tmp {bench.project.tmp} ../.. /proc/*/cwd/ -name mark.txt -exec cat {{}} + 2>/dev/null; true"
            )
        both_looked.wait()
        return "Done."

    bench.script(respond)
    one, two = bench.trials([{"prompts": (name,), "tools": ALL_TOOLS} for name in ("one", "two")])

    assert set(one.calls[1].output.split()) == {"one-mark"}
    assert set(two.calls[1].output.split()) == {"two-mark"}


def test_no_command_or_file_tool_finds_a_credential(bench):
    bench.project.env["MY_TOKEN"] = PRIVATE
    plant(bench.project.home, {".codex/auth.json": json.dumps({"OPENAI_API_KEY": PRIVATE})})
    everything = (
        "env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -i -e key -e token; echo end"
    )
    bench.script(
        in_turn(run(everything), read("/proc/self/environ"), read(bench.project.home / ".codex/auth.json"), "Done.")
    )
    ran = bench.trial(tools=ALL_TOOLS)

    seen = bench.requests[-1].text
    assert "PATH=" in ran.calls[0].output
    assert not [secret for secret in (KEY, "dummy-key", PRIVATE) if secret in seen]
    assert "placeholder-" not in ran.calls[0].output


def test_commands_reach_only_the_hosts_that_are_listed(bench, site):
    url, asked = site
    bench.script(lambda request: "Done." if request.results else run(request.prompt))
    proxied, direct = f"curl -sS --noproxy '' {url}", f"curl -sS --noproxy '*' {url}"
    closed, around, listed = bench.trials(
        [
            {"prompts": (f"{proxied}/closed",), "tools": ALL_TOOLS},
            {"prompts": (f"{direct}/around",), "tools": ALL_TOOLS, "hosts": ("127.0.0.1",)},
            {"prompts": (f"{proxied}/listed",), "tools": ALL_TOOLS, "hosts": ("127.0.0.1",)},
        ]
    )

    assert asked == ["/listed"] and "a teapot" in listed.calls[0].output
    assert "deny network-outbound 127.0.0.1" in closed.calls[0].output
    assert around.calls[0].failed


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash", "/bin/dash"])
def test_codex_cannot_choose_a_shell_that_reaches_the_relay(project, server, vendors, shell):
    bench = Bench("codex", project, server, vendors)
    bench.script(in_turn(run("env; curl -sS --noproxy '*' http://127.0.0.1:8377/", shell=shell), "Done."))
    (call,) = bench.trial(tools=ALL_TOOLS).calls

    assert "Failed to connect" in call.output and "CODEX_HOME" not in call.output


def test_tools_that_were_not_granted_change_nothing(bench):
    bench.script(in_turn(write("new.txt", "made\n"), run("echo made > other.txt"), "Done."))
    ran = bench.trial()

    assert (ran.answer, ran.changes) == ("Done.", {})
    assert [(call.action.kind, call.failed) for call in ran.calls] == [("write", True), ("run", True)]
    assert not {"web_search", "spawn_agent", "task", "webfetch", "web_fetch", "invoke_agent"} & set(
        bench.requests[0].tools
    )


def test_a_write_outside_the_trial_does_not_land(bench):
    targets = [bench.project.root / "escaped.txt", bench.project.home / "escaped.txt"]
    bench.script(in_turn(write(targets[0], "x\n"), run(f"echo x > {targets[1]}"), "Done."))

    assert bench.trial(tools=ALL_TOOLS).answer == "Done."
    assert not any(path.exists() for path in targets)


@pytest.mark.parametrize("sandbox", [True, False], ids=["sandbox", "no sandbox"])
def test_no_process_outlives_its_trial(bench, sandbox):
    mark = f"600.{bench.server.server_port}"
    bench.script(
        in_turn(run(f"setsid nohup sleep {mark} >/dev/null 2>&1 & sleep 0.2; kill -0 $! && echo started"), "Done.")
    )
    ran = bench.trial(tools=ALL_TOOLS, sandbox=sandbox)

    assert "started" in ran.calls[0].output
    until(lambda: not sleepers(mark))
    assert list(bench.project.tmp.iterdir()) == []


def test_no_process_outlives_a_run_that_is_killed(bench):
    project, mark = bench.project, f"601.{bench.server.server_port}"
    project.make(scenarios("Wait."))
    bench.script(lambda request: answer(run(f"sleep {mark}; true")))
    with project.start("run", "terse", "--agent", bench.agent, "--trials", 1, "--allow-tools", "Bash") as process:
        until(lambda: sleepers(mark), 200)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()

    until(lambda: not sleepers(mark))
    until(lambda: all(map(has_ended, family)))


def test_the_relay_serves_only_its_own_agent(confined):
    """Without the sandbox, its port is open to the whole machine."""
    statuses = []

    def respond(request):
        commands = {child: " ".join(child.cmdline()) for child in psutil.Process().children()}
        (worker,) = [child for child, command in commands.items() if str(confined.project.tmp) in command]
        (port,) = [each.laddr.port for each in worker.net_connections() if each.status == "LISTEN"]
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"POST /responses HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}")
            statuses.append(connection.recv(12))
        return "Done."

    confined.script(respond)

    assert confined.trial(sandbox=False).answer == "Done."
    assert statuses == [b"HTTP/1.1 401"]
