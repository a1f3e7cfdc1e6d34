"""Runs several suites in turn, under one cost cap."""

from collections.abc import Sequence

from skill_eval.cli.console import say
from skill_eval.cli.display import print_run, progress_display
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.pipeline.plan import make_plan
from skill_eval.pipeline.run import Run, check_ready, execute
from skill_eval.pipeline.services import model_access


def run_suites(suites: Sequence[Suite], settings: Settings, err: bool = False) -> list[Run]:
    plans = [make_plan(suite, settings) for suite in suites]
    for plan in plans:
        check_ready(plan)
    runs: list[Run] = []
    with model_access(settings, lambda line: say(line, err=True)) as access:
        for plan in plans:
            spent_usd = sum(done.results.technical.spending.spent_usd for done in runs)
            with progress_display(plan.suite.name) as report:
                runs.append(execute(plan, access, report, spent_usd))
            print_run(runs[-1], err)
    return runs


def exit_code(runs: Sequence[Run], strict: bool) -> int:
    """A FAIL wins over an incomplete run, and that over a strict WARN."""
    if any(done.results.verdict.status == "FAIL" for done in runs):
        return 1
    return max((3 if done.save_error else done.results.exit_code(strict) for done in runs), default=0)
