"""skill-eval calibrate"""

from typing import Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status

_ENDINGS = {
    "passed": ("PASS", 0, "Commit calibration.json, so that every run can say so."),
    "too_few": ("WARN", 0, "Label more outputs with --labelling."),
    "failed": (
        "FAIL",
        1,
        "Until it passes, its rows count towards no verdict. Sharpen them or try another --judge-model.",
    ),
    "incomplete": ("INCOMPLETE", 3, "Nothing was saved. Run it again with --reuse."),
}
"""For each status of a calibration: the word to print, the exit code and the advice."""


def calibrate(
    context: typer.Context,
    target: flags.Target,
    labelling: Annotated[
        bool,
        typer.Option(
            "--labelling", "--label", help="Label the last run's outputs, blind, instead of testing the judge."
        ),
    ] = False,
    evals: flags.Evals = None,
    judge_model: flags.JudgeModel = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    reuse: flags.Reuse = None,
    local: flags.Local = None,
    as_json: flags.Json = False,
) -> None:
    """Test the judge against labelled outputs, or label some."""
    from skill_eval.agents.registry import agent_for
    from skill_eval.cli.labelling import label_outputs
    from skill_eval.project.loading import load_suite
    from skill_eval.project.target import locate
    from skill_eval.report.wording import percent
    from skill_eval.workflows import calibrate as calibrating

    settings = flags.settings_from(context, allow_tools=())
    suite = load_suite(locate(target, settings.selection.evals))
    if labelling:
        label_outputs(suite)
        return
    calibrating.require_labels(suite)
    agent = agent_for(settings)
    with agent.connect(lambda line: say(line, err=True)) as connection:
        say(f"{suite.name}: judging {len(suite.labels)} labelled outputs.", err=True)
        result = calibrating.calibrate(suite, settings, agent, connection)
    status, exit_code, advice = _ENDINGS[result.status]
    say_status(status, result.note, err=as_json)
    for name, rate in (("true-positive", result.true_positive), ("true-negative", result.true_negative)):
        if rate and rate.total:
            say(f"  The {name} rate could be anywhere from {percent(rate.low)} to {percent(rate.high)}.", err=as_json)
    for miss in result.disagreements:
        place = f"calibration.jsonl:{miss.line} ({miss.scenario}, {miss.row})"
        say(f"  {place}: labelled {miss.label}, judged {miss.verdict}. {miss.reason}", err=as_json)
    for warning in suite.warnings:
        say_status("NOTE", warning, err=as_json)
    say(advice, err=as_json)
    if as_json:
        print_json([result.model_dump(mode="json")], as_list=False)
    raise typer.Exit(exit_code)
