"""--keep-temp: writes each trial's trace and final workspace to a folder that outlives the run."""

import re
import tempfile
from pathlib import Path

from skill_eval.core.measurement import Measurement
from skill_eval.execution.final_workspace import final_tree
from skill_eval.system.disk import write_tree


def keep_trials(measurement: Measurement) -> tuple[Path, dict[str, str]]:
    """Returns the folder, and each trace's path by its transcript's id."""
    root = Path(tempfile.mkdtemp(prefix="skill-eval-kept-"))
    cases = {case.name: (number, case) for number, case in enumerate(measurement.plan.cases, start=1)}
    traces = {}
    for outcome in measurement.all_outcomes:
        if outcome.case in cases and (transcript := outcome.transcript).id:
            number, case = cases[outcome.case]
            names = (f"{number}-{case.name}", f"{outcome.arm}-{outcome.repeat + 1}")
            folder = root.joinpath(*(re.sub(r"[^\w-]+", "-", name)[-100:] for name in names))
            (folder / "workspace").mkdir(parents=True, exist_ok=True)
            write_tree(folder / "workspace", final_tree(case, transcript))
            (folder / "trace.jsonl").write_bytes("".join(f"{line}\n" for line in transcript.trace).encode())
            traces[transcript.id] = str(folder / "trace.jsonl")
    return root, traces
