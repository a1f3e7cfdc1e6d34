"""skill-eval, with an API key and with a login, against `claude plugin eval` and the bare SDK on one suite."""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.meter import measure, table
from benchmarks.suite import RUN, generated, is_judging
from tests.support.plugins import their_command

THEIRS, THEIR_DEFAULTS = "`claude plugin eval -j 8`", "`claude plugin eval`"
BARE, HELD = "bare SDK, 24 at once", "`skill-eval run -j 8`"
KEYED, KEYLESS = "`skill-eval run`", "`skill-eval run`, no API key"
FIGURES = ["Wall, s", "CPU, s", "Peak memory, MB", "Agent requests", "Judge requests", "Sent, MB", "Agent prefixes"]
RATIOS = {
    "Their `-j 8` over ours": (THEIRS, KEYED),
    "Their `-j 8` over ours with no API key": (THEIRS, KEYLESS),
    "Their `-j 8` over our `-j 8`": (THEIRS, HELD),
    "Ours over bare": (KEYED, BARE),
    "No API key over ours": (KEYLESS, KEYED),
}
TRIALS_PER_CASE = 6
QUIET_SHARE = 0.1
"""The most CPU time that other programs may use during a run, as a share of the run's own."""


@dataclass
class Leg:
    command: list
    has_key: bool = True
    is_graded: bool = True


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.versus", description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="how often to run each command; medians are printed")
    parser.add_argument("--cases", type=int, default=12, help="the size of the suite")
    parser.add_argument("--own-rubrics", action="store_true", help="give each case criteria of its own")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--quick", action="store_true", help="run only the bare SDK, and ours with and without a key")
    which.add_argument("--with-their-defaults", action="store_true", help="also run `claude plugin eval` without -j")
    return parser.parse_args()


def chosen_legs(options, out):
    ours = [*RUN, "--output-dir", out]
    legs = {
        THEIRS: Leg(their_command(out, "-j", 8)),
        THEIR_DEFAULTS: Leg(their_command(out)),
        BARE: Leg([sys.executable, Path(__file__).with_name("bare.py"), options.cases, 24], is_graded=False),
        HELD: Leg([*ours, "-j", 8]),
        KEYED: Leg(ours),
        KEYLESS: Leg(ours, has_key=False),
    }
    if options.quick:
        return {name: legs[name] for name in (BARE, KEYED, KEYLESS)}
    if not options.with_their_defaults:
        del legs[THEIR_DEFAULTS]
    return legs


def grades(folder):
    cases = json.loads((folder / "aggregate-result.json").read_text("utf-8"))["cases"]
    runs = ((case["name"], arm, run) for case in cases for arm, found in case["arms"].items() for run in found)
    return sorted(
        (name, arm, run["score"], [(g["name"], g["passed"]) for g in run["graders"]]) for name, arm, run in runs
    )


def prefixes(requests):
    return len({json.dumps([request.body.get("tools"), request.body.get("system")]) for request in requests})


def figures(reading):
    judging = [request for request in reading.requests if is_judging(request)]
    acting = [request for request in reading.requests if not is_judging(request)]
    sent = sum(request.size for request in reading.requests) / 1e6
    return reading.wall_s, reading.cpu_s, reading.peak_mb, len(acting), len(judging), sent, prefixes(acting)


def is_disturbed(reading):
    return reading.others_cpu_s > QUIET_SHARE * reading.cpu_s


def progress_line(name, reading):
    busy = f". Other programs used {reading.others_cpu_s:.1f} s" if is_disturbed(reading) else ""
    return f"{name}: {reading.wall_s:.1f} s, {reading.cpu_s:.1f} s of CPU{busy}"


def run_legs(options):
    """The figures of each run, by leg, and how many runs were disturbed.

    The legs take turns, so that a slow spell of the machine falls on them all.
    """
    with generated(options.cases, options.own_rubrics) as (project, server):
        out = project.tmp / "out"
        legs, keyed_env = chosen_legs(options, out), project.env
        project.log_in()
        keyless_env = project.env
        found, graded, disturbed = {name: [] for name in legs}, [], 0
        for _ in range(options.runs):
            for name, leg in legs.items():
                project.env = keyed_env if leg.has_key else keyless_env
                reading = measure(leg.command, project, server)
                if any(("x-api-key" in request.headers) != leg.has_key for request in reading.requests):
                    raise SystemExit(f"{name} used the wrong credentials.")
                print(progress_line(name, reading), file=sys.stderr)
                disturbed += is_disturbed(reading)
                found[name].append(figures(reading))
                if leg.is_graded:
                    graded.append(grades(out))
    if any(each != graded[0] for each in graded) or len(graded[0]) != options.cases * TRIALS_PER_CASE:
        raise SystemExit("The tools' grades differ, so their times cannot be compared.")
    return found, disturbed


def median_cells(runs):
    medians = (median(column) for column in zip(*runs, strict=True))
    return [f"{n:.0f}" if n >= 200 or n == int(n) else f"{n:.1f}" for n in medians]


def ratio_cells(runs, other_runs):
    """Ratios are taken within a run."""
    pairs = list(zip(runs, other_runs, strict=True))
    wall = [one[0] / other[0] for one, other in pairs]
    cpu = [one[1] / other[1] for one, other in pairs]
    return [f"{median(wall):.2f}", ", ".join(f"{ratio:.2f}" for ratio in sorted(wall)), f"{median(cpu):.2f}"]


def main():
    found, disturbed = run_legs(parse_options())
    table(["", *FIGURES], ([name, *median_cells(runs)] for name, runs in found.items()))
    table(
        ["Ratio", "Wall, median", "Wall, each run", "CPU, median"],
        (
            [name, *ratio_cells(found[one], found[other])]
            for name, (one, other) in RATIOS.items()
            if one in found and other in found
        ),
    )
    if disturbed:
        raise SystemExit(f"\nOther programs kept the CPU busy in {disturbed} of the runs. Do not use these wall times.")


if __name__ == "__main__":
    main()
