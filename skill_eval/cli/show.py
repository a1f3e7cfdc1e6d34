"""skill-eval show"""

from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_marked, say_quoted, say_status
from skill_eval.core.errors import UsageError, suggest

if TYPE_CHECKING:
    from skill_eval.core.results import TriggerCase
    from skill_eval.report.case_views import CaseView, Cell


def show(
    target: flags.Target,
    name: Annotated[str, typer.Argument(metavar="CASE", help="A scenario, or a trigger prompt such as near-miss-1.")],
    evals: flags.Evals = None,
    trial: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only this repeat.")] = None,
    failures: Annotated[bool, typer.Option("--failures", help="Only repeats in which the treatment failed.")] = False,
) -> None:
    """Print a case's latest transcripts and grades."""
    from skill_eval.core.evidence import Evidence
    from skill_eval.project.target import locate
    from skill_eval.report.case_views import case_views
    from skill_eval.storage.results import newest_first, read_results
    from skill_eval.storage.store import Store

    known: list[str] = []
    for folder in newest_first(locate(target, evals).evals):
        technical = read_results(folder).technical
        if trial and trial > technical.trials:
            known.append(f"--trial {technical.trials}")
            continue
        for prompt in technical.triggers.cases:
            if prompt.name.casefold() == name.casefold():
                return _show_trigger(prompt)
        for exhibit in case_views(technical, Store().get("evidence", technical.run_id, Evidence)):
            if exhibit.case.name.casefold() == name.casefold():
                say(f"{exhibit.case.name}, from the run of {technical.date}", bold=True)
                return _show_scenario(exhibit, trial, failures)
        known += [case.name for case in technical.cases] + [case.name for case in technical.triggers.cases]
    raise UsageError(
        f"No saved run has the case '{name}'{f' with a trial {trial}' * bool(trial)}. {suggest(name, known)}"
    )


def _show_trigger(case: "TriggerCase") -> None:
    say(f"{case.name}: {case.prompt}", bold=True)
    for number, trial in enumerate(case.trials, start=1):
        say(f"  Trial {number}: {trial.outcome}{f'; {trial.winner} loaded instead' * bool(trial.winner)}")


def _show_scenario(exhibit: "CaseView", trial: int | None, failures: bool) -> None:
    if exhibit.seen is None:
        say_status("NOTE", "The transcripts are not in this machine's store, so only the scores are shown.")
    for prompt in exhibit.seen.prompts if exhibit.seen else ():
        say_quoted(prompt, "> ")
    if failures and not any(exhibit.troubled):
        say("No trial of the treatment failed.")
    for number, (cells, troubled) in enumerate(zip(exhibit.trials, exhibit.troubled, strict=False), start=1):
        for cell in cells if trial in (None, number) and (troubled or not failures) else ():
            say(f"\nTrial {number}, {cell.arm}: {cell.outcome}", "cyan", bold=True)
            _show_trial(cell)


def _show_trial(cell: "Cell") -> None:
    from skill_eval.core.wording import count

    if (seen := cell.seen) is None:
        return
    for step in seen.steps:
        say(f"  {step.tool or 'said'}: {shorten(step.text, 200) or step.text[:200]}{' (failed)' * step.failed}")
    # The bar keeps an agent's words from passing for one of the grades below.
    for text in [*seen.replies, *(f"{path}\n{diff}" for path, diff in seen.diffs.items()), *filter(None, [seen.error])]:
        say_marked(text, cell.pieces)
    if seen.more_files:
        say(f"  {count(seen.more_files, 'more file')} changed.")
    for row, grade in seen.grades.items():
        word = {"not_applicable": "N/A", "scored": "FAIL" if grade.failed else "PASS"}.get(grade.status, "UNKNOWN")
        votes = f" (votes: {', '.join(vote.verdict for vote in grade.votes)})" * bool(grade.votes)
        say_status(word, " ".join(f"{row}: {grade.reason}{votes} {grade.disagreement}".split()), width=7)
        if grade.not_shown:
            say_status("NOTE", f"The judge was not shown {'; '.join(grade.not_shown)}.", width=7)
        if grade.failed and grade.output:
            say_quoted(grade.output)
