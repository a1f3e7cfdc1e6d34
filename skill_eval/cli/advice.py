"""What `ablate`, `tune` and `init --draft` print alike: the cost beforehand, and the ending."""

from typing import NoReturn

import typer

from skill_eval.cli.console import print_json, say, say_status
from skill_eval.cli.display import progress_display
from skill_eval.cli.typed import typed_with_reuse
from skill_eval.core.advice_results import Advice, Drafting
from skill_eval.core.agent import AgentProfile
from skill_eval.core.settings import Settings
from skill_eval.core.wording import count, dollars, exact_dollars
from skill_eval.workflows.advising import Reporter

REPORTER = Reporter(lambda line: say(line, err=True), progress_display)


def say_cost(estimate_usd: float, settings: Settings, agent: AgentProfile, more: str = "") -> None:
    """`more` is a sentence on what may come on top."""
    cap = settings.limits.max_cost_usd
    if agent.has_unknown_prices:  # the warnings that follow name its cap
        judge = f" The judge's is estimated at {dollars(estimate_usd)}, with a cap of {exact_dollars(cap)}."
        say(f"Cost: not known, on {agent.program}.{judge if estimate_usd else ''} {more}".strip(), err=True)
        return
    if agent.is_free:
        say(f"Cost: none, on the {agent.label}. {more}".strip(), err=True)
        return
    say(
        f"Estimated cost: {dollars(estimate_usd)}, a rough guess. {more}{' ' if more else ''}The cap is {exact_dollars(cap)}.",
        err=True,
    )
    if estimate_usd > cap:
        say_status("WARN", "That is over the cap, so it may stop early. Raise --max-cost-usd.", err=True)


def say_verdict(advice: Advice, as_json: bool) -> None:
    say(err=as_json)
    say_status(advice.verdict.status, advice.verdict.headline, bold=True, err=as_json)


def end_with(advice: Advice, as_json: bool, *last_lines: str) -> NoReturn:
    if advice.verdict.summary:
        say(f"\n{advice.verdict.summary}", err=as_json)
    for warning in advice.warnings:
        say_status("NOTE", warning, err=as_json)
    reused = f", {advice.reused_trials} of them reused" if advice.reused_trials else ""
    cost = "" if advice.spent_usd is None else f" Spent: {dollars(advice.spent_usd)}."
    if advice.agent_trials or advice.spent_usd:
        say(f"\n{count(advice.agent_trials, 'trial')} on {advice.model}{reused}.{cost}", err=as_json)
    if advice.apply_with:
        say(f"Read the patch, and apply it if you agree: {advice.apply_with}", bold=True, err=as_json)
    for line in last_lines:
        say(line, bold=True, err=as_json)
    is_drafted = isinstance(advice, Drafting) and advice.next_command  # drafting again would add to the set
    if advice.verdict.status == "INCOMPLETE" and not is_drafted:
        say(f"Once that is mended, go on from what is stored: {typed_with_reuse()}", bold=True, err=as_json)
    if as_json:
        print_json([advice.model_dump(mode="json")], as_list=False)
    raise typer.Exit(advice.verdict.exit_code())
