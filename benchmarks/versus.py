"""skill-eval against `claude plugin eval` on one suite: python -m benchmarks.versus [--with-their-defaults]"""

import json
import sys
from pathlib import Path

from benchmarks.meter import measure, table
from benchmarks.suite import RUN, generated, is_judging
from tests.support.plugins import their_command

CASES = 12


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


def main():
    with generated(CASES) as (project, server):
        out = project.tmp / "out"
        commands = {
            "`claude plugin eval -j 8`": their_command(out, "-j", 8),
            **({"`claude plugin eval`": their_command(out)} if "--with-their-defaults" in sys.argv else {}),
            "bare SDK, 24 at once": [sys.executable, Path(__file__).with_name("bare.py"), CASES, 24],
            "`skill-eval run -j 8`": [*RUN, "--output-dir", out, "-j", 8],
            "`skill-eval run`": [*RUN, "--output-dir", out],
        }
        found, graded = {}, []
        for name, command in commands.items():
            found[name] = figures(measure(command, project, server))
            if out in command or str(out) in command:
                graded.append(grades(out))
    if any(each != graded[0] for each in graded) or len(graded[0]) != CASES * 6:
        raise SystemExit("The tools' grades differ, so their times cannot be compared.")
    head = [
        "",
        "Wall, s",
        "CPU, s",
        "Peak memory, MB",
        "Agent requests",
        "Judge requests",
        "Sent, MB",
        "Agent prefixes",
    ]
    table(
        head,
        (
            [name, *(f"{n:.1f}" if isinstance(n, float) and n < 200 else f"{n:.0f}" for n in row)]
            for name, row in found.items()
        ),
    )
    theirs, *_, bare, held, ours = found.values()
    pairs = {
        "Their `-j 8` over ours": (theirs, ours),
        "Their `-j 8` over our `-j 8`": (theirs, held),
        "Ours over bare": (ours, bare),
    }
    table(
        ["Ratio", *(title.split(",")[0] for title in head[1:7])],
        (
            [name, *(f"{a / b:.2f}" if b else "" for a, b in list(zip(*pair, strict=True))[:6])]
            for name, pair in pairs.items()
        ),
    )


if __name__ == "__main__":
    main()
