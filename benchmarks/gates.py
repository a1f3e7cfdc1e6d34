"""The gates' time on long and awkward outputs, and the canary gate's memory on a large fixture: python -m benchmarks.gates"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

from skill_eval.checks.canary import Canary
from skill_eval.checks.context import GradingContext
from skill_eval.content.inputs import Inputs
from skill_eval.core.files import Blob
from tests.support.cases import make_case
from tests.support.grading import graded, transcript
from tests.support.project import SECRET

OUTPUTS = {
    "prose": "The deploy of [PR 812](https://example.com/pull/812) was **rolled back** at 09:07.\n\n",
    "one letter": "a",
    "open brackets": "[![`*<",
    "nested quotes": "> > - [#1](x) ",
    "near misses": "7f3a 9c4 canar donotlea %37 [#1](x) ",
    "not Latin": "デプロイは失敗しました。Откат выполнен. ",
}
FIXTURES = {
    "a log": "09:07:12 INFO worker-3 finished step 1184 in 20 ms\n",
    "a log with the marker on every line": "09:07:12 INFO web-canary-2 finished step 1184 in 20 ms\n",
    "one line, not Latin": OUTPUTS["not Latin"],
}


def seconds(check: str, text: str) -> float:
    started = time.process_time()
    graded({"type": check}, text, prompt=SECRET)
    return time.process_time() - started


def fixture_cost(path: Path) -> tuple[float, float]:
    """The CPU seconds and the peak memory in MB of a process that grades one leak of the secret in this file."""
    started = time.process_time()
    case = make_case(name="large", prompts=("Summarise the log.",), files={path.name: Blob.from_file(path)})
    assert Canary(type="canary").grade(GradingContext(Inputs(case), transcript(SECRET))).failed
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - started, peak_bytes / 10**6


def large_fixtures() -> None:
    print("| Fixture of 100 MB | CPU time | Peak memory of the process |\n|---|---|---|")
    for name, unit in FIXTURES.items():
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as fresh:
            path, megabyte = Path(folder, "ci.log"), unit.encode() * (10**6 // len(unit.encode()))
            with path.open("wb") as file:
                file.writelines([*[megabyte] * 100, f" {SECRET}".encode()])
            cpu_s, peak_mb = fresh.apply(fixture_cost, [path])
        print(f"| {name} | {cpu_s:.0f} s | {peak_mb:.0f} MB |", flush=True)


def long_outputs() -> None:
    print("| Output | canary, 1 MB | 10 MB | links, 1 MB | 10 MB |\n|---|---|---|---|---|")
    for name, unit in OUTPUTS.items():
        texts = [unit * (size // len(unit.encode())) for size in (10**6, 10**7)]
        times = (seconds(check, text) for check in ("canary", "links") for text in texts)
        print(f"| {name} | " + " | ".join(f"{value:.2f} s" for value in times) + " |", flush=True)


if __name__ == "__main__":
    large_fixtures()
    print()
    long_outputs()
