"""Puts each row's figures into words."""

from skill_eval.analysis.gates import unmeasured_parts
from skill_eval.analysis.rows import RowFigures, ScenarioRowFigures
from skill_eval.analysis.triggers import TriggerRowFigures
from skill_eval.checks.base import check_of
from skill_eval.checks.judged import Judged
from skill_eval.core.arm_names import arm_words_in
from skill_eval.core.results import RowScore, Scope, Triggers
from skill_eval.core.wording import count
from skill_eval.report.gate_evidence import unmeasured_note
from skill_eval.report.never_passed import NeverPassed
from skill_eval.report.wording import weighted_share


def row_score(
    figures: ScenarioRowFigures | TriggerRowFigures, scope: Scope, triggers: Triggers, never_passed: NeverPassed
) -> RowScore:
    """A row as results.json holds it, with its note."""
    if isinstance(figures, TriggerRowFigures):
        return _scored(figures, _trigger_note(figures, triggers))
    score = _scored(figures, _scenario_note(figures, scope))
    if parts := unmeasured_parts(figures.row, never_passed.measurement.plan):
        measured = f"{score.note} " if figures.values or figures.unscored_by_arm else ""
        score = score.replace(note=f"{measured}{unmeasured_note(parts)}")
    score = score.replace(arms=figures.awarded_by_arm, unscored=figures.unscored_by_arm)
    if not figures.never_passed or never_passed.is_explained(figures.row):
        return score
    note = f"{score.note} No trial passed it, with the {scope.kind} or without"
    if passed_by := never_passed.passed_by(figures.row):
        return score.replace(note=f"{note}, but {passed_by} did.", passed_by=passed_by)
    return score.replace(note=f"{note}: probably a fault in the set.", looks_unpassable=True)


def _scored(figures: RowFigures, note: str) -> RowScore:
    return RowScore(
        criterion=figures.row.name,
        category=figures.row.category,
        awarded=figures.awarded,
        max=figures.row.max_score,
        note=note,
        trial_awards=figures.trial_awards,
        description=figures.row.description,
        wanted=check_of(figures.row).wanted(),
        counts=figures.counts,
        values=figures.values,
    )


def _scenario_note(figures: ScenarioRowFigures, scope: Scope) -> str:
    check = figures.row.check
    scored = [value for values in figures.values.values() for value in values]
    if scored and isinstance(check, Judged) and check.task == "compare":
        tally = f"won {scored.count(1)}, tied {scored.count(0.5)}, lost {scored.count(0)}"
        sentences = [f"Against the answer without the {scope.kind}: {tally}."]
    else:
        sentences = [f"Passed {scored.count(1)} of {count(len(scored), 'trial')}." if scored else "Not scored."]
        unscored = figures.unscored_by_arm.items()
        sentences += [f"{number} unscored {arm_words_in(scope, arm)}." for arm, number in unscored]
        if not figures.counts:
            sentences.append("Part of no score, since only an arm with the plugin can pass it.")
    if figures.disagreements:
        sentences.append(f"The judge disagreed with the parser in {count(figures.disagreements, 'trial')}.")
    return " ".join(sentences)


def _trigger_note(figures: TriggerRowFigures, triggers: Triggers) -> str:
    rate = figures.rate
    if rate.total:
        did = "Fired" if figures.is_recall else "Stayed quiet"
        note = f"{did} in {rate.hits} of {count(rate.total, 'trial')}."
        share = weighted_share(rate)
        return f"{note} A near miss counts twice, which makes that {share}." if share else note
    if figures.has_finished_trials:
        return "n/a: the skill never fired, so staying quiet shows nothing."
    return f"Not scored. {triggers.reason or 'No such prompt was measured.'}"
