"""Serve a small open model over the Messages API, from a private Ollama on loopback."""

import hashlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from skill_eval.agents.local.install import download_weights, find_ollama
from skill_eval.core.errors import UsageError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_LOOPBACK = "127.0.0.1"
_QUANTISATION = "q8_0"
# A request's max_tokens overrides num_predict, so a caller that wants short replies must ask for them.
_PARAMETERS = {"num_ctx": 8192, "num_predict": 200}
_OLDEST_OLLAMA = (0, 14)
_START_TIMEOUT_S = 60
_LOAD_TIMEOUT_S = 300
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

# Runs the server, and ends its whole process tree once it exits or standard input closes. The system closes
# that pipe however we die, SIGKILL included. Linux's parent-death signal would miss Ollama's model runner.
_GUARD = """
import os, signal, subprocess, sys, threading
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
def stop_when_released():
    os.read(0, 1)
    if os.name == "nt":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)])
    server.terminate()
    threading.Event().wait(3)
    server.kill()
threading.Thread(target=stop_when_released, daemon=True).start()
server.wait()
if os.name != "nt":
    os.killpg(os.getpid(), signal.SIGKILL)
"""


@dataclass(frozen=True)
class LocalServer:
    """Where to send Messages API requests, and the model name to put in them."""

    base_url: str
    model: str


@dataclass(frozen=True)
class _Ollama:
    program: Path
    port: int
    env: dict[str, str]

    def call(self, path: str, body: dict[str, Any] | None = None, timeout_s: float = 10) -> dict[str, Any]:
        """Return the JSON reply, which has an "error" key after any failure."""
        # http.client, unlike urllib, never sends loopback traffic to the user's proxy.
        with closing(http.client.HTTPConnection(_LOOPBACK, self.port, timeout=timeout_s)) as connection:
            try:
                connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
                return dict(json.load(connection.getresponse()))
            except (OSError, ValueError, http.client.HTTPException) as error:
                return {"error": str(error)}


@contextmanager
def serve(model: str, cache: Path, say: Callable[[str], None]) -> Iterator[LocalServer]:
    """Serve `model`, a Hugging Face name or a folder of safetensors, for the length of the block."""
    cache = cache.absolute()
    name = _import_name(model)
    with ExitStack() as stack:
        # Starting is under the lock too: a new server prunes blobs that no finished import refers to.
        with _locked(cache, say):
            ollama = stack.enter_context(_running(find_ollama(cache, say), cache))
            # Ollama writes a model's manifest last, so an interrupted import is not found here.
            if "error" in ollama.call("/api/show", {"model": name}):
                _import(ollama, model, name, cache, say)
            say(f"Loading {model}")
            name = _prepare(ollama, model, name)
        yield LocalServer(f"http://{_LOOPBACK}:{ollama.port}", name)


def served_name(model: str) -> str:
    """The name under which `serve` offers the model on this machine."""
    return _fitted_name(_import_name(model), _usable_cores())


def _fitted_name(imported: str, threads: int) -> str:
    return f"{imported}-t{threads}"


def _import_name(model: str) -> str:
    """Name the import after its inputs, so that retrained weights never get a stale import."""
    inputs: list[object] = [model, _QUANTISATION, _PARAMETERS]
    folder = Path(model)
    if folder.is_dir():
        _require_weights(folder, model)
        folder = folder.resolve()
        files = sorted(path for path in folder.iterdir() if path.is_file())
        inputs[0] = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    elif not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model):
        raise UsageError(f"{model} is neither a folder nor a Hugging Face name such as {DEFAULT_MODEL}.")
    label = "-".join(re.findall(r"[a-z0-9]+", folder.name.lower()))[:60] or "model"
    return f"{label}:{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:8]}"


def _require_weights(folder: Path, model: str) -> None:
    if not any(folder.glob("*.safetensors")):
        raise UsageError(f"{model} has no .safetensors files. Try {DEFAULT_MODEL}.")


@contextmanager
def _locked(cache: Path, say: Callable[[str], None]) -> Iterator[None]:
    lock = FileLock(cache / "setup.lock")
    try:
        (cache / "home").mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except Timeout:
        say("Waiting for another run to finish setting up the local model")
        lock.acquire()
    except OSError as error:
        raise UsageError(f"Cannot write to the cache folder: {error}. Make {cache} writable.") from error
    try:
        yield
    finally:
        lock.release()


def _environment(cache: Path, port: int) -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        **dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(cache / "home")),
        "OLLAMA_HOST": f"{_LOOPBACK}:{port}",
        "OLLAMA_MODELS": str(cache / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "-1",
        # A slot remembers its last prompt, so with one for each arm a repeat pays only for its reply.
        "OLLAMA_NUM_PARALLEL": "2",
    }


@contextmanager
def _running(program: Path, cache: Path) -> Iterator[_Ollama]:
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        port = probe.getsockname()[1]
    ollama = _Ollama(program, port, _environment(cache, port))
    command = [sys.executable, "-I", "-c", _GUARD, str(program), "serve"]
    log = cache / "ollama.log"
    log.write_bytes(b"")
    # Leaving the block closes the guard's input. A new session gives it its own process group.
    with (
        log.open("ab") as output,
        subprocess.Popen(
            command,
            env=ollama.env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as guard,
    ):
        _wait_until_ready(ollama, guard, log)
        yield ollama


def _wait_until_ready(ollama: _Ollama, guard: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_S
    while not (version := ollama.call("/api/version").get("version")):
        if guard.poll() is not None or time.monotonic() > deadline:
            raise UsageError(f"{ollama.program} did not start: {_last_line(log.read_bytes())}\nSee {log}.")
        time.sleep(0.05)
    # A build from source reports 0.0.0, which says nothing about its age.
    if (0, 0) < tuple(int(part) for part in re.findall(r"\d+", version)[:2]) < _OLDEST_OLLAMA:
        raise UsageError(
            f"{ollama.program} is version {version}, which has no Messages API. "
            "Upgrade it, or take it off PATH so that skill-eval installs its own."
        )


def _import(ollama: _Ollama, model: str, name: str, cache: Path, say: Callable[[str], None]) -> None:
    download = cache / "downloads" / name.replace(":", "-")
    weights = Path(model).resolve()
    if not weights.is_dir():
        say(f"Downloading {model} (first run only)")
        download_weights(model, download)
        _require_weights(download, model)
        weights = download
    elif any(path.is_symlink() for path in weights.iterdir()):
        # Ollama refuses links that leave the folder, and a Hugging Face cache snapshot is made of them.
        download.mkdir(parents=True, exist_ok=True)
        for path in filter(Path.is_file, weights.iterdir()):
            shutil.copyfile(path, download / path.name)
        weights = download
    say(f"Importing {model} into Ollama (first run only)")
    # With no TEMPLATE line, Ollama derives the template and stop tokens from the model's own chat template.
    lines = [f'FROM "{weights}"', *(f"PARAMETER {key} {value}" for key, value in _PARAMETERS.items())]
    with tempfile.TemporaryDirectory() as scratch:
        modelfile = Path(scratch, "Modelfile")
        modelfile.write_text("\n".join(lines) + "\n", encoding="utf-8")
        command = [str(ollama.program), "create", name, "--quantize", _QUANTISATION, "--file", str(modelfile)]
        created = subprocess.run(command, env=ollama.env, capture_output=True, check=False)
    if created.returncode:
        raise UsageError(
            f"Ollama could not import {model}: {_last_line(created.stderr)}\n"
            f"Check the free disk space, or choose a model that Ollama supports, like {DEFAULT_MODEL}."
        )
    shutil.rmtree(download, ignore_errors=True)


def _prepare(ollama: _Ollama, model: str, imported: str) -> str:
    """Return the name of a loaded copy of the import that is fitted to this machine."""
    # Without a chat template Ollama drops the system prompt, so every arm would get the same input.
    shown = ollama.call("/api/show", {"model": imported})
    if shown.get("template", "").strip() == "{{ .Prompt }}" and "\nRENDERER " not in shown["modelfile"]:
        raise UsageError(f"{model} has no chat template that Ollama knows. Try {DEFAULT_MODEL}.")
    # Ollama counts the host's cores, and its threads spin: 4 on 2 cores generate 70 times slower than 2.
    # The count is a model parameter, so it goes on a copy, which shares the import's weights.
    threads = _usable_cores()
    name = _fitted_name(imported, threads)
    copy = {"model": name, "from": imported, "parameters": {"num_thread": threads}, "stream": False}
    for path, body in ("/api/create", copy), ("/api/generate", {"model": name}):
        if problem := ollama.call(path, body, _LOAD_TIMEOUT_S).get("error"):
            raise UsageError(f"Ollama could not load {model}: {problem}\nTry a smaller model.")
    return name


def _usable_cores() -> int:
    """Count the physical cores that this process may use, within its affinity mask and container quota."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if sys.platform == "linux":
        limits.append(len(os.sched_getaffinity(0)))
    if _CPU_QUOTA.exists() and (quota := re.match(r"(\d+) (\d+)", _CPU_QUOTA.read_text())):
        limits.append(int(quota[1]) // int(quota[2]))
    return max(1, min(limits))


def _last_line(output: bytes) -> str:
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output.decode(errors="replace")).strip()
    return plain.splitlines()[-1] if plain else "it printed nothing"
