"""What a run should have measured and did not. Any such gap makes it incomplete."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement, Stop
from skill_eval.core.transcript import Status

_LOST_TO_A_STOP = ("not_run", "stopped", "fatal")


@dataclass(frozen=True)
class StoppedEarly:
    """The run ended before its plan did."""

    stop: Stop
    lost_trials: int
    max_cost_usd: float
    max_tokens: int


@dataclass(frozen=True)
class LostTrials:
    """The trials that cannot be scored for one cause."""

    status: Status
    outcomes: list[Outcome]


@dataclass(frozen=True)
class LostGrades:
    """The grades that failed with one error, on trials that could have been scored."""

    error: str
    rows_and_arms: list[tuple[str, str]]


@dataclass(frozen=True)
class CannotTrigger:
    """The skill did not load even when it was asked for by name."""

    cause: str
    is_unlisted: bool
    """Whether the agent's list of skills had no room for it."""


Gap = StoppedEarly | LostTrials | LostGrades | CannotTrigger


def gaps_in(measurement: Measurement) -> list[Gap]:
    gaps = [*_lost_trials(measurement), *_lost_grades(measurement)]
    if measurement.cannot_trigger:
        is_unlisted = any(outcome.transcript.status == "unlisted" for outcome in measurement.outcomes)
        gaps.append(CannotTrigger(measurement.cannot_trigger, is_unlisted))
    return gaps


def _lost_trials(measurement: Measurement) -> Iterator[Gap]:
    plan, stop = measurement.plan, measurement.stop
    skipped = _skipped_trigger_cases(measurement)
    lost = [each for each in measurement.outcomes if not each.transcript.scorable and each.case not in skipped]
    lost = [each for each in lost if each.transcript.status != "obstructed"]  # the measurement lists its obstacles
    if stop:
        others = [outcome for outcome in lost if outcome.transcript.status not in _LOST_TO_A_STOP]
        yield StoppedEarly(
            stop, len(lost) - len(others), plan.settings.limits.max_cost_usd, plan.settings.limits.max_tokens
        )
        lost = others
    by_status: dict[Status, list[Outcome]] = defaultdict(list)
    for outcome in lost:
        by_status[outcome.transcript.status].append(outcome)
    for status, outcomes in by_status.items():
        yield LostTrials(status, outcomes)


def _skipped_trigger_cases(measurement: Measurement) -> set[str]:
    """The names of the cases whose loss `CannotTrigger` already accounts for."""
    plan = measurement.plan
    if not measurement.cannot_trigger:
        return set()
    names = {case.name for case in plan.cases if not case.is_scenario}
    if plan.probe:
        names.add(plan.probe.name)
    return names


def _lost_grades(measurement: Measurement) -> Iterator[Gap]:
    by_error: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for outcome in measurement.outcomes:
        for row, grade in outcome.grades.items():
            if grade.status == "error" and outcome.transcript.scorable:
                by_error[grade.reason].append((row, outcome.arm))
    for error, rows_and_arms in by_error.items():
        yield LostGrades(error, rows_and_arms)
