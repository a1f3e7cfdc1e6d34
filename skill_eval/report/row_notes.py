"""Puts each row's figures into words."""

from skill_eval.analysis.rows import ScenarioRowFigures
from skill_eval.analysis.triggers import TriggerRowFigures
from skill_eval.checks.base import check_of
from skill_eval.checks.judged import Judged
from skill_eval.core.results import RowScore, Triggers
from skill_eval.core.wording import count


def row_score(figures: ScenarioRowFigures | TriggerRowFigures, triggers: Triggers) -> RowScore:
    """A row as results.json holds it, with its note."""
    if isinstance(figures, TriggerRowFigures):
        note, arms, unscored = _trigger_note(figures, triggers), {}, {}
    else:
        note, arms, unscored = _scenario_note(figures), figures.awarded_by_arm, figures.unscored_by_arm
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
        arms=arms,
        unscored=unscored,
        values=figures.values,
    )


def _scenario_note(figures: ScenarioRowFigures) -> str:
    check = figures.row.check
    scored = [value for values in figures.values.values() for value in values]
    if scored and isinstance(check, Judged) and check.task == "compare":
        sentences = [f"Against the control: won {scored.count(1)}, tied {scored.count(0.5)}, lost {scored.count(0)}."]
    else:
        sentences = [f"Passed {scored.count(1)} of {count(len(scored), 'trial')}." if scored else "Not scored."]
        sentences += [f"{number} unscored in {arm}." for arm, number in figures.unscored_by_arm.items()]
        if not figures.counts:
            sentences.append("Part of no score, since only an arm with the plugin can pass it.")
    if figures.never_passed:
        sentences.append("No arm ever passed it: probably a fault in the set.")
    if figures.disagreements:
        sentences.append(f"The judge disagreed with the parser in {count(figures.disagreements, 'trial')}.")
    return " ".join(sentences)


def _trigger_note(figures: TriggerRowFigures, triggers: Triggers) -> str:
    rate = figures.rate
    if rate.total:
        did = "Fired" if figures.is_recall else "Stayed quiet"
        return f"{did} in {rate.hits} of {count(rate.total, 'trial')}."
    if figures.has_finished_trials:
        return "n/a: the skill never fired, so staying quiet shows nothing."
    return f"Not scored. {triggers.reason or 'No such prompt was measured.'}"
