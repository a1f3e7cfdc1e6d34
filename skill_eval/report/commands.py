"""The commands that advice prints. Each is whole, and measures what the run measured but for a stated change."""

from skill_eval.core.command import Command
from skill_eval.core.plan import Plan
from skill_eval.core.results import Results
from skill_eval.core.run_command import portable_command
from skill_eval.core.saved_command import saved_command
from skill_eval.core.settings import FULL_TRIALS, Comparison


def again(plan: Plan, **changes: object) -> Command:
    """The `run`, `review` or `replay` that this plan came from, with --reuse and these options changed."""
    return portable_command(plan.suite, plan.settings).but(**{"reuse": True, **changes})


def again_from(results: Results, **changes: object) -> Command:
    """The same from saved results. It is for a person to read and run, since it may grant permissions."""
    return saved_command(results).but(**{"reuse": True, **changes})


def in_full(plan: Plan, **changes: object) -> Command:
    """The same without filters or --noise, and with enough trials for its results to be saved."""
    command = again(plan).unfiltered().without("noise")
    if plan.settings.limits.trials < FULL_TRIALS:
        command = command.but(trials=FULL_TRIALS)
    return command.but(**changes)


def accepting(plan: Plan, configured: Comparison) -> Command:
    """A full run that records the same trials, without the comparison that they failed."""
    against = plan.settings.comparison.agent_arms
    return in_full(plan, against=against, settle=False, compare_edits=False if configured.compare_edits else None)


def on_results(plan: Plan, name: str, *more: str, **options: object) -> Command:
    """`show`, `report` or `calibrate` on what this plan's run saved. A review's results are not where its agent is."""
    command = portable_command(plan.suite, plan.settings)
    if command.name != "run" or plan.settings.selection.eval_dir:
        command = Command(name, (plan.suite.target or plan.suite.name,), command.options)
    return command.to(name, *more, **options)
