"""Progress while a run goes on, and its verdict afterwards."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skill_eval.agents.registry import agent_for, profile_of
from skill_eval.cli.console import STATUS_COLOURS, say, say_status
from skill_eval.core.errors import short_path
from skill_eval.core.plan import Plan
from skill_eval.core.run_command import as_typed_here
from skill_eval.core.text import one_line
from skill_eval.core.wording import count, dollars, exact_dollars, listed
from skill_eval.engine.masking import masked, suite_secrets
from skill_eval.engine.progress import Progress
from skill_eval.kinds.registry import kind_of_results
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.report.cost import cost_sentences
from skill_eval.report.verdict import caveats, status_words
from skill_eval.storage.baselines import Place
from skill_eval.storage.folders import RESULTS, model_folder
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.merging import merge_notice

PLAIN_EVERY_S = 5


def _tally(progress: Progress) -> str:
    parts = [f"{progress.done}/{progress.total} trials"]
    if progress.is_confirming:
        parts.append("confirming what looks changed")
    if progress.reused:
        parts.append(f"{progress.reused} reused")
    if progress.lost:
        parts.append(f"{progress.lost} unscored")
    if progress.cost_usd is not None and not progress.has_unknown_prices:
        parts.append(f"{dollars(progress.cost_usd)} so far")
    elif progress.cost_usd:
        parts.append(f"{dollars(progress.cost_usd)} where prices are known")
    if progress.tokens is not None:
        parts.append(f"{count(progress.tokens, 'token')} so far")
    return ", ".join(parts)


def spent_of_caps(plan: Plan, spent_usd: float, spent_tokens: int) -> str:
    """Such as '$0.12 of $5 spent'. Work whose prices are not known is told in tokens."""
    limits, agents, parts = plan.settings.limits, plan.working_agents, []
    if not all(agent.has_unknown_prices for agent in agents):
        parts.append(f"{dollars(spent_usd)} of {exact_dollars(limits.max_cost_usd)} spent")
    if any(agent.has_unknown_prices and agent.reports_tokens for agent in agents):
        parts.append(f"{spent_tokens:,} of {count(limits.max_tokens, 'token')} used")
    return listed(parts) or "no count of what was used"


@contextmanager
def progress_display(name: str) -> Iterator[Callable[[Progress], None]]:
    """Yields the function that shows a run's progress: a live bar on a terminal, or else a line every few seconds."""
    if not sys.stderr.isatty():
        printed_at = -float("inf")

        def print_line(progress: Progress) -> None:
            nonlocal printed_at
            if time.monotonic() - printed_at > PLAIN_EVERY_S or progress.done == progress.total:
                printed_at = time.monotonic()
                say(f"{name}: {_tally(progress)}", err=True)

        yield print_line
        return
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    columns = (rich.SpinnerColumn(), rich.BarColumn(bar_width=24), rich.TimeElapsedColumn(), text)
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(one_line(name))
        yield lambda now: bar.update(
            task, completed=now.done, total=now.total, description=one_line(f"{name}: {_tally(now)}")
        )


def print_advance_warnings(plan: Plan) -> None:
    """Says what the trials will lack while there is still time to stop the run."""
    warnings = advance_warnings(plan, agent_for(plan.settings))
    for warning in masked(warnings, suite_secrets(plan.suite) if warnings else ()):
        say_status("WARN", warning, err=True)
    if notice := merge_notice(plan):
        say_status("NOTE", notice, err=True)


def print_run(run: Run, err: bool) -> None:
    results, technical = run.results, run.results.technical
    say(err=err)
    if kind_of_results(results).headline_has_status:
        headline = results.verdict.headline.replace(f": {results.verdict.status},", f": {status_words(results)},", 1)
        say(headline, STATUS_COLOURS.get(status_words(results)), bold=True, err=err)
    else:
        say_status(status_words(results), results.verdict.headline, bold=True, err=err)
    say(err=err)
    for finding in results.findings:
        say_status(finding.status, _here(run, f"{finding.question} {finding.answer}"), width=7, err=err)
        for line in finding.lines:
            say_status("", _here(run, f"- {line}"), width=7, err=err)
    for warning in technical.warnings:
        say_status("NOTE", _here(run, warning), width=7, err=err)
    say("\nNext", bold=True, err=err)
    for action in results.actions:
        say(f"- {action.label}. {_here(run, action.detail)}", err=err)
    say(f"\n{' | '.join(f'{tile.label}: {tile.value}' for tile in results.scoreboard)}", err=err)
    say(f"{results.tested} {cost_sentences(technical.spending)}".strip(), err=err)
    if technical.partial:
        say(f"This run does not replace the saved results, because {technical.partial}.", err=err)
    if run.place and (sentence := _where_saved(run.place)):
        say(sentence, err=err)
    for line in run.about_files:
        say(line, err=err)
    if sentences := caveats(profile_of(technical.scope.agent), results.verdict.status):
        say(" ".join(sentences), "yellow", err=err)
    if run.kept:
        say(f"Traces and workspaces, with no secret masked: {run.kept}", err=err)
    if run.report:
        say(f"Report: {short_path(run.report)}", bold=True, err=err)
    else:
        say(run.save_error or "", "red", err=True)


def _here(run: Run, text: str) -> str:
    """The text with its commands as they have to be typed in the current folder."""
    return as_typed_here(text, run.measurement.plan.suite) if run.measurement else text


def _where_saved(place: Place) -> str:
    """What to say when a run's results are not in results.json, or have taken it over. Otherwise it is empty."""
    if place.main_model:
        return f"Saved in {short_path(place.folder)}. The main {RESULTS} keeps the results on {place.main_model}."
    if former := place.former_main_model:
        aside = short_path(model_folder(place.folder, former))
        return f"{RESULTS} now holds this model's results. Those on {former} are in {aside}."
    return ""
