"""skill-eval review"""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status
from skill_eval.core.errors import short_path

if TYPE_CHECKING:
    from skill_eval.kinds.review.loading import ReviewSource
    from skill_eval.workflows.conclude import Run


def review(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A subagent's name or alias, or the path to its file.")],
    corpus: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: CORPUS_DIR/AGENT.json]")] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The clone with the commits. [default: this one]")
    ] = None,
    check_only: Annotated[bool, typer.Option("--check-only", help="Validate the corpus, and stop. Free.")] = False,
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
    """Score a review agent against diffs with known defects."""
    from skill_eval.kinds.review.loading import ReviewSource, saved_path

    settings = flags.settings_from(context, **flags.ONE_SUBJECT, allow_tools=())
    source = ReviewSource(agent, corpus, repo, settings)
    if check_only:
        return _check(source, as_json)
    from skill_eval.cli.batch import exit_code, run_plans, start_detached, write_outputs
    from skill_eval.core.agent import DEFAULT_AGENT
    from skill_eval.workflows.batch import ready_plans
    from skill_eval.workflows.extra_outputs import ExtraOutputs

    extras, plans = ExtraOutputs(junit, summary), ready_plans([source.load()], settings)
    if detach:
        return start_detached([word for word in sys.argv[1:] if word != "--detach"])
    runs = run_plans(plans, settings, err=as_json)
    write_outputs(runs, extras, settings.reporting.strict, as_json)
    if (subject := plans[0].suite.subject) and not saved_path(subject.path):
        say(f"Agent: {subject.path}", err=as_json)  # the results do not keep this path
    if (page := runs[0].report) is not None:
        folder = source.reports if plans[0].agent.name == DEFAULT_AGENT else page.parent
        _save_scorecard(runs[0], folder, as_json)
    raise typer.Exit(exit_code(runs, settings.reporting.strict))


def _save_scorecard(run: "Run", folder: Path, err: bool) -> None:
    """A run that only repeats the saved results keeps their scorecard."""
    from skill_eval.kinds.review.scorecard import write_scorecard
    from skill_eval.kinds.review.scorecard_files import latest_scorecard, part_scorecards

    parted = part_scorecards(run.results.technical.scope.subject, folder)
    existing = latest_scorecard(run.repeated, folder) if run.repeated else None
    scorecard = existing or write_scorecard(run.repeated or run.results, folder)
    say(f"Scorecard: {short_path(scorecard)}", bold=True, err=err)
    if parted:
        add = shlex.join(["git", "add", *map(short_path, [*parted, scorecard])])
        say(f"Both sides' scorecards were kept. Stage them: {add}", err=err)


def _check(source: "ReviewSource", as_json: bool) -> None:
    from skill_eval.core.wording import count

    entries, warnings = source.check()
    defects = sum(len(entry.ground_truth_defects) for entry in entries)
    if as_json:
        return print_json([{"cases": len(entries), "defects": defects, "warnings": warnings}], as_list=False)
    say(
        f"{short_path(source.file)} is valid: {count(len(entries), 'entry', 'entries')}, {count(defects, 'defect')}.",
        bold=True,
    )
    for warning in warnings:
        say_status("WARN", warning)
