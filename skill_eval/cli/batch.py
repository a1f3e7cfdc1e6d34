"""What the commands that measure have in common: printing their runs, detaching, and the exit code."""

from collections.abc import Sequence
from contextlib import closing

from skill_eval.agents.claude_code.health import refuse_inside_sandbox
from skill_eval.cli.console import print_json, say
from skill_eval.cli.display import print_run, progress_display
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.storage.store import cache_folder
from skill_eval.system.jobs import Job
from skill_eval.workflows.batch import run_in_turn
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.extra_outputs import ExtraOutputs


def run_plans(plans: Sequence[Plan], settings: Settings, err: bool = False) -> list[Run]:
    runs = []
    with closing(run_in_turn(plans, settings, lambda line: say(line, err=True), progress_display)) as finishing:
        for done in finishing:
            print_run(done, err)
            runs.append(done)
    return runs


def write_outputs(runs: Sequence[Run], extras: ExtraOutputs, strict: bool, as_json: bool) -> None:
    if as_json:
        print_json([done.results.model_dump(mode="json") for done in runs], as_list=extras.many)
    extras.write(runs, strict)


def start_detached(arguments: Sequence[str]) -> None:
    refuse_inside_sandbox()
    job = Job.start(cache_folder() / "jobs", arguments)
    say(f"Started in the background. For the verdict: skill-eval wait {job.folder.name}")


def exit_code(runs: Sequence[Run], strict: bool) -> int:
    """One code for all the runs. A FAIL wins over an incomplete run, and that over a strict WARN."""
    if any(done.results.verdict.status == "FAIL" for done in runs):
        return 1
    return max((3 if done.save_error else done.results.exit_code(strict) for done in runs), default=0)
