"""skill-eval replay"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say
from skill_eval.core.errors import short_path


def replay(
    context: typer.Context,
    fixtures: Annotated[str, typer.Argument(metavar="FIXTURES", help="A folder of fixtures, one file, or a glob.")],
    ref: Annotated[
        list[str] | None,
        typer.Option("--ref", metavar="REF", help="The prompts as at this ref. Repeatable; the last is under test."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fail if a fixture that this TSV has caught is lost.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Write the verdicts to the baseline instead.")
    ] = False,
    repos: Annotated[
        Path | None, typer.Option(metavar="FILE", help="repos.yml, if not beside the fixtures or in evals/.")
    ] = None,
    prompts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The layers' folder, if not at or above repos.yml.")
    ] = None,
    git_history: Annotated[
        bool, typer.Option("--git-history", help="Also allow git log, diff and show, sandboxed.")
    ] = False,
    settle: flags.Settle = None,
    sandbox: flags.Sandbox = None,
    trials: flags.Trials = None,
    model: flags.Model = None,
    effort: flags.Effort = None,
    judge_model: flags.JudgeModel = None,
    case: flags.Case = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    reuse: flags.Reuse = None,
    strict: flags.Strict = None,
    label: flags.Label = None,
    local: flags.Local = None,
    cluster: flags.Cluster = None,
    as_json: flags.Json = False,
    junit: flags.Junit = None,
    summary: flags.Summary = None,
    detach: flags.Detach = False,
) -> None:
    """Test review prompts against the defects that they once missed."""
    from skill_eval.cli.batch import exit_code, run_plans, start_detached, write_outputs
    from skill_eval.kinds.replay.clones import clone_folder
    from skill_eval.kinds.replay.loading import GIT_READERS, ReplaySource
    from skill_eval.kinds.replay.outputs import updated_baseline
    from skill_eval.storage.folders import TABLE
    from skill_eval.storage.repeats import changed_files
    from skill_eval.system.disk import write_together
    from skill_eval.workflows.batch import ready_plans
    from skill_eval.workflows.extra_outputs import ExtraOutputs, check_output

    settings = flags.settings_from(context, **flags.ONE_SUBJECT, allow_tools=GIT_READERS if git_history else ())
    source = ReplaySource(fixtures, ref or (), settings, baseline, repos, prompts, update_baseline)
    extras = ExtraOutputs(junit, summary)
    if update_baseline and source.baseline:
        check_output(source.baseline)
    if detach:
        return start_detached([word for word in sys.argv[1:] if word != "--detach"])
    with clone_folder() as (clones, kept):
        runs = run_plans(ready_plans([source.load(clones)], settings), settings, err=as_json)
        (done,) = runs
        scores = done.results.technical.replay
        assert scores
        kept |= {each.id for found in scores.refs.values() for each in found if each.verdict == "UNPARSEABLE"}
    write_outputs(runs, extras, settings.reporting.strict, as_json)
    if done.report:
        say(f"Verdicts: {short_path(done.report.with_name(TABLE))}", bold=True, err=as_json)
    for name in sorted(kept):
        say(f"Kept the clone of {name}, whose verdict could not be read: {clones / name}", err=as_json)
    if update_baseline and source.baseline and done.results.technical.is_complete:
        baseline_file = {source.baseline: updated_baseline(source.saved_verdicts, scores, source.selects)}
        write_together(changed_files(baseline_file))
        say(f"Updated {short_path(source.baseline)}.", err=as_json)
    elif update_baseline:
        say("The baseline was not updated, because the run is incomplete.", err=as_json)
    raise typer.Exit(exit_code(runs, settings.reporting.strict))
