"""What the subject does on each model, against that model's own control, and what it costs there."""

from statistics import fmean

from skill_eval.analysis.scores import Scores
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import ModelEffect, Technical, TrialCost
from skill_eval.core.suite import Arm


def model_effects(technical: Technical, scores: Scores) -> list[ModelEffect]:
    """An entry for the run's model and for each other one. There is none unless another model has a control."""
    plan = scores.plan
    others = [arm for arm in plan.arms if arm.model and not arm.is_control and arm.control in scores.by_arm]
    if not others or not plan.scenarios:
        return []
    return [effect_on(arm, technical, scores) for arm in (plan.arm_named(plan.focus), *others)]


def effect_on(arm: Arm, technical: Technical, scores: Scores) -> ModelEffect:
    """What the subject does in an arm whose control was run."""
    delta = next(each for each in technical.overall_deltas if (each.arm, each.against) == (arm.name, arm.control))
    gates = [row for row in scores.rows if row.is_gate]
    effect = ModelEffect(
        model=_model_of(arm, technical),
        arm=arm.name,
        control=arm.control,
        delta=None,
        failed_gates=[row.name for row in gates if any(grade.failed for _, grade in scores.grades(arm.name, row))],
    )
    load_rate = next(each.load_rate for each in technical.arms if each.name == arm.name)
    if not technical.is_complete and not technical.is_sound:  # a lost trigger prompt spoils no scenario
        return effect.replace(not_measured="incomplete")
    if load_rate and not load_rate.hits and scores.plan.suite.must_load:
        return effect.replace(not_measured="never_loaded")
    if not technical.is_sound:
        return effect.replace(not_measured="unsound")
    if delta.delta is None and not delta.hangs_on_unknowns:
        return effect.replace(not_measured="no_shared_row")
    return effect.replace(
        delta=delta, with_subject=_trial_cost(scores, arm.name), without_subject=_trial_cost(scores, arm.control)
    )


def _model_of(arm: Arm, technical: Technical) -> str:
    """The model that answered the arm's control, which no skill can have switched. Failing that, the one asked for."""
    answered_by = next(each.models for each in technical.scope.arms if each.name == arm.control)
    return ", ".join(sorted(set(map(plain_name, answered_by)))) or arm.model or technical.scope.model


def _trial_cost(scores: Scores, arm: str) -> TrialCost:
    used = [each.transcript.usage for each in scores.by_arm[arm] if each.case in scores.plan.compared]
    agent, tokens = scores.plan.agent, fmean(usage.input_tokens + usage.output_tokens for usage in used)
    return TrialCost(
        tokens=round(tokens, 1) if agent.reports_tokens else None,
        cost_usd=None if agent.has_unknown_prices else round(fmean(usage.cost_usd for usage in used), 6),
    )
