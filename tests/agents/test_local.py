"""The local model's setup and lifetime, against a stand-in for the ollama program."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil
import pytest

from skill_eval.agents.local import install as local_install
from skill_eval.agents.local import server as local
from skill_eval.agents.local.server import serve
from skill_eval.core.errors import UsageError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script with a shebang")

OLLAMA = """
import http.server, json, os, pathlib, subprocess, sys
here = pathlib.Path(__file__).parent
script = json.loads((here / "script.json").read_text())
imports = here / "imports"
if error := script.get(sys.argv[1]):
    sys.exit("progress\\n\\x1b[K" + error)
if sys.argv[1] == "create":
    imports.write_text(imports.read_text() + sys.argv[2] + "\\n")
    sys.exit()
runner = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
(here / "server.json").write_text(json.dumps({"env": dict(os.environ), "pids": [os.getpid(), runner.pid]}))

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"version": script.get("version", "0.24.0")})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/create":
            (here / "copy.json").write_text(json.dumps(body))
        if self.path != "/api/show":
            self.reply(script.get(self.path, {}))
        elif body["model"] in imports.read_text().split():
            self.reply({"template": script.get("template", "{{ .Messages }}"), "modelfile": ""})
        else:
            self.reply({"error": "not found"})

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

host, port = os.environ["OLLAMA_HOST"].split(":")
http.server.HTTPServer((host, int(port)), Handler).serve_forever()
"""


class Machine:
    """A PATH that holds only the stand-in, a folder of weights and an empty cache."""

    def __init__(self, root: Path) -> None:
        self.bin, self.weights, self.cache = root / "bin", root / "Tiny Model", root / "cache"
        self.said: list[str] = []
        self.bin.mkdir()
        self.weights.mkdir()
        (self.weights / "model.safetensors").write_text("weights")
        (self.bin / "ollama").write_text(f"#!{sys.executable}{OLLAMA}")
        (self.bin / "ollama").chmod(0o755)
        (self.bin / "imports").touch()
        self.script({})

    def script(self, behaviour: dict[str, Any]) -> None:
        (self.bin / "script.json").write_text(json.dumps(behaviour))

    def seen(self, name: str) -> Any:
        return json.loads((self.bin / f"{name}.json").read_text())

    def run(self, model: str | None = None) -> local.LocalServer:
        with serve(model or str(self.weights), self.cache, self.said.append) as server:
            return server

    def imports(self) -> int:
        return len((self.bin / "imports").read_text().split())

    def server_ends(self) -> bool:
        deadline = time.monotonic() + 10
        while any(map(is_alive, self.seen("server")["pids"])):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True


def is_alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def machine(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Machine:
    machine = Machine(tmp_path)
    monkeypatch.setenv("PATH", str(machine.bin))
    return machine


def test_server_is_private_and_gets_no_credentials(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in "ANTHROPIC_API_KEY", "HF_TOKEN", "OLLAMA_HOST", "OLLAMA_MODELS":
        monkeypatch.setenv(name, "inherited")
    server = machine.run()
    env = machine.seen("server")["env"]
    assert "inherited" not in env.values()
    assert server.base_url == f"http://{env['OLLAMA_HOST']}"
    assert env["OLLAMA_HOST"].startswith("127.0.0.1:")
    assert Path(env["HOME"]).parent == Path(env["OLLAMA_MODELS"]).parent == machine.cache


def test_weights_are_imported_again_only_when_they_change(machine: Machine) -> None:
    first = machine.run().model
    assert (machine.run().model, machine.imports()) == (first, 1)
    (machine.weights / "model.safetensors").write_text("retrained weights")
    assert machine.run().model != first
    assert machine.imports() == 2


def test_download_is_discarded_and_not_repeated(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    folders = []

    def download(_model: str, folder: Path) -> None:
        folders.append(folder)
        folder.mkdir(parents=True)
        (folder / "model.safetensors").touch()

    monkeypatch.setattr(local, "download_weights", download)
    machine.run("example/tiny")
    machine.run("example/tiny")
    assert [folder.exists() for folder in folders] == [False]
    assert [line.split()[0] for line in machine.said] == ["Downloading", "Importing", "Loading", "Loading"]


def test_threads_stay_within_the_container_quota(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    quota = machine.bin / "cpu.max"
    quota.write_text("150000 100000\n")
    monkeypatch.setattr(local, "_CPU_QUOTA", quota)
    server = machine.run()
    assert machine.seen("copy")["parameters"] == {"num_thread": 1}
    assert machine.seen("copy")["model"] == server.model


def test_server_and_runner_end_with_the_block(machine: Machine) -> None:
    with pytest.raises(KeyboardInterrupt), serve(str(machine.weights), machine.cache, print):
        assert all(map(is_alive, machine.seen("server")["pids"]))
        raise KeyboardInterrupt
    assert machine.server_ends()


def test_server_and_runner_end_with_a_killed_parent(machine: Machine) -> None:
    program = (
        "import os, pathlib, sys\n"
        "from skill_eval.agents.local.server import serve\n"
        "with serve(sys.argv[1], pathlib.Path(sys.argv[2]), print): os.kill(os.getpid(), 9)"
    )
    env = {"PATH": str(machine.bin), "PYTHONPATH": str(Path(local.__file__).parents[2])}
    command = [sys.executable, "-c", program, str(machine.weights), str(machine.cache)]
    assert subprocess.run(command, env=env, check=False, timeout=60).returncode == -9
    assert machine.server_ends()


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"serve": "Error: bad library"}, "did not start: Error: bad library"),
        ({"version": "0.9.6"}, "version 0.9.6, which has no Messages API"),
        ({"create": "Error: unsupported architecture"}, "import .*: Error: unsupported architecture"),
        ({"template": "{{ .Prompt }}"}, "no chat template"),
        ({"/api/generate": {"error": "out of memory"}}, "load .*: out of memory"),
    ],
)
def test_failures_name_their_cause(machine: Machine, behaviour: dict[str, Any], message: str) -> None:
    machine.script(behaviour)
    with pytest.raises(UsageError, match=message):
        machine.run()


def test_bad_models_are_refused_before_anything_is_written(machine: Machine) -> None:
    with pytest.raises(UsageError, match="neither a folder nor"):
        machine.run("./no/such/folder")
    with pytest.raises(UsageError, match=r"no \.safetensors"):
        machine.run(str(machine.bin))
    assert not machine.cache.exists()


def test_missing_extra_says_how_to_install_it(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(UsageError, match=r'huggingface_hub.*pip install "\.\[local\]"'):
        machine.run("example/tiny")
    (machine.bin / "ollama").unlink()
    with pytest.raises(UsageError, match=r'py-rattler.*pip install "\.\[local\]"'):
        machine.run()


def test_interrupted_install_is_done_again(machine: Machine, monkeypatch: pytest.MonkeyPatch) -> None:
    attempts = []

    def install(prefix: Path, _downloads: Path) -> None:
        attempts.append(prefix)
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/ollama").touch(0o755)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    (machine.bin / "ollama").unlink()
    monkeypatch.setattr(local_install, "_install", install)
    with pytest.raises(KeyboardInterrupt):
        local_install.find_ollama(machine.cache, print)
    for _ in range(2):
        assert local_install.find_ollama(machine.cache, print) == machine.cache / "ollama/bin/ollama"
    assert len(attempts) == 2
