"""The finding on which models the skill earns its tokens. It informs, and never changes the verdict."""

from collections.abc import Iterator, Sequence

from skill_eval.core.results import Action, Finding, FindingStatus, ModelEffect, TrialAddress, TrialCost
from skill_eval.core.wording import count, listed
from skill_eval.project.against import is_a_setting
from skill_eval.report.addresses import worst_trial
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.showing import telling_trial
from skill_eval.report.wording import named_interval, points

_SUMMARIES = {
    "better": "It helps on {}.",
    "gate": "It fails a gate on {}.",
    "worse": "It does harm on {}.",
    "same": "It makes no real difference on {}.",
    "inconclusive": "It is too close to call on {}.",
    "unknown": "It is not known for {}.",
}
_EFFECTS = {"better": "helps", "worse": "does harm", "same": "no real difference", "inconclusive": "too close to call"}
_NOT_MEASURED = {
    "incomplete": "the run is incomplete",
    "never_loaded": "it never loaded there",
    "unsound": "the run holds no sound comparison",
    "no_shared_row": "no quality row was scored in both arms",
}


def assess_models(run: ScoredRun) -> Iterator[Assessment]:
    if not (effects := run.technical.models):
        return
    by_outcome = {outcome: [each.model for each in effects if _outcome(each) == outcome] for outcome in _SUMMARIES}
    sentences = [_SUMMARIES[outcome].format(listed(models, 8)) for outcome, models in by_outcome.items() if models]
    if apart := run.scores.rows_not_shared(effects[0].arm, effects[1].arm):
        sentences.append(
            f"Graded against each model's own answer without the {run.noun}, and so not compared between models: {listed(apart)}."
        )
    is_measured = any(each.delta for each in effects)
    finding = Finding(
        status=_status({outcome for outcome, models in by_outcome.items() if models}),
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
    if effect.failed_gates:
        return "gate"
    return "unknown" if effect.delta is None or effect.delta.hangs_on_unknowns else effect.delta.effect


def _status(outcomes: set[str]) -> FindingStatus:
    if outcomes & {"gate", "worse"}:
        return "WARN"
    if outcomes == {"better"}:
        return "PASS"
    return "UNKNOWN" if outcomes <= {"inconclusive", "unknown"} else "INFO"


def _line(effect: ModelEffect) -> str:
    sentences = [f"{effect.model}: {_size(effect)}."]
    if effect.with_subject and effect.without_subject:
        sentences.append(_cost(effect.with_subject, effect.without_subject))
    if effect.failed_gates:
        sentences.append(f"It failed {listed(effect.failed_gates)} there.")
    return " ".join(sentences)


def _size(effect: ModelEffect) -> str:
    if (delta := effect.delta) is None:
        return f"not measured, as {_NOT_MEASURED[effect.not_measured or 'unsound']}"
    if delta.delta is None or delta.hangs_on_unknowns:
        span = " and ".join(map(points, delta.bounds or ()))
        return f"not known, between {span} points as Unknown grades are counted"
    doubt = "from one trial each" if delta.low is None else named_interval(delta)
    return f"{_EFFECTS[delta.effect]}, {points(delta.delta)} points ({doubt})"


def _cost(ours: TrialCost, theirs: TrialCost) -> str:
    """What a trial takes with the skill, beside what it takes without."""
    extra = round(ours.tokens - theirs.tokens)
    tokens = count(abs(extra), "more token" if extra > 0 else "fewer token") if extra else "no more tokens"
    # A trial on a small model costs a fraction of a cent, so the cheaper arm decides the number of places.
    cheaper = min(ours.cost_usd, theirs.cost_usd)
    places = next((places for places in range(2, 6) if cheaper * 10**places >= 10), 6)
    costs = f"${ours.cost_usd:,.{places}f}, against ${theirs.cost_usd:,.{places}f} without"
    if extra > 0 and ours.cost_usd < theirs.cost_usd:
        costs += " (cached tokens cost less, and output more)"
    return f"A trial takes {tokens} and costs {costs}."


def _action(run: ScoredRun, others: Sequence[ModelEffect]) -> Action | None:
    """Advice on the other models. The run's own has findings of its own."""
    if not (harmed := [each for each in others if _outcome(each) in ("gate", "worse")]):
        return None
    model = run.plan.arm_named(harmed[0].arm).model or harmed[0].model
    versions = tuple(each for each in run.plan.settings.comparison.against if not is_a_setting(each))
    command = again(run.plan, model=model, against=versions)
    return Action(
        label=f"Look at it on {listed([each.model for each in harmed])}",
        detail=f"To see which rows fail there, and to keep a baseline for that model: {command}",
    )
