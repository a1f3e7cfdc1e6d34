"""skill-eval run"""

import sys

import typer

from skill_eval.cli import flags


def run(
    context: typer.Context,
    targets: flags.Targets = None,
    everything: flags.All = False,
    changed: flags.Changed = None,
    evals: flags.Evals = None,
    trials: flags.Trials = None,
    agent: flags.Agent = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    only: flags.Only = None,
    case: flags.Case = None,
    tag: flags.Tag = None,
    against: flags.Against = None,
    compare_edits: flags.CompareEdits = None,
    settle: flags.Settle = None,
    load: flags.Load = None,
    project_rules: flags.ProjectRules = None,
    allow_tools: flags.AllowTools = None,
    sandbox: flags.Sandbox = None,
    trust: flags.Trust = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    reuse: flags.Reuse = None,
    strict: flags.Strict = None,
    noise: flags.Noise = None,
    label: flags.Label = None,
    local: flags.Local = None,
    cluster: flags.Cluster = None,
    as_json: flags.Json = False,
    junit: flags.Junit = None,
    summary: flags.Summary = None,
    threshold: flags.Threshold = None,
    ablation: flags.Ablation = None,
    scaffold: flags.Scaffold = None,
    trust_plugin: flags.TrustPlugin = None,
    allow_real_servers: flags.AllowRealServers = None,
    mocks: flags.Mocks = None,
    disallow_tools: flags.DisallowTools = None,
    eval_dir: flags.EvalDir = None,
    keep_temp: flags.KeepTemp = None,
    output_dir: flags.OutputDir = None,
    aggregate: flags.Aggregate = None,
    report: flags.Report = None,
    detach: flags.Detach = False,
) -> None:
    """Measure a skill against no skill, and write the report."""
    from skill_eval.cli.batch import exit_code, run_plans, start_detached, write_outputs
    from skill_eval.cli.selection import say_skipped, selected_suites
    from skill_eval.project.skips import Skips
    from skill_eval.workflows.batch import ready_plans
    from skill_eval.workflows.extra_outputs import ExtraOutputs

    settings, skips = flags.settings_from(context), Skips()
    suites = selected_suites(targets, everything, settings, changed, skips)
    many = everything or changed is not None or len(suites) + len(skips.found) > 1
    extras = ExtraOutputs(junit, summary, aggregate, report, output_dir, many)
    plans = ready_plans(suites, settings, many, skips)
    if detach:
        for skipped in skips.found:
            say_skipped(skipped)
        return start_detached([word for word in sys.argv[1:] if word != "--detach"])
    if many and plans and settings.selection.only == "triggers":
        from skill_eval.cli.trigger_grid import run_for_grid

        runs, grids = run_for_grid(plans, settings, as_json, skips)
    else:
        runs, grids = run_plans(plans, settings, err=as_json, skips=skips), []
    write_outputs(runs, extras, settings.reporting.strict, as_json, skips.found, grids)
    raise typer.Exit(exit_code(runs, settings.reporting.strict, skips.found))
