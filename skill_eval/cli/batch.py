"""What the commands that measure have in common: printing their runs, detaching, and the exit code."""

from collections.abc import Callable, Sequence
from contextlib import closing

from skill_eval.agents.claude_code.health import refuse_inside_sandbox
from skill_eval.cli.console import print_json, say, say_status
from skill_eval.cli.display import print_advance_warnings, print_run, progress_display
from skill_eval.cli.selection import say_skipped
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.project.skips import Skipped, Skips
from skill_eval.storage.store import cache_folder
from skill_eval.system.jobs import Job
from skill_eval.workflows.batch import built_plans, run_in_turn
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.extra_outputs import ExtraOutputs, documents_of
from skill_eval.workflows.not_run import NOT_RUN_STATUS


def run_plans(
    plans: Sequence[Plan],
    settings: Settings,
    err: bool = False,
    skips: Skips | None = None,
    before_trials: Callable[[Sequence[Plan]], None] = lambda plans: None,
) -> list[Run]:
    """Runs and prints the plans. The targets that cannot run are named before the first trial, and again at the end.

    `before_trials` is given the plans that do run, in the order of their runs.
    """
    runs, skips = [], skips or Skips()
    with built_plans(plans, skips, lambda line: say(line, err=True)) as built:
        for skipped in skips.found:
            say_skipped(skipped)
        for plan in built:
            print_advance_warnings(plan)
        before_trials(built)
        with closing(run_in_turn(built, settings, lambda line: say(line, err=True), progress_display)) as finishing:
            for done in finishing:
                print_run(done, err)
                runs.append(done)
    if skips.found:
        say(f"\nMeasured {len(runs)} of {len(runs) + len(skips.found)} targets.", bold=True, err=err)
    for skipped in skips.found:
        first_line, _, rest = skipped.problem.partition("\n")
        more = " The rest is above." if rest and first_line.endswith(".") else ""  # it must not run on from a command
        say_status(NOT_RUN_STATUS, f"{skipped.headline} {first_line}{more}", err=err)
    return runs


def write_outputs(
    runs: Sequence[Run],
    extras: ExtraOutputs,
    strict: bool,
    as_json: bool,
    skipped: Sequence[Skipped] = (),
    grids: Sequence[TriggerGrid] = (),
) -> None:
    if as_json:
        print_json(documents_of(runs, skipped, grids), as_list=extras.many)
    extras.write(runs, strict, skipped)


def start_detached(arguments: Sequence[str]) -> None:
    refuse_inside_sandbox()
    job = Job.start(cache_folder() / "jobs", arguments)
    say(f"Started in the background. For the verdict: skill-eval wait {job.folder.name}")


def exit_code(runs: Sequence[Run], strict: bool, skipped: Sequence[Skipped] = ()) -> int:
    """One code for all the runs. A FAIL wins over an incomplete or skipped one, and that over a strict WARN."""
    if any(done.results.verdict.status == "FAIL" for done in runs):
        return 1
    if skipped:
        return 3
    return max((3 if done.save_error else done.results.exit_code(strict) for done in runs), default=0)
