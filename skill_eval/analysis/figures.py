"""The analysis's entry point: all the figures that every kind of eval has."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.analysis.arms import arm_deltas, arm_summary
from skill_eval.analysis.cases import case_scores
from skill_eval.analysis.comparisons import confirming_trials, scenario_comparisons, trigger_comparisons
from skill_eval.analysis.confirmation import Settlement, settle
from skill_eval.analysis.deltas import without_claim
from skill_eval.analysis.gaps import Gap, gaps_in
from skill_eval.analysis.gates import GateFigures, gate_figures
from skill_eval.analysis.rows import ScenarioRowFigures, overall_bounds, overall_pct, scenario_row_figures
from skill_eval.analysis.scope import scope_of
from skill_eval.analysis.scores import Scores
from skill_eval.analysis.spending import reuse_of, spending_of
from skill_eval.analysis.triggers import TriggerRowFigures, summarise_triggers, trigger_row_figures
from skill_eval.core.measurement import Measurement
from skill_eval.core.record import digest
from skill_eval.core.results import (
    OVERALL,
    ArmSummary,
    Bounds,
    CaseScore,
    ConfirmingTrial,
    Delta,
    Reuse,
    Scope,
    Spending,
    Triggers,
)


@dataclass(frozen=True)
class Figures:
    """A run's numbers, before report/technical.py words them. `Technical` describes the fields of the same names."""

    scope: Scope
    rows: list[ScenarioRowFigures | TriggerRowFigures]
    gates: list[GateFigures]
    gaps: list[Gap]
    deltas: list[Delta]
    cases: list[CaseScore]
    arms: list[ArmSummary]
    triggers: Triggers
    overall_pct: float | None
    """The checklist score of what was measured. It must not be shown for an incomplete run."""
    overall_bounds: tuple[float, float] | None
    bounds: dict[str, Bounds]
    is_sound: bool
    spending: Spending
    reuse: Reuse
    run_id: str
    settlements: list[Settlement]
    confirming_trials: list[ConfirmingTrial]


def figures_of(measurement: Measurement, scores: Scores, confirming: Scores) -> Figures:
    """`scores` has the ordinary trials, and `confirming` the confirming ones."""
    plan = measurement.plan
    triggers = summarise_triggers(measurement)
    rows = [
        trigger_row_figures(row, triggers, plan.trials) if row.is_trigger else scenario_row_figures(row, scores)
        for row in plan.suite.rows
    ]
    gates = []
    if not plan.settings.comparison.noise:
        gates = [gate_figures(row, scores, measurement.breaches, confirming) for row in scores.rows if row.is_gate]
    arms = [arm_summary(scores, arm) for arm in scores.by_arm]
    deltas, cases = arm_deltas(scores), case_scores(scores)
    is_sound = _is_sound(scores, arms)
    if not is_sound:
        # What is missing is rarely missing at random, so a delta over the rest is given no effect and no interval.
        deltas = [without_claim(delta) for delta in deltas]
        cases = [case.replace(deltas=[without_claim(delta) for delta in case.deltas]) for case in cases]
    bounds = _bounds(scores)
    return Figures(
        scope=scope_of(measurement),
        rows=rows,
        gates=gates,
        gaps=gaps_in(measurement),
        deltas=deltas,
        cases=cases,
        arms=arms,
        triggers=triggers,
        overall_pct=overall_pct(rows),
        overall_bounds=overall_bounds([each for each in rows if each.row.name not in scores.set_aside], bounds),
        bounds=bounds,
        is_sound=is_sound,
        spending=spending_of(measurement),
        reuse=reuse_of(measurement),
        run_id=_run_id(measurement, scores, confirming),
        settlements=settlements_of(measurement, scores, confirming),
        confirming_trials=confirming_trials(measurement, confirming),
    )


def settlements_of(measurement: Measurement, scores: Scores, confirming: Scores) -> list[Settlement]:
    """What the comparisons with other arms have found. A broken measurement gives no suspect, so nothing is spent on it."""
    is_obstructed = any(obstacle.blocking for obstacle in measurement.obstacles)
    if not measurement.plan.settled_arms or is_obstructed or gaps_in(measurement):
        return []
    arms = measurement.plan.settled_arms
    if not _is_sound(scores, [arm_summary(scores, scores.plan.focus)]):
        # The skill never loads. That is a result, and no fault of the run, beside an arm in which it does.
        arms = [arm for arm in arms if any(outcome.loaded for outcome in scores.by_arm[arm])]
    return settle([*scenario_comparisons(arms, scores, confirming), *trigger_comparisons(measurement)])


def _is_sound(scores: Scores, arms: Sequence[ArmSummary]) -> bool:
    """Whether the arms can be compared: no grade is lost, and a skill that has to load did so."""
    if any(grade.status == "error" for outcome in scores.outcomes for grade in outcome.grades.values()):
        return False
    never_loaded = any(arm.load_rate and not arm.load_rate.hits for arm in arms if arm.name == scores.plan.focus)
    return not (never_loaded and scores.plan.suite.must_load)


def _bounds(scores: Scores) -> dict[str, Bounds]:
    """The bounds of the arm under test, for each criterion that has Unknown grades."""
    bounds = {}
    for row in (None, *scores.rows):
        if found := scores.values(scores.plan.focus, row).bounds:
            bounds[row.name if row else OVERALL] = found
    return bounds


def _run_id(measurement: Measurement, scores: Scores, confirming: Scores) -> str:
    graded = (
        *scores.outcomes,
        *confirming.outcomes,
        *(each for other in measurement.others for each in other.outcomes),
    )
    grades = [{row: grade.value for row, grade in outcome.grades.items()} for outcome in graded]
    return digest(
        [outcome.transcript.id for outcome in measurement.outcomes_on_each_agent], grades, measurement.plan.suite.digest
    )
