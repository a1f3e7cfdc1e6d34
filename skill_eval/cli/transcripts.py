"""Prints a case's trials: what each agent did and said, and how it was graded."""

from collections.abc import Collection, Iterator, Mapping

from skill_eval.cli.console import say, say_coloured, say_marked, say_quoted, say_status
from skill_eval.core.arm_names import arm_words_in
from skill_eval.core.check import RULE
from skill_eval.core.evidence import TrialEvidence
from skill_eval.core.grade import Grade
from skill_eval.core.results import RowScore, Technical
from skill_eval.core.wording import count
from skill_eval.report.case_views import CaseView
from skill_eval.report.diff_lines import kind_of_line
from skill_eval.report.trial_view import TrialView
from skill_eval.report.trigger_views import TriggerView

_DIFF_COLOURS = {"added": "green", "removed": "red", "place": "cyan"}
_OUTPUT_MARGIN = "    | "


def print_scenario(view: CaseView, technical: Technical, only_repeat: int | None, only_failures: bool) -> None:
    rows = {row.criterion: row for row in technical.rows}
    for prompt in view.evidence.prompts if view.evidence else ():
        say_quoted(prompt, "> ")
    if only_failures and not view.has_failure:
        say(f"No trial failed {arm_words_in(technical.scope, technical.scope.focus)}.")
    for repeat in view.repeats:
        if only_repeat not in (None, repeat.number) or (only_failures and not repeat.has_failure):
            continue
        number = f"{repeat.number} (confirming)" if repeat.is_confirming else repeat.number
        for trial in repeat.trials:
            remarks = "; ".join(filter(None, [trial.score_words, "the worst" if trial.is_worst else ""]))
            heading = f"\nTrial {number}, {trial.arm_words}: {trial.outcome}"
            say(f"{heading} ({remarks})" if remarks else heading, "cyan", bold=True)
            if trial.evidence:
                _print_work(trial, trial.evidence)
            for row, grade in trial.grades.items():
                _print_grade(row, grade, rows.get(row))


def print_trigger_prompt(view: TriggerView, technical: Technical, only_repeat: int | None, only_failures: bool) -> None:
    say_quoted(view.prompt.prompt, "> ")
    say(f"The {technical.scope.kind} {view.wanted}.")
    failed = {trial.number for trial in view.trials if trial.arm == technical.scope.focus and trial.state != "PASS"}
    if only_failures and not failed:
        say("No trial went wrong.")
    for trial in view.trials:
        if only_repeat not in (None, trial.number) or (only_failures and trial.number not in failed):
            continue
        number = f"{trial.number} (confirming)" if trial.is_confirming else trial.number
        arm = f", {trial.arm_words}" if technical.triggers.against or technical.agents else ""
        say(f"\nTrial {number}{arm}: {trial.outcome}", "cyan", bold=True)
        if trial.evidence:
            _print_steps(trial.evidence)
            for text in filter(None, [*trial.evidence.replies, trial.evidence.error]):
                say_quoted(text)


def print_edits(edits: Mapping[str, Mapping[str, str]], arms: Collection[str]) -> None:
    """Prints the diff since each of these arms' versions."""
    for arm, diffs in edits.items():
        for path, diff in diffs.items() if arm in arms else ():
            say(f"\nThe edit of {path} since {arm}", "cyan", bold=True)
            _print_diff(diff)


def _print_work(trial: TrialView, evidence: TrialEvidence) -> None:
    """The bar before each line keeps an agent's words from passing for one of the grades below."""
    _print_steps(evidence)
    for line in evidence.conversation:
        if isinstance(line, str):
            say_marked(line, trial.pieces)
        else:
            say(f"  Simulated user, turn {line.turn}:")
            say_quoted(f"({line.question}) {line.text}" if line.question else line.text, "  > ")
    for path, diff in evidence.diffs.items():
        say(f"  Changed {path}")
        _print_diff(diff)
    if evidence.more_files:
        say(f"  {count(evidence.more_files, 'more file')} changed.")
    if evidence.error:
        say_quoted(evidence.error)


def _print_steps(evidence: TrialEvidence) -> None:
    for step in evidence.steps:
        say(f"  {step.tool or 'said'}: {' '.join(step.text.split())}{' (failed)' if step.failed else ''}")
        if step.output:
            say_quoted(step.output, _OUTPUT_MARGIN)


def _print_diff(diff: str) -> None:
    say_coloured((line, _DIFF_COLOURS.get(kind_of_line(line))) for line in diff.split("\n"))


def _print_grade(name: str, grade: Grade, row: RowScore | None) -> None:
    status = {"not_applicable": "N/A", "scored": "FAIL" if grade.failed else "PASS"}.get(grade.status, "UNKNOWN")
    votes = f" (votes: {', '.join(vote.verdict for vote in grade.votes)})" if grade.votes else ""
    say_status(status, " ".join(f"{name}: {grade.reason}{votes} {grade.disagreement}".split()), width=7)
    for line in _wanted_lines(row) if row and (grade.failed or grade.status == "unknown") else ():
        say(f"         {line}")
    if grade.not_shown:
        say_status("NOTE", f"The judge was not shown {'; '.join(grade.not_shown)}.", width=7)
    if grade.failed and grade.output:
        say_quoted(grade.output)


def _wanted_lines(row: RowScore) -> Iterator[str]:
    for part, text in row.wanted.items():
        yield f"{'Wanted' if part == RULE else part.capitalize()}: {text}"
