"""A run of several sets' trigger prompts: its cost first, and the grid at its end."""

from collections.abc import Sequence

from skill_eval.cli.batch import run_plans
from skill_eval.cli.console import say, say_status
from skill_eval.cli.grid_display import print_grid
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.core.trigger_grid import TriggerGrid
from skill_eval.core.wording import count, dollars, exact_dollars, listed
from skill_eval.project.skips import Skips
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.forecast import forecast
from skill_eval.workflows.trigger_grid import grid_of_runs


def run_for_grid(
    plans: Sequence[Plan], settings: Settings, err: bool, skips: Skips
) -> tuple[list[Run], list[TriggerGrid]]:
    """Runs and prints the plans, and then the grid. Returns the runs, and each one's part of the grid."""
    started: list[Plan] = []

    def before_trials(built: Sequence[Plan]) -> None:
        started.extend(built)
        _print_estimate(built, settings)

    runs = run_plans(plans, settings, err, skips, before_trials)
    grid, parts = grid_of_runs(started, runs, skips.found)
    print_grid(grid, err)
    return runs, parts


def _print_estimate(plans: Sequence[Plan], settings: Settings) -> None:
    """Says what all the plans will cost together, by the forecast that `check` gives for each."""
    forecasts = [forecast(plan.suite, settings, many=True) for plan in plans]
    trials = sum(each.agent_trials or 0 for each in forecasts)
    reused = sum(each.reused_trials or 0 for each in forecasts)
    cost, cap = sum(each.estimated_cost_usd or 0 for each in forecasts), settings.limits.max_cost_usd
    stored = f", {reused:,} of them from the store" if reused else ""
    size = f"{count(trials, 'trial')} of {count(len(plans), 'set')}{stored}"
    if unknown := list(
        dict.fromkeys(each.program for plan in plans for each in plan.working_agents if each.has_unknown_prices)
    ):
        rest = f" The rest is estimated at {dollars(cost)}, with a cap of {exact_dollars(cap)}." if cost else ""
        say(f"That is {size}. The cost on {listed(unknown)} is not known.{rest}", err=True)
    else:
        say(f"Estimated cost: {dollars(cost)} for {size}. The cap is {exact_dollars(cap)}.", err=True)
    if cost > cap:
        say_status("WARN", "The cap may stop the run before the last sets. Raise --max-cost-usd.", err=True)
