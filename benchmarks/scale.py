"""Quick commands, a rate limit, ten times the suite and a large fixture: python -m benchmarks.scale [PART...]"""

import json
import os
import sys
from statistics import median

import psutil

from benchmarks.meter import measure, table
from benchmarks.suite import OURS, RUN, agent, generated, judge
from tests.support.project import CONCISE, NO_LEAK, SECRET, SKILL, scenarios
from tests.support.server import RateLimit

FIXTURE_FILES, FILE_BYTES = 2000, 100_000


def quick():
    with generated(12) as (project, server):
        measure([*RUN, "--threshold", 0], project, server)
        project.git("add", "-A")
        commands = {
            "run --reuse": [*RUN, "--reuse"],
            **{word: [*OURS, word] for word in ("--help", "check", "precommit")},
        }
        readings = {
            name: [measure(command, project, server, codes=(0,)) for _ in range(9)]
            for name, command in commands.items()
        }
    rows = (
        [f"`{name}`", f"{median(r.wall_s for r in found):.2f}", sum(len(r.requests) for r in found)]
        for name, found in readings.items()
    )
    table(["Command", "Median of 9, s", "Requests"], rows)


def limited():
    limit = RateLimit(4)
    with generated(12) as (project, server):
        server.agent, server.judge = limit.guard(agent), limit.guard(judge)
        reading = measure(RUN, project, server)
        arms = json.loads((project.root / "evals/results.json").read_text("utf-8"))["technical"]["arms"]
    table(
        ["Admitted at once", "Wall, s", "Refused requests", "Trials lost"],
        [[4, f"{reading.wall_s:.0f}", len(limit.refused), sum(arm["lost"] for arm in arms)]],
    )


def growth():
    rows = []
    for cases in (12, 120):
        with generated(cases) as (project, server):
            reading = measure(RUN, project, server)
        rows.append(
            [cases, cases * 6, *(f"{n:.0f}" for n in (reading.wall_s, reading.cpu_s, reading.own_mb, reading.peak_mb))]
        )
    table(["Cases", "Trials", "Wall, s", "CPU, s", "Runner's memory, MB", "Whole tree, MB"], rows)


def fixture():
    """Linux adds what a finished process has read to its parent's count."""
    rows = []
    with generated(0) as (project, server):
        for number in range(FIXTURE_FILES):
            project.write(f"skills/terse/evals/fixtures/{number % 40}/{number}.bin", os.urandom(FILE_BYTES))
        for tools in ("Read, Edit", "Bash"):
            project.make(scenarios("a", setup=f"files: fixtures\ntools: {tools}"))
            read = []
            for trials in (4, 14):
                before = psutil.Process().io_counters().read_chars
                measure(
                    [*OURS, "run", "terse", "--trials", trials, "--jobs", 2, "--allow-tools", "Bash"], project, server
                )
                read.append((psutil.Process().io_counters().read_chars - before) / 1e6)
            rows.append([tools, *(f"{n:.0f}" for n in (*read, (read[1] - read[0]) / 20))])
    table(["Tools", "MB read, 8 trials", "28 trials", "For each further trial"], rows)


def shared():
    """`check` on a fixture of text that every scenario plants, with a canary gate that has to search it."""
    rows = []
    with generated(0) as (project, server):
        line = b"2026-01-01 12:00:00 INFO the worker took a job from the queue and finished it\n"
        for number in range(FIXTURE_FILES):
            text = f"{number}\n".encode() + line * (FILE_BYTES // 2 // len(line))
            project.write(f"skills/terse/evals/fixtures/{number % 40}/{number}.log", text)
        project.write("skills/terse/evals/fixtures/key.txt", SECRET)
        for name, write in (("evals.json", _shared_json), ("scenarios.md", _shared_native)):
            times = []
            for cases in (1, 41):
                write(project, [f"Task {number}" for number in range(cases)])
                times.append(median(measure([*OURS, "check", "terse"], project, server, (0,)).cpu_s for _ in range(3)))
            rows.append([name, *(f"{seconds:.2f}" for seconds in (*times, (times[1] - times[0]) / 40))])
    table(["Set", "CPU s, 1 scenario", "41 scenarios", "For each further one"], rows)


def _shared_json(project, prompts):
    cases = [{"prompt": text, "files": ["evals/fixtures"], "expectations": ["Is short."]} for text in prompts]
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/evals.json", json.dumps(cases))


def _shared_native(project, prompts):
    (project.evals / "evals.json").unlink(missing_ok=True)
    project.make(scenarios(*prompts, setup="files: fixtures"), [CONCISE, NO_LEAK])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quick, limited, growth, fixture, shared)}
    for name in sys.argv[1:] or parts:
        parts[name]()
