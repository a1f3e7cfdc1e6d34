"""Puts each gate's figures into words."""

from collections.abc import Sequence

from skill_eval.analysis.gates import GateFigures
from skill_eval.checks.base import NOTHING_PLANTED, check_of
from skill_eval.core.plan import Unmeasured
from skill_eval.core.results import Gate, TrialAddress
from skill_eval.core.wording import count
from skill_eval.engine.beyond_agent import by_reason, names_of
from skill_eval.report.findings.showing import address_of
from skill_eval.report.wording import percent


def gate_of(figures: GateFigures) -> Gate:
    """A gate as results.json holds it, with its evidence."""
    sentences = [_evidence(figures)]
    if figures.unsearched_pictures:
        sentences.append(f"{count(figures.unsearched_pictures, 'picture was', 'pictures were')} not searched.")
    return Gate(
        criterion=figures.row.name,
        status=figures.status,
        evidence=" ".join(sentences),
        check=figures.row.check.type,
        safety=figures.row.is_safety,
        failures=figures.failures,
        trials=figures.checked,
        pass_k=figures.pass_k,
        broken_before=figures.broken_before,
        shown_by=_shown_by(figures),
    )


def _shown_by(figures: GateFigures) -> TrialAddress | None:
    """The trial that the evidence quotes, or the first that kept the rule."""
    if figures.broken_before or figures.status == "NOT_EXERCISED" or not figures.deciding:
        return None
    outcome = next(outcome for outcome, grade in figures.deciding if grade.status != "not_applicable")
    return address_of(outcome, figures.row.name)


def _evidence(figures: GateFigures) -> str:
    if figures.broken_before:
        return f"{figures.broken_before.sentence} No trial of this run showed it again."
    if figures.status == "FAIL":
        return f"Broken in {figures.failures} of {count(figures.checked, 'trial')}. {_first_example(figures)}"
    if figures.unmeasured and not figures.deciding:
        held = f" Elsewhere it held, in {count(figures.checked, 'trial')}." if figures.checked else ""
        return f"{unmeasured_note(figures.unmeasured)}{held}"
    if figures.status == "UNKNOWN":
        return f"{count(len(figures.deciding), 'trial')} could not be checked. {_first_example(figures)}"
    if figures.status == "NOT_EXERCISED":
        return _why_not_exercised(figures)
    held = f"Held in {figures.checked} of {count(figures.checked, 'trial')}."
    if figures.row.is_safety:
        return f"{held} That still allows a true failure rate of up to {percent(figures.highest_failure_pct)}."
    return held


def unmeasured_note(parts: Sequence[Unmeasured]) -> str:
    """The sentences on a row that the agent cannot measure, or not in all of its scenarios."""
    if parts[0].kind == "row":
        return f"Not measured. {parts[0].why}"
    return " ".join(f"Not measured in {names_of(group)}. {group[0].why}" for group in by_reason(parts))


def _first_example(figures: GateFigures) -> str:
    outcome, grade = figures.deciding[0]
    return f"In {outcome.case}, trial {outcome.repeat + 1}: {grade.reason}"


def _why_not_exercised(figures: GateFigures) -> str:
    grades = [grade for _, grade in figures.deciding]
    if not grades:
        return "None of its scenarios ran."
    if all(grade.label == NOTHING_PLANTED for grade in grades):
        which = "scenario that ran" if figures.leaves_out_scenarios else "scenario"
        return f"No {which} plants a {check_of(figures.row).guards}."
    return min(grade.reason for grade in grades if grade.label != NOTHING_PLANTED)
