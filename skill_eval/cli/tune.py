"""skill-eval tune"""

from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say

if TYPE_CHECKING:
    from skill_eval.core.advice_results import Tuning
    from skill_eval.workflows.tuning.tune import TuningPlan


def tune(
    context: typer.Context,
    target: flags.Target,
    rounds: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="The most rounds of proposals.")] = 2,
    candidates: Annotated[int, typer.Option(min=1, max=10, metavar="N", help="Descriptions to try in each round.")] = 2,
    evals: flags.Evals = None,
    trials: flags.Trials = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    project_rules: flags.ProjectRules = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    reuse: flags.Reuse = None,
    cluster: flags.Cluster = None,
    dry_run: flags.DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Propose a description that triggers better, as a patch, if held-out prompts confirm it."""
    from skill_eval.cli.advice import REPORTER, end_with, say_verdict
    from skill_eval.project.loading import load_suite
    from skill_eval.project.target import locate
    from skill_eval.workflows.tuning import tune as tuning

    settings = flags.settings_from(context, **flags.OWN_ARMS, only="triggers", case=(), tag=(), allow_tools=())
    planned = tuning.plan_tuning(load_suite(locate(target, settings.selection.evals)), settings, rounds, candidates)
    if isinstance(planned, tuning.TuningPlan):
        _say_plan(planned, as_json=dry_run and as_json)
        if dry_run:
            return
        result = tuning.tune(planned, REPORTER)
    else:
        result = planned
    say_verdict(result, as_json)
    _print_figures(result, as_json)
    end_with(result, as_json)


def _say_plan(planned: "TuningPlan", as_json: bool) -> None:
    from skill_eval.cli.advice import say_cost
    from skill_eval.core.wording import count

    plan, estimate_usd = planned.plan, planned.estimate_usd()
    say(
        f"{plan.suite.name}: tuning on {count(len(plan.cases), 'prompt')} and holding out {len(planned.held_out)}, among "
        f"{count(len(plan.shared.other_skills), 'other skill')}. At most {count(planned.most_trials, 'trial')}.",
        err=True,
    )
    say_cost(estimate_usd, plan.settings, plan.agent)
    if as_json:
        cost = {"agent_trials": planned.most_trials, "estimated_cost_usd": round(estimate_usd, 4)}
        print_json([{"name": plan.suite.name, **cost}], as_list=False)


def _print_figures(tuning: "Tuning", err: bool) -> None:
    from skill_eval.report.tuning import rate_text

    if tuning.before and tuning.after:
        say("\nOn fresh trials of the held-out prompts, with 95% intervals", bold=True, err=err)
        for arm in (tuning.before, tuning.after):
            say(
                f"  {arm.arm.capitalize():6}  recall {rate_text(arm.recall):32}  precision {rate_text(arm.precision)}",
                err=err,
            )
    if tuning.candidates:
        say("\nRight on the prompts that were tuned on, which flatter the winner", bold=True, err=err)
    for number, each in enumerate(tuning.candidates):
        label = "winner" if each.description == tuning.description else ""
        say(f"  {each.right:>3} of {each.trials}  {label if number else 'now':6}  {each.description}", err=err)
