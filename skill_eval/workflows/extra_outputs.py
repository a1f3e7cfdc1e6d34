"""The further files that flags ask for: JUnit, a summary, aggregate-result.json and a copy of the report."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.errors import UsageError
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.engine.masking import masked
from skill_eval.project.skips import Skipped
from skill_eval.report.aggregate import aggregate, render_aggregate
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.storage.folders import AGGREGATE, PAGE
from skill_eval.system.disk import write_together
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.not_run import NOT_RUN_STATUS, skipped_document, skipped_markdown


@dataclass
class ExtraOutputs:
    """The outputs that flags ask for. Their paths are checked before anything is spent."""

    junit: Path | None = None
    summary: Path | None = None
    aggregate: Path | None = None
    report: Path | None = None
    output_dir: Path | None = None
    many: bool = False
    """Whether the command runs a list of suites, and not one."""

    def __post_init__(self) -> None:
        if self.output_dir:
            self.aggregate = self.aggregate or self.output_dir / AGGREGATE
            self.report = self.report or self.output_dir / PAGE
        if self.many and (self.aggregate or self.report):
            raise UsageError("--output-dir, --aggregate and --report hold one suite. Run the targets one by one.")
        for path in filter(None, (self.junit, self.summary, self.aggregate, self.report)):
            check_output(path)

    def write(self, runs: Sequence[Run], strict: bool, skipped: Sequence[Skipped] = ()) -> None:
        results = [done.results for done in runs]
        for done in runs:
            if self.aggregate and done.measurement:
                document = masked(aggregate(done.measurement, done.results), done.measurement.secrets)
                write_together({self.aggregate: render_aggregate(document)})
            if self.report and done.report:
                write_together({self.report: done.report.read_bytes()})
        if self.junit:
            not_run = [(each.name, f"{NOT_RUN_STATUS}: {each.headline} {each.problem}") for each in skipped]
            write_together({self.junit: render_junit(results, strict, not_run)})
        if self.summary:
            self.summary.parent.mkdir(parents=True, exist_ok=True)
            sections = [*map(skipped_markdown, skipped), *map(render_markdown, results)]
            with self.summary.open("a", encoding="utf-8") as file:
                file.write("\n" + ("\n".join(sections) or "skill-eval had no skill to measure.\n"))


def documents_of(runs: Sequence[Run], skipped: Sequence[Skipped], grids: Sequence[TriggerGrid] = ()) -> list[object]:
    """What --json prints: the results of each run, then an entry for each target that was not run.

    `grids` has each run's part of the trigger grid, if there is one.
    """
    documents = [done.results.model_dump(mode="json") for done in runs]
    for document, grid in zip(documents, grids, strict=False):
        document["trigger_grid"] = grid.model_dump(mode="json")
    return [*documents, *map(skipped_document, skipped)]


def check_output(path: Path) -> None:
    """Raises UsageError unless a file can be written at this path."""
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not nearest.is_dir() or not os.access(path if path.exists() else nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written. Name a file in a folder that you may write to.")
