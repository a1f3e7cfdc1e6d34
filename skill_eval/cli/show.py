"""skill-eval show"""

from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli import flags
from skill_eval.cli.console import say, say_marked, say_quoted, say_status
from skill_eval.core.errors import UsageError, suggest

if TYPE_CHECKING:
    from skill_eval.core.evidence import Evidence
    from skill_eval.core.grade import Grade
    from skill_eval.core.results import ConfirmingTrial, TriggerCase, Triggers
    from skill_eval.report.case_views import CaseView, TrialView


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
    from skill_eval.storage.folders import has_other_models
    from skill_eval.storage.results import newest_first, read_results
    from skill_eval.storage.store import Store

    known: list[str] = []
    most_trials = 0
    folders = newest_first(locate(target, evals).evals)
    for folder in folders:
        technical = read_results(folder).technical
        on_model = f" on {technical.scope.model}" if has_other_models(folders) else ""
        names = [case.name for case in technical.cases] + [case.name for case in technical.triggers.prompts]
        known += names
        saved_name = next((each for each in names if each.casefold() == name.casefold()), None)
        if saved_name is None:
            continue
        confirming = [each for each in technical.confirming_trials if each.case == saved_name]
        last_trial = max([technical.trials, *(each.repeat + 1 for each in confirming)])
        if trial and trial > last_trial:
            most_trials = max(most_trials, last_trial)
            continue
        evidence = Store().get("evidence", technical.run_id, Evidence)
        if saved_name in technical.scope.drafted:
            say_status("NOTE", f"{saved_name} was model-drafted and not reviewed when it ran.")
        for prompt in technical.triggers.prompts:
            if prompt.name == saved_name:
                _show_trigger(prompt, technical.triggers, confirming)
        for view in case_views(technical, evidence):
            if view.case.name == saved_name:
                say(f"{view.case.name}, from the run of {technical.date}{on_model}", bold=True)
                _show_scenario(view, trial, failures)
        return _show_edits(evidence, {each.arm for each in confirming})
    if most_trials:
        raise UsageError(f"No saved run has a trial {trial} of '{name}'. The last is --trial {most_trials}.")
    raise UsageError(f"No saved run has the case '{name}'. {suggest(name, known)}")


def _show_edits(evidence: "Evidence | None", arms: set[str]) -> None:
    for arm, diffs in evidence.edits.items() if evidence else ():
        for path, diff in diffs.items() if arm in arms else ():
            say(f"\nThe edit of {path} since {arm}", "cyan", bold=True)
            say_quoted(diff)


def _show_trigger(case: "TriggerCase", triggers: "Triggers", confirming: "list[ConfirmingTrial]") -> None:
    say(f"{case.name}: {case.prompt}", bold=True)
    by_arm = {"": triggers.cases} | {f", {older.arm}": older.cases for older in triggers.against}
    for arm, cases in by_arm.items():
        for number, trial in enumerate(next((each.trials for each in cases if each.name == case.name), []), start=1):
            instead = f"; {trial.winner} loaded instead" if trial.winner else ""
            say(f"  Trial {number}{arm}: {trial.outcome}{instead}")
    for each in confirming:
        has_fired = bool(each.score) == (case.kind == "should_fire")
        outcome = "fired" if has_fired else "quiet"
        if each.score is None:
            outcome = "unknown"
        say(f"  Trial {each.repeat + 1} (confirming), {each.arm}: {outcome}")


def _show_scenario(view: "CaseView", only_repeat: int | None, only_failures: bool) -> None:
    if view.evidence is None:
        say_status("NOTE", "The transcripts are not in this machine's store, so only the scores are shown.")
    else:
        for prompt in view.evidence.prompts:
            say_quoted(prompt, "> ")
    if only_failures and not view.has_failure:
        say("No trial of the treatment failed.")
    for repeat in view.repeats:
        number = f"{repeat.number} (confirming)" if repeat.is_confirming else repeat.number
        if only_repeat not in (None, repeat.number) or (only_failures and not repeat.has_failure):
            continue
        for trial in repeat.trials:
            say(f"\nTrial {number}, {trial.arm}: {trial.outcome}", "cyan", bold=True)
            _show_trial(trial)


def _show_trial(trial: "TrialView") -> None:
    from skill_eval.core.wording import count

    if (evidence := trial.evidence) is None:
        return
    for step in evidence.steps:
        failed = " (failed)" if step.failed else ""
        say(f"  {step.tool or 'said'}: {shorten(step.text, 200) or step.text[:200]}{failed}")
    for line in evidence.conversation:
        if isinstance(line, str):
            say_marked(line, trial.pieces)
        else:
            say(f"  Simulated user, turn {line.turn}:")
            say_quoted(f"({line.question}) {line.text}" if line.question else line.text, "  > ")
    texts = [f"{path}\n{diff}" for path, diff in evidence.diffs.items()]
    if evidence.error:
        texts.append(evidence.error)
    # The bar keeps an agent's words from passing for one of the grades below.
    for text in texts:
        say_marked(text, trial.pieces)
    if evidence.more_files:
        say(f"  {count(evidence.more_files, 'more file')} changed.")
    for row, grade in evidence.grades.items():
        _show_grade(row, grade)


def _show_grade(row: str, grade: "Grade") -> None:
    status = {"not_applicable": "N/A", "scored": "FAIL" if grade.failed else "PASS"}.get(grade.status, "UNKNOWN")
    votes = f" (votes: {', '.join(vote.verdict for vote in grade.votes)})" if grade.votes else ""
    say_status(status, " ".join(f"{row}: {grade.reason}{votes} {grade.disagreement}".split()), width=7)
    if grade.not_shown:
        say_status("NOTE", f"The judge was not shown {'; '.join(grade.not_shown)}.", width=7)
    if grade.failed and grade.output:
        say_quoted(grade.output)
