"""Runs a command against the scripted server, and measures its whole process tree. Linux only."""

import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_EVERY_S = 2
"""Reading a process's memory map takes time from the run that is measured."""


@dataclass
class Reading:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Proportional set size, so a page that processes share counts once."""
    own_mb: float
    """The same for skill-eval's Python processes alone."""
    requests: list
    output: str
    others_cpu_s: float
    """What other programs used meanwhile. If that is much, the wall time says little."""


def others_cpu_s():
    """All of the machine's CPU time so far, but for that of this process and of its children that have ended."""
    machine = psutil.cpu_times()
    return machine.user + machine.nice + machine.system + machine.steal - sum(os.times()[:4])


def measure(command, project, server, codes=(0, 1)):
    server.requests = []
    peaks, over = [0, 0], threading.Event()
    env = project.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def sample(root):
        while not over.wait(SAMPLE_EVERY_S):
            sizes = []
            with suppress(psutil.Error):
                for process in (root, *root.children(recursive=True)):
                    with suppress(psutil.Error, OSError, TypeError):
                        size = re.search(r"^Pss: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text(), re.M)[
                            1
                        ]
                        sizes.append((int(size), process.name().startswith("python")))
            now = (sum(size for size, _ in sizes), sum(size for size, own in sizes if own))
            peaks[:] = map(max, peaks, now)

    with tempfile.TemporaryFile() as output:
        started, others_before = time.monotonic(), others_cpu_s()
        process = subprocess.Popen(
            list(map(str, command)), cwd=project.root, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        threading.Thread(target=sample, args=(psutil.Process(process.pid),), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        others = others_cpu_s() - others_before
        over.set()
        output.seek(0)
        text = output.read().decode(errors="replace")
    if process.returncode not in codes:
        raise SystemExit(f"{command} exited with {process.returncode}:\n{text}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Reading(wall_s, cpu_s, peaks[0] / 1024, peaks[1] / 1024, server.requests, text, others)


def table(head, rows):
    print()
    for cells in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
