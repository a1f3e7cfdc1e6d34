"""A report of 2,000 history lines and 1,000 transcripts: python -m benchmarks.report"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from skill_eval.storage.store import Store
from tests.support.reports import CHROMIUM, sample

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def timed(name: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"| {name} | {time.perf_counter() - started:.2f} s |")


def main(folder: Path) -> None:
    os.environ["SKILL_EVAL_CACHE"] = str(folder / "cache")
    results, evidence, history = sample("leak", scenarios=100, trials=5, runs=2000)
    Store().put("evidence", results.technical.run_id, evidence)
    (evals := folder / "evals").mkdir()
    (evals / "results.json").write_text(results.model_dump_json(), "utf-8")
    (evals / "history.jsonl").write_text("".join(f"{line.model_dump_json()}\n" for line in history), "utf-8")
    command = [sys.executable, "-m", "skill_eval", "report", str(folder)]
    print("| Step | Time |\n|---|---|")
    timed("`skill-eval report`", lambda: subprocess.run(command, check=True, capture_output=True))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        size = (evals / "report.html").stat().st_size / 1e6
        timed(
            f"Load the {size:.1f} MB page",
            lambda: (page.goto((evals / "report.html").as_uri()), page.evaluate(PAINTED)),
        )
        for name, target in (("Open a scenario", ".case:not([open]) > summary"), ("Filter to failures", "#failures")):
            timed(name, lambda target=target: page.evaluate(f"document.querySelector('{target}').click(); {PAINTED}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
