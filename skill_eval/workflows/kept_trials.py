"""--keep-temp: writes each trial's trace and final workspace to a folder that outlives the run."""

import re
import tempfile
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.measurement import Measurement
from skill_eval.execution.final_workspace import final_tree
from skill_eval.system.disk import write_tree


def keep_trials(measurement: Measurement) -> tuple[Path, dict[str, str]]:
    """Returns the folder, and each trace's path by its transcript's id."""
    root = Path(tempfile.mkdtemp(prefix="skill-eval-kept-"))
    cases: dict[str, tuple[int, Case]] = {}
    for case in (case for plan in measurement.plan.on_each_agent for case in plan.cases):
        cases.setdefault(case.name, (len(cases) + 1, case))
    traces = {}
    for outcome in measurement.outcomes_on_each_agent:
        if outcome.case in cases and (transcript := outcome.transcript).id:
            number, case = cases[outcome.case]
            names = (f"{number}-{case.name}", f"{outcome.arm}-{outcome.repeat + 1}")
            folder = root.joinpath(*(re.sub(r"[^\w-]+", "-", name)[-100:] for name in names))
            (folder / "workspace").mkdir(parents=True, exist_ok=True)
            write_tree(folder / "workspace", final_tree(case, transcript))
            (folder / "trace.jsonl").write_bytes("".join(f"{line}\n" for line in transcript.trace).encode())
            traces[transcript.id] = str(folder / "trace.jsonl")
    return root, traces
