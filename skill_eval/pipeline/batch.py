"""Runs several suites in turn under one cost cap, and writes the outputs that cover them all."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from skill_eval.formats.variants import NotThereYet
from skill_eval.grading.masking import masked
from skill_eval.model.errors import UsageError
from skill_eval.model.measurement import Plan
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.pipeline.commands import with_scaffolds
from skill_eval.pipeline.plan import make_plan
from skill_eval.pipeline.run import Run, check_ready, execute
from skill_eval.pipeline.schedule import Progress
from skill_eval.pipeline.services import model_access
from skill_eval.report.aggregate import aggregate, render_aggregate
from skill_eval.report.folders import AGGREGATE, PAGE
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.system.disk import write_together

ProgressDisplay = Callable[[str], AbstractContextManager[Callable[[Progress], None]]]
"""From a suite's name to what is told of its progress."""


@dataclass
class Extras:
    """The outputs that flags ask for. Their paths are checked before anything is spent."""

    junit: Path | None = None
    summary: Path | None = None
    aggregate: Path | None = None
    report: Path | None = None
    output_dir: Path | None = None
    many: bool = False

    def __post_init__(self) -> None:
        if self.output_dir:
            self.aggregate = self.aggregate or self.output_dir / AGGREGATE
            self.report = self.report or self.output_dir / PAGE
        if self.many and (self.aggregate or self.report):
            raise UsageError("--output-dir, --aggregate and --report hold one suite. Run the targets one by one.")
        for path in filter(None, (self.junit, self.summary, self.aggregate, self.report)):
            check_output(path)

    def write(self, runs: Sequence[Run], strict: bool) -> None:
        results = [done.results for done in runs]
        for done in runs:
            if self.aggregate and done.measurement:
                document = masked(aggregate(done.measurement, done.results), done.measurement.secrets)
                write_together({self.aggregate: render_aggregate(document)})
            if self.report and done.report:
                write_together({self.report: done.report.read_bytes()})
        if self.junit:
            write_together({self.junit: render_junit(results, strict)})
        if self.summary:
            self.summary.parent.mkdir(parents=True, exist_ok=True)
            with self.summary.open("a", encoding="utf-8") as file:
                file.write("\n" + ("\n".join(map(render_markdown, results)) or "skill-eval had no skill to measure.\n"))


def check_output(path: Path) -> None:
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not nearest.is_dir() or not os.access(path if path.exists() else nearest, os.W_OK):
        raise UsageError(f"{path} cannot be written. Name a file in a folder that you may write to.")


def ready_plans(suites: Sequence[Suite], settings: Settings, many: bool = False) -> list[Plan]:
    plans = [_plan(suite, settings, many) for suite in suites]
    for plan in plans:
        check_ready(plan)
    return plans


def _plan(suite: Suite, settings: Settings, many: bool) -> Plan:
    """Among many skills, a new one must not stop the rest for having no older version."""
    try:
        return make_plan(suite, settings)
    except NotThereYet as error:
        if not many:
            raise
        rest = tuple(against for against in settings.against if against != error.against)
        return _plan(suite.replace(warnings=(*suite.warnings, str(error))), settings.replace(against=rest), many)


def run_in_turn(
    plans: Sequence[Plan], settings: Settings, say: Callable[[str], None], display: ProgressDisplay
) -> Generator[Run, None, None]:
    """Every scaffold script runs before the first trial, so that one which fails costs nothing."""
    if not plans:
        return
    with ExitStack() as stack:
        built = [stack.enter_context(with_scaffolds(plan)) for plan in plans]
        access = stack.enter_context(model_access(settings, say))
        spent_usd = 0.0
        for plan in built:
            with display(plan.suite.name) as report:
                done = execute(plan, access, report, spent_usd)
            spent_usd += done.results.technical.spending.spent_usd
            yield done
