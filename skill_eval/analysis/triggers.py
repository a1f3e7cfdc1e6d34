"""Whether the skill loads when it should, and only then."""

from collections import defaultdict
from collections.abc import Sequence

from skill_eval.analysis.intervals import wilson
from skill_eval.checks.triggered import Triggered
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Rate, RowScore, TriggerCase, Triggers, TriggerTrial
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript
from skill_eval.core.wording import count

WEIGHTS = {"should_not_fire": 1, "near_miss": 2}


def summarise_triggers(measurement: Measurement) -> Triggers:
    plan = measurement.plan
    if measurement.cannot_trigger:
        return Triggers(state="dead", reason=measurement.cannot_trigger)
    if plan.probe is None:
        return Triggers(state="unmeasured", reason=plan.no_triggers) if plan.no_triggers else Triggers(state="absent")
    trials, skills = defaultdict(list), {case.name: plan.skills_of(case) for case in plan.cases}
    for outcome in measurement.outcomes:
        trials[outcome.case].append(_trial(outcome.transcript, skills.get(outcome.case, ())))
    cases = [
        TriggerCase(
            name=case.name, prompt=measurement.shown_prompts[case.name], kind=case.kind, trials=trials[case.name]
        )
        for case in plan.cases
        if not case.is_scenario
    ]
    return Triggers(state="measured", recall=_recall(cases), precision=_precision(cases), cases=cases)


def _trial(transcript: Transcript, skills: Sequence[str]) -> TriggerTrial:
    if transcript.fired(*skills):
        return TriggerTrial(outcome="fired")
    if not transcript.scorable:
        return TriggerTrial(outcome="unknown")
    return TriggerTrial(outcome="quiet", winner=next((name[:100] for name in transcript.skills_called), None))


def _values(case: TriggerCase, repeat: int | None = None) -> list[float]:
    """1 for each trial that did the right thing."""
    right = "fired" if case.kind == "should_fire" else "quiet"
    trials = case.trials if repeat is None else case.trials[repeat : repeat + 1]
    return [float(trial.outcome == right) for trial in trials if trial.outcome != "unknown"]


def _recall(cases: Sequence[TriggerCase], repeat: int | None = None) -> Rate:
    values = [value for case in cases if case.kind == "should_fire" for value in _values(case, repeat)]
    return wilson(int(sum(values)), len(values))


def _precision(cases: Sequence[TriggerCase], repeat: int | None = None) -> Rate:
    """Staying quiet proves nothing about a skill that never fires."""
    weighted = [(WEIGHTS[case.kind], v) for case in cases if case.kind in WEIGHTS for v in _values(case, repeat)]
    if not weighted or not any(trial.outcome == "fired" for case in cases for trial in case.trials):
        return wilson(0, 0)
    weights = [weight for weight, _ in weighted]
    share = sum(weight * value for weight, value in weighted) / sum(weights)
    # Counting a trial twice adds no evidence, so the interval uses Kish's effective sample size.
    size = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    return wilson(share * size, size).replace(hits=int(sum(value for _, value in weighted)), total=len(weighted))


def trigger_row(row: Row, triggers: Triggers, repeats: int) -> RowScore:
    recall = isinstance(row.check, Triggered) and row.check.measure == "recall"
    measure = _recall if recall else _precision
    cases = [case for case in triggers.cases if (case.kind == "should_fire") == recall]

    def award(rate: Rate) -> float | None:
        return None if rate.pct is None else round(row.max_score * rate.pct / 100, 4)

    rate = measure(triggers.cases)
    if rate.total:
        note = f"{'Fired' if recall else 'Stayed quiet'} in {rate.hits} of {count(rate.total, 'trial')}."
    elif any(map(_values, cases)):
        note = "n/a: the skill never fired, so staying quiet shows nothing."
    else:
        note = f"Not scored. {triggers.reason or 'No such prompt was measured.'}"
    return RowScore(
        criterion=row.name,
        category=row.category,
        awarded=award(rate),
        max=row.max_score,
        note=note,
        trial_awards=[award(measure(triggers.cases, repeat)) for repeat in range(repeats)],
        description=row.description,
        values={case.name: _values(case) for case in cases if rate.total and _values(case)},
    )
