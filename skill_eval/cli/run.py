"""skill-eval run"""

import typer

from skill_eval.cli import flags


def run(
    context: typer.Context,
    targets: flags.Targets = None,
    everything: flags.All = False,
    evals: flags.Evals = None,
    trials: flags.Trials = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    only: flags.Only = None,
    case: flags.Case = None,
    tag: flags.Tag = None,
    load: flags.Load = None,
    project_rules: flags.ProjectRules = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    reuse: flags.Reuse = None,
    strict: flags.Strict = None,
    noise: flags.Noise = None,
    label: flags.Label = None,
    local: flags.Local = None,
    as_json: flags.Json = False,
) -> None:
    """Measure a skill against no skill, and write the report."""
    from skill_eval.cli.batch import exit_code, run_suites
    from skill_eval.cli.console import print_json
    from skill_eval.cli.selection import load_all, select

    settings = flags.settings_from(context)
    suites = load_all(select(targets, everything, settings))
    runs = run_suites(suites, settings, err=as_json)
    if as_json:
        print_json([done.results.model_dump(mode="json") for done in runs], as_list=everything or len(runs) > 1)
    raise typer.Exit(exit_code(runs, settings.strict))
