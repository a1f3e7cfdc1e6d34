"""Runs several suites in turn, under one cost cap."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.cli.console import print_json, say
from skill_eval.cli.display import print_run, progress_display
from skill_eval.formats.variants import NotThereYet
from skill_eval.model.errors import UsageError
from skill_eval.model.measurement import Plan
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.pipeline.plan import make_plan
from skill_eval.pipeline.run import Run, check_ready, execute
from skill_eval.pipeline.services import model_access
from skill_eval.report.aggregate import render_aggregate
from skill_eval.report.junit import render_junit
from skill_eval.report.markdown import render_markdown
from skill_eval.running.health import why_enclosed
from skill_eval.store import cache_folder
from skill_eval.system.disk import write_together
from skill_eval.system.jobs import Job


@dataclass(frozen=True)
class Extras:
    """The outputs that cover the whole batch. Their paths are checked before anything is spent."""

    junit: Path | None
    summary: Path | None
    as_json: bool
    many: bool
    aggregate: Path | None = None
    page: Path | None = None

    def __post_init__(self) -> None:
        if self.many and (self.aggregate or self.page):
            raise UsageError("--output-dir, --aggregate and --report hold one suite. Run the targets one by one.")
        for path in filter(None, (self.junit, self.summary, self.aggregate, self.page)):
            check_output(path)

    def write(self, runs: Sequence[Run], strict: bool) -> None:
        results = [done.results for done in runs]
        if self.as_json:
            print_json([each.model_dump(mode="json") for each in results], as_list=self.many)
        for done in runs:
            if self.aggregate and done.measurement:
                write_together({self.aggregate: render_aggregate(done.measurement, done.results)})
            if self.page and done.report:
                write_together({self.page: done.report.read_bytes()})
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


def run_plans(plans: Sequence[Plan], settings: Settings, err: bool = False) -> list[Run]:
    runs: list[Run] = []
    if not plans:
        return runs
    with model_access(settings, lambda line: say(line, err=True)) as access:
        for plan in plans:
            spent_usd = sum(done.results.technical.spending.spent_usd for done in runs)
            with progress_display(plan.suite.name) as report:
                runs.append(execute(plan, access, report, spent_usd))
            print_run(runs[-1], err)
    return runs


def start_detached(arguments: Sequence[str]) -> None:
    if enclosed := why_enclosed():
        raise UsageError(enclosed)
    job = Job.start(cache_folder() / "jobs", arguments)
    say(f"Started in the background. For the verdict: skill-eval wait {job.folder.name}")


def exit_code(runs: Sequence[Run], strict: bool) -> int:
    """A FAIL wins over an incomplete run, and that over a strict WARN."""
    if any(done.results.verdict.status == "FAIL" for done in runs):
        return 1
    return max((3 if done.save_error else done.results.exit_code(strict) for done in runs), default=0)
