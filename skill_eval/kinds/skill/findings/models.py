"""The finding on which models the skill earns its tokens. It informs, and never changes the verdict."""

from collections.abc import Iterator, Sequence

from skill_eval.core.results import Action, Finding, ModelEffect, TrialAddress
from skill_eval.core.wording import count, listed
from skill_eval.project.against import is_a_setting
from skill_eval.report.addresses import worst_trial
from skill_eval.report.commands import again
from skill_eval.report.effect_words import SUMMARIES, cost_sentence, effect_words, outcome_of, status_of
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.showing import telling_trial


def assess_models(run: ScoredRun) -> Iterator[Assessment]:
    if not (effects := run.technical.models):
        return
    by_outcome = {outcome: [each.model for each in effects if _outcome(each) == outcome] for outcome in SUMMARIES}
    sentences = [SUMMARIES[outcome].format(listed(models, 8)) for outcome, models in by_outcome.items() if models]
    if apart := run.scores.rows_not_shared(effects[0].arm, effects[1].arm):
        sentences.append(
            f"Graded against each model's own answer without the {run.noun}, and so not compared between models: {listed(apart)}."
        )
    is_measured = any(each.delta for each in effects)
    finding = Finding(
        status=status_of({outcome for outcome, models in by_outcome.items() if models}),
        question=f"On which models does the {run.noun} earn its tokens?",
        answer=" ".join(sentences),
        score=f"{len(by_outcome['better'])} of {count(len(effects), 'model')}" if is_measured else "not measured",
        lines=[_line(each) for each in effects],
        shown_by=_shown_by(run, effects),
    )
    yield Assessment(finding, action=_action(run, effects[1:]))


def _shown_by(run: ScoredRun, effects: Sequence[ModelEffect]) -> TrialAddress | None:
    """A trial on the model where it does worst. Another model goes before the run's own, which has other findings."""
    order = ["gate", "worse", "unknown", "same", "inconclusive", "better"]
    effect = min([*effects[1:], effects[0]], key=lambda each: order.index(_outcome(each)))
    if effect.failed_gates or effect.delta is None:
        return worst_trial(run.technical, row=next(iter(effect.failed_gates), None), arm=effect.arm)
    return telling_trial(run.technical, effect.delta)


def _outcome(effect: ModelEffect) -> str:
    return outcome_of(effect.delta, effect.failed_gates)


def _line(effect: ModelEffect) -> str:
    sentences = [f"{effect.model}: {effect_words(effect.delta, effect.not_measured)}."]
    if effect.with_subject and effect.without_subject:
        sentences.append(cost_sentence(effect.with_subject, effect.without_subject))
    if effect.failed_gates:
        sentences.append(f"It failed {listed(effect.failed_gates)} there.")
    return " ".join(sentences)


def _action(run: ScoredRun, others: Sequence[ModelEffect]) -> Action | None:
    """Advice on the other models. The run's own has findings of its own."""
    if not (harmed := [each for each in others if _outcome(each) in ("gate", "worse")]):
        return None
    model = run.plan.arm_named(harmed[0].arm).model or harmed[0].model
    versions = tuple(each for each in run.plan.settings.comparison.against if not is_a_setting(each))
    command = again(run.plan, model=model, against=(*versions, *run.plan.settings.comparison.agent_arms))
    return Action(
        label=f"Look at it on {listed([each.model for each in harmed])}",
        detail=f"To see which rows fail there, and to keep a baseline for that model: {command}",
    )
