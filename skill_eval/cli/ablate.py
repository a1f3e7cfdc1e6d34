"""skill-eval ablate"""

from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status

if TYPE_CHECKING:
    from skill_eval.core.advice_results import Ablation
    from skill_eval.workflows.ablation.ablate import AblationPlan


def ablate(
    context: typer.Context,
    target: flags.Target,
    section: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only sections or files with a matching title. Repeatable.")
    ] = None,
    trials: Annotated[
        int, typer.Option("--trials", "--runs", metavar="N", help="Trials of each scenario without each section.")
    ] = 1,
    evals: flags.Evals = None,
    eval_dir: flags.EvalDir = None,
    agent: flags.Agent = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    case: flags.Case = None,
    tag: flags.Tag = None,
    load: flags.Load = None,
    project_rules: flags.ProjectRules = None,
    allow_tools: flags.AllowTools = None,
    disallow_tools: flags.DisallowTools = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    trust_plugin: flags.TrustPlugin = None,
    scaffold: flags.Scaffold = None,
    allow_real_servers: flags.AllowRealServers = None,
    mocks: flags.Mocks = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    reuse: flags.Reuse = None,
    local: flags.Local = None,
    cluster: flags.Cluster = None,
    dry_run: flags.DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Leave out each section and reference file in turn, to see which earn their tokens."""
    from skill_eval.cli.advice import REPORTER, end_with, say_verdict
    from skill_eval.project.loading import load_suite
    from skill_eval.project.target import locate
    from skill_eval.workflows.ablation import ablate as ablating

    settings = flags.settings_from(context, **flags.OWN_ARMS, only="scenarios")
    suite = load_suite(locate(target, settings.selection.evals, eval_dir=settings.selection.eval_dir))
    planned = ablating.plan_ablation(suite, settings, section or ())
    _say_plan(planned)
    if dry_run:
        return _list_parts(planned, as_json)
    ablation = ablating.ablate(planned, REPORTER)
    say_verdict(ablation, as_json)
    _print_sections(ablation, as_json)
    end_with(ablation, as_json, f"Report: {ablation.report}")


def _say_plan(planned: "AblationPlan") -> None:
    from skill_eval.cli.advice import say_cost
    from skill_eval.cli.display import print_advance_warnings
    from skill_eval.core.wording import count

    plan = planned.plan
    say(
        f"{plan.suite.name}: {count(planned.screening_trials, 'trial')} to leave out each of "
        f"{count(len(planned.parts), 'part')} in {count(len(plan.cases), 'scenario')}, and {planned.cut_trials} to try "
        "the unnoticed ones together.",
        err=True,
    )
    say_cost(planned.estimate_usd, plan.settings, plan.agent, "Confirming adds 6 to 20 trials for each suspected part.")
    print_advance_warnings(plan)


def _list_parts(planned: "AblationPlan", as_json: bool) -> None:
    from skill_eval.core.text import estimated_tokens

    sizes = {part.title: estimated_tokens(part.text) for part in planned.parts}
    for title, tokens in sizes.items():
        say(f"{tokens:>7,} tokens  {title}", err=as_json)
    if as_json:
        document = {
            "name": planned.plan.suite.name,
            "sections": [{"title": title, "tokens": tokens} for title, tokens in sizes.items()],
            "agent_trials": planned.screening_trials + planned.cut_trials,
            "estimated_cost_usd": round(planned.estimate_usd, 4) if planned.plan.agent.is_priced else None,
        }
        print_json([document], as_list=False)


def _print_sections(ablation: "Ablation", err: bool) -> None:
    from skill_eval.core.wording import count

    say("\nWithout it     Tokens  Part", bold=True, err=err)
    for each in ablation.sections:
        say_status(each.effect, f"{each.tokens:>7,}  {each.title}: {each.note}", width=12, err=err)
    for cut in ablation.cuts:
        say_status(
            cut.effect, f"{cut.tokens:>7,}  {count(len(cut.titles), 'part')} together: {cut.note}", width=12, err=err
        )
