"""Whether the skill loads when it should, and only then."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from skill_eval.analysis.intervals import wilson
from skill_eval.analysis.rows import RowFigures
from skill_eval.checks.triggered import Triggered
from skill_eval.core.case import Case
from skill_eval.core.grade import Outcome
from skill_eval.core.listing import firing_skills
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import ArmTriggers, Rate, TriggerCase, Triggers, TriggerTrial
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript, names_skill

WEIGHTS = {"should_not_fire": 1, "near_miss": 2}
"""How much a trial of each kind of prompt counts towards precision."""
_BROKEN_OFF = ("timeout", "outage", "stopped")
"""The endings of a lost trial that was sound until then, so that the skills which it had loaded still count."""


@dataclass(frozen=True)
class TriggerRowFigures(RowFigures):
    """The figures of a row that is scored on the trigger prompts."""

    is_recall: bool
    """Whether the row measures recall, and not precision."""
    rate: Rate
    has_finished_trials: bool
    """Whether any trial of its prompts finished. Precision may still have no rate, if the skill never fired."""


def summarise_triggers(measurement: Measurement) -> Triggers:
    triggers = _scored_triggers(measurement)
    if measurement.plan.probe is None:
        return triggers
    transcripts = _trigger_transcripts(measurement)
    dropped = [each.dropped_descriptions for each in transcripts if each.dropped_descriptions is not None]
    return triggers.replace(
        neighbours={skill.name: skill.listing["SKILL.md"] for skill in measurement.plan.shared.other_skills},
        dropped_descriptions=sorted({name for names in dropped for name in names}) if dropped else None,
        built_in_skills=sorted({name for each in transcripts for name in each.built_in_skills}),
    )


def _trigger_transcripts(measurement: Measurement) -> list[Transcript]:
    """Those of the probe and the trigger prompts, in the arm under test."""
    scenarios, focus = {case.name for case in measurement.plan.scenarios}, measurement.plan.focus
    return [each.transcript for each in measurement.outcomes if each.arm == focus and each.case not in scenarios]


def _scored_triggers(measurement: Measurement) -> Triggers:
    plan = measurement.plan
    if measurement.cannot_trigger:
        return Triggers(state="dead", reason=measurement.cannot_trigger)
    older = [arm.name for arm in plan.arms if arm.name in plan.trigger_arms and arm.name != plan.focus]
    against = [_arm_triggers(measurement, arm) for arm in older]
    if plan.probe is None and plan.no_triggers:
        return Triggers(state="unmeasured", reason=plan.no_triggers, against=against)
    if plan.probe is None:
        return Triggers(state="absent")
    own = _arm_triggers(measurement, plan.focus)
    return Triggers(state="measured", recall=own.recall, precision=own.precision, cases=own.cases, against=against)


def trigger_value(plan: Plan, case: Case, outcome: Outcome) -> float | None:
    """1 if a trial of a trigger prompt did the right thing, 0 if not, and None if that is unknown. Any arm's will do."""
    found = _trial(outcome.transcript, _skills(plan, case, outcome.arm))
    if found.outcome == "unknown":
        return None
    return float((found.outcome == "fired") == (case.kind == "should_fire"))


def _arm_triggers(measurement: Measurement, arm: str) -> ArmTriggers:
    plan, transcripts = measurement.plan, defaultdict(list)
    for outcome in measurement.outcomes:
        if outcome.arm == arm:
            transcripts[outcome.case].append(outcome.transcript)
    cases = [
        TriggerCase(
            name=case.name,
            prompt=measurement.shown_prompts[case.name],
            kind=case.kind,
            skill=case.skill,
            trials=[_trial(transcript, _skills(plan, case, arm)) for transcript in transcripts[case.name]],
        )
        for case in plan.cases
        if not case.is_scenario
    ]
    return ArmTriggers(arm=arm, recall=_recall(cases), precision=_precision(cases), cases=cases)


def _skills(plan: Plan, case: Case, arm: str) -> tuple[str, ...]:
    subject = plan.subject_of(arm)
    return firing_skills(plan, case, subject) if subject else ()


def _trial(transcript: Transcript, skills: Sequence[str]) -> TriggerTrial:
    before_own = takewhile(lambda name: not any(names_skill(name, own) for own in skills), transcript.skills_called)
    others = list(dict.fromkeys(name[:100] for name in before_own))
    if transcript.fired(*skills):
        return TriggerTrial(outcome="fired", others=others)
    if not transcript.scorable:
        return TriggerTrial(outcome="unknown", others=others if transcript.status in _BROKEN_OFF else [])
    return TriggerTrial(outcome="quiet", winner=next(iter(others), None), others=others)


def values_of(case: TriggerCase, repeat: int | None = None) -> list[float]:
    """A value for each of the prompt's finished trials: 1 if it did the right thing, and 0 if not."""
    right = "fired" if case.kind == "should_fire" else "quiet"
    trials = case.trials if repeat is None else case.trials[repeat : repeat + 1]
    return [float(trial.outcome == right) for trial in trials if trial.outcome != "unknown"]


def _recall(cases: Sequence[TriggerCase], repeat: int | None = None) -> Rate:
    values = [value for case in cases if case.kind == "should_fire" for value in values_of(case, repeat)]
    return wilson(int(sum(values)), len(values))


def _precision(cases: Sequence[TriggerCase], repeat: int | None = None) -> Rate:
    """How often the skill stayed quiet when it should. There is no rate if it never fired, as that proves nothing."""
    weighted = [(WEIGHTS[case.kind], v) for case in cases if case.kind in WEIGHTS for v in values_of(case, repeat)]
    if not weighted or not any(trial.outcome == "fired" for case in cases for trial in case.trials):
        return wilson(0, 0)
    weights = [weight for weight, _ in weighted]
    share = sum(weight * value for weight, value in weighted) / sum(weights)
    # Counting a trial twice adds no evidence, so the interval uses Kish's effective sample size.
    size = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    return wilson(share * size, size).replace(hits=int(sum(value for _, value in weighted)), total=len(weighted))


def trigger_row_figures(row: Row, triggers: Triggers, repeats: int) -> TriggerRowFigures:
    is_recall = isinstance(row.check, Triggered) and row.check.measure == "recall"
    measure = _recall if is_recall else _precision
    cases = [case for case in triggers.cases if (case.kind == "should_fire") == is_recall]
    values = {case.name: values_of(case) for case in cases if values_of(case)}

    def award(rate: Rate) -> float | None:
        return None if rate.pct is None else round(row.max_score * rate.pct / 100, 4)

    rate = measure(triggers.cases)
    return TriggerRowFigures(
        row=row,
        awarded=award(rate),
        trial_awards=[award(measure(triggers.cases, repeat)) for repeat in range(repeats)],
        values=values if rate.total else {},
        counts=True,
        is_recall=is_recall,
        rate=rate,
        has_finished_trials=bool(values),
    )
