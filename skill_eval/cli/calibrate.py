"""skill-eval calibrate"""

from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import print_json, say, say_status
from skill_eval.cli.typed import typed_with_reuse

if TYPE_CHECKING:
    from skill_eval.agents import protocol
    from skill_eval.core.agent import AgentProfile
    from skill_eval.core.judge_check import JudgeCheck
    from skill_eval.core.settings import Settings
    from skill_eval.core.suite import Suite
    from skill_eval.workflows.judge_requests import JudgingCost

_ENDINGS = {
    "passed": ("PASS", 0, "Commit calibration.json, so that every run can say so."),
    "too_few": ("WARN", 0, "Label more outputs: {labelling}"),
    "failed": (
        "FAIL",
        1,
        "Until it passes, its rows count towards no verdict. Sharpen them or try another --judge-model.",
    ),
    "incomplete": ("INCOMPLETE", 3, "Nothing was saved. Go on from the grades that came back: {again}"),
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
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Test the judge that a run on this agent gets. [default: claude]")
    ] = None,
    judge_model: flags.JudgeModel = None,
    jobs: flags.Jobs = None,
    max_cost_usd: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    reuse: flags.Reuse = None,
    local: flags.Local = None,
    trust: flags.Trust = None,
    sandbox: flags.Sandbox = None,
    as_json: flags.Json = False,
) -> None:
    """Test the judge against labelled outputs, or label some. Without labels, try it on known answers."""
    from skill_eval.cli.labelling import label_outputs
    from skill_eval.project.loading import load_suite
    from skill_eval.project.target import locate
    from skill_eval.workflows.calibrate import require_judged_rows

    settings = flags.settings_from(context, allow_tools=())
    suite = load_suite(locate(target, settings.selection.evals))
    if labelling:
        label_outputs(suite, settings)
        return
    require_judged_rows(suite)
    test_judge = _against_labels if suite.labels else _on_known_answers
    raise typer.Exit(test_judge(suite, settings, as_json))


def _judge(settings: "Settings") -> "protocol.Agent":
    """The agent that would judge a run with these settings. No other has to be there."""
    from skill_eval.agents.registry import agent_for
    from skill_eval.agents.team import judge_of
    from skill_eval.workflows.agent_health import refuse_unless_isolated

    judge = judge_of(agent_for(settings))
    if judge.profile.has_unknown_prices and settings.permissions.sandbox:
        refuse_unless_isolated(settings)
    return judge


def _against_labels(suite: "Suite", settings: "Settings", as_json: bool) -> int:
    from skill_eval.core.wording import drafted_note
    from skill_eval.report.calibration import labelling_command
    from skill_eval.report.wording import percent
    from skill_eval.workflows import calibrate as calibrating
    from skill_eval.workflows.judge_requests import judging_cost

    agent = _judge(settings)
    requests = calibrating.label_requests(suite, agent, settings)
    _say_progress(f"{suite.name}: judging {len(suite.labels)} labelled outputs.")
    _say_cost(judging_cost(requests.distinct, agent), settings, agent.profile)
    with agent.connect(_say_progress) as connection:
        result = calibrating.calibrate(suite, requests, settings, agent, connection)
    status, exit_code, advice = _ENDINGS[result.status]
    say_status(status, result.note, err=as_json)
    for name, rate in (("true-positive", result.true_positive), ("true-negative", result.true_negative)):
        if rate and rate.total:
            say(f"  The {name} rate could be anywhere from {percent(rate.low)} to {percent(rate.high)}.", err=as_json)
    for miss in result.disagreements:
        place = f"calibration.jsonl:{miss.line} ({miss.scenario}, {miss.row})"
        say(f"  {place}: labelled {miss.label}, judged {miss.verdict}. {miss.reason}", err=as_json)
    drafted = [case.name for case in suite.cases if case.is_drafted]
    notes = [drafted_note(len(drafted))] if drafted else []
    for warning in (*notes, *suite.warnings):
        say_status("NOTE", warning, err=as_json)
    say(advice.format(labelling=labelling_command(suite, settings), again=typed_with_reuse()), err=as_json)
    if as_json:
        document = result.model_dump(mode="json")
        print_json([document | {"warnings": notes} if notes else document], as_list=False)
    return exit_code


def _on_known_answers(suite: "Suite", settings: "Settings", as_json: bool) -> int:
    from skill_eval.workflows.judge_check.check import JudgeChecker
    from skill_eval.workflows.judge_check.workspaces import with_workspaces

    agent = _judge(settings)
    with with_workspaces(suite, settings.permissions, _say_progress) as built:
        checker = JudgeChecker(built, settings, agent)
        _say_progress(f"{suite.name} has no labelled outputs, so the judge is tried on examples and bad answers.")
        _say_cost(checker.cost, settings, agent.profile)
        with agent.connect(_say_progress) as connection:
            result = checker.run(connection)
    _print_check(result, err=as_json)
    if as_json:
        print_json([result.model_dump(mode="json")], as_list=False)
    return 3 if result.status == "INCOMPLETE" else 0


def _print_check(result: "JudgeCheck", err: bool) -> None:
    from skill_eval.core.wording import dollars
    from skill_eval.report import judge_check as words

    say_status(result.status, result.note, err=err)
    lines = [f"Go on from the grades that came back: {typed_with_reuse()}"]
    if score := result.do_nothing:
        lines = [
            *words.row_lines(result.rows),
            *words.off_topic_sources(result.rows),
            *words.do_nothing_lines(score),
            *words.advice(result.rows, score),
        ]
    for line in lines:
        say(line, err=err)
    for warning in result.warnings:
        say_status("NOTE", warning, err=err)
    if result.spent_usd is not None:
        say(f"It cost {dollars(result.spent_usd)}.", err=err)
    say(result.next_step, err=err)


def _say_cost(cost: "JudgingCost", settings: "Settings", judge: "AgentProfile") -> None:
    from skill_eval.core.wording import count, dollars, exact_dollars

    requests, cap_usd = count(cost.requests, "request"), settings.limits.max_cost_usd
    if judge.has_unknown_prices:
        cap = f" The cap is {count(settings.limits.max_tokens, 'token')}." if judge.reports_tokens else ""
        _say_progress(f"That takes {requests} to {judge.program} as the judge, whose prices are not known.{cap}")
        return
    if cost.estimated_usd is None:
        _say_progress(f"That takes {requests} to the judge, and costs nothing.")
        return
    less = ", less what is stored" if settings.execution.reuse else ""
    price = f"{dollars(cost.estimated_usd)} at a rough guess{less}"
    _say_progress(f"That takes {requests} to the judge, for {price}. The cap is {exact_dollars(cap_usd)}.")
    if cost.estimated_usd > cap_usd:
        _say_progress("It may stop at the cap, with no result. To avoid that, raise --max-cost-usd.")


def _say_progress(line: str) -> None:
    say(line, err=True)
