"""What skill-eval adds to Codex, Gemini CLI and OpenCode, beside each one's bare SDK or CLI."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bare_agents import PROMPT
from benchmarks.meter import measure, table
from tests.support.project import Project, helped, scenarios
from tests.support.vendors.programs import OTHERS, equip
from tests.support.vendors.script import read
from tests.support.vendors.server import VendorServer

REQUEST_S, REQUESTS_PER_TRIAL = 1, 2
BUSY_PERCENT = 25


def respond(request):
    time.sleep(REQUEST_S)
    return helped(request) if request.results else read("notes.txt")


def commands(agent, trials, at_once):
    bare = [sys.executable, Path(__file__).with_name("bare_agents.py"), agent, trials, at_once]
    ours = ["skill-eval", "run", "terse", "--agent", agent, "--trials", trials // 2, "-j", at_once]
    return {"ours": ours, "bare": bare} | ({"bare, in one process": [*bare, "shared"]} if agent == "codex" else {})


def rows_for(agent, options):
    with tempfile.TemporaryDirectory() as folder, VendorServer() as server:
        project, server.agent = Project(Path(folder), server), respond
        equip(project, server, agent)
        project.make(scenarios(PROMPT, setup="files: [fixtures/work]"))
        project.write("skills/terse/evals/fixtures/work/notes.txt", "The deploy was rolled back.\n")
        measure(commands(agent, 1, 1)["bare"], project, server)  # its user's home folder is not new
        readings = {name: [] for name in commands(agent, options.trials, options.jobs)}
        for _ in range(options.runs):
            for name, command in commands(agent, options.trials, options.jobs).items():
                if psutil.cpu_percent(1) > BUSY_PERCENT:
                    raise SystemExit("Other programs keep the CPU busy. Run it again on a quiet machine.")
                reading = measure(command, project, server, codes=(0,))
                print(f"{agent}, {name}: {reading.wall_s:.1f} s", file=sys.stderr)
                has_read = sum("rolled back" in result for request in reading.requests for result in request.results)
                if (len(reading.requests), has_read) != (options.trials * REQUESTS_PER_TRIAL, options.trials):
                    raise SystemExit(f"{agent}, {name}, did other work than the rest, so the times cannot be compared.")
                readings[name].append(reading.wall_s)
    ours = readings.pop("ours")
    for name, bare in readings.items():
        ratios = [own / theirs for own, theirs in zip(ours, bare, strict=True)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        yield [f"{agent}, {name}", f"{median(bare):.1f}", f"{median(ours):.1f}", f"{median(ratios):.2f}", spread]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.agents", description=__doc__)
    parser.add_argument("agents", nargs="*", default=OTHERS, help="the agents to measure")
    parser.add_argument("--runs", type=int, default=3, help="how often to run each command; medians are printed")
    parser.add_argument("--trials", type=int, default=24, help="how many trials each command makes")
    parser.add_argument("--jobs", type=int, default=24, help="how many of them run at once")
    options = parser.parse_args()
    rows = [row for agent in options.agents for row in rows_for(agent, options)]
    table(["Against", "Bare, s", "skill-eval, s", "Ratio", "Range"], rows)


if __name__ == "__main__":
    main()
