"""The grades of a run's scenarios, as weighted scores by arm, row and case."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from statistics import fmean

from skill_eval.analysis.deltas import Values
from skill_eval.analysis.intervals import ScoresByCase
from skill_eval.checks.judged import Judged, is_pairwise
from skill_eval.checks.words import Words
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import Bounds
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL


def mean_of(by_case: ScoresByCase, scale: float) -> float | None:
    """The mean over trials and then over scenarios, times `scale`; None if there is no score."""
    means = [fmean(scores) for scores in by_case.values() if scores]
    return round(scale * fmean(means), 4) if means else None


def is_relative(row: Row) -> bool:
    """Whether the row's grade says how a trial did beside its control."""
    return is_pairwise(row) or (isinstance(row.check, Words) and row.check.max_ratio is not None)


class Scores:
    """The scenarios' outcomes, arranged for arithmetic."""

    def __init__(self, plan: Plan, outcomes: Iterable[Outcome], set_aside: Collection[str] = ()) -> None:
        self.plan = plan
        self.set_aside = set_aside
        """The names of the rows whose grades are not trusted, and so count towards no trial's score."""
        self.rows = [row for row in plan.suite.rows if not row.is_trigger]
        left_out = {*plan.unscored_rows, *set_aside}
        self._weights = {row.name: row.max_score for row in self.rows if row.is_quality and row.name not in left_out}
        scenarios = {case.name for case in plan.scenarios}
        self.by_arm: dict[str, list[Outcome]] = {arm.name: [] for arm in plan.arms}
        self._by_row: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            if outcome.case in scenarios:
                self.by_arm[outcome.arm].append(outcome)
                for name in outcome.grades:
                    self._by_row[outcome.arm, name].append(outcome)

    @property
    def other_arms(self) -> list[str]:
        """The names of the arms that the one under test is compared with. Another model's control is none of them."""
        focus = self.plan.arm_named(self.plan.focus)
        arms = (arm for arm in self.plan.arms if arm.name == focus.control or not arm.is_control)
        return [arm.name for arm in arms if arm.name != focus.name]

    def rows_not_shared(self, arm: str, other: str) -> list[str]:
        """The rows that cannot compare two arms, because each arm was graded on them against a different control."""
        controls = {self.plan.arm_named(name).control for name in (arm, other)} & self.by_arm.keys()
        return [row.name for row in self.rows if is_relative(row)] if len(controls) > 1 else []

    def between(self, arm: str, other: str) -> "Scores":
        """The scores on which two arms can be compared: these, without the rows that they do not share."""
        if not (apart := self.rows_not_shared(arm, other)):
            return self
        outcomes = [
            outcome.replace(grades={row: grade for row, grade in outcome.grades.items() if row not in apart})
            for outcome in self.outcomes
        ]
        return Scores(self.plan, outcomes, self.set_aside)

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcomes of every arm, one arm after the other."""
        return [outcome for outcomes in self.by_arm.values() for outcome in outcomes]

    def counts(self, row: Row) -> bool:
        """Whether the row is part of a trial's score."""
        return row.name in self._weights

    def grades(self, arm: str, row: Row) -> list[tuple[Outcome, Grade]]:
        return [(outcome, outcome.grades[row.name]) for outcome in self._by_row[arm, row.name]]

    def trial_score(self, outcome: Outcome, missing_as: float | None = None) -> float | None:
        """A trial's weighted score, from 0 to 1, on the rows that are neither gates nor triggers.

        An Unknown or lost grade counts as `missing_as`, or is left out if that is None.
        """
        graded = [(self._weights[row], grade) for row, grade in outcome.grades.items() if row in self._weights]
        values = ((weight, _value(grade, missing_as)) for weight, grade in graded)
        scored = [(weight, value) for weight, value in values if value is not None]
        total = sum(weight for weight, _ in scored)
        return sum(weight * value for weight, value in scored) / total if total else None

    def by_case(
        self, arm: str, row: Row | None = None, repeat: int | None = None, missing_as: float | None = None
    ) -> dict[str, list[float]]:
        """An arm's values on a row, or its trials' scores if no row is given, by case."""
        by_case = defaultdict(list)
        outcomes = self._by_row[arm, row.name] if row else self.by_arm[arm]
        for outcome in outcomes:
            if repeat is None or outcome.repeat == repeat:
                value = _value(outcome.grades[row.name], missing_as) if row else self.trial_score(outcome, missing_as)
                if value is not None:
                    by_case[outcome.case].append(value)
        return dict(by_case)

    def values(self, arm: str, row: Row | None = None) -> Values:
        """An arm's values on a row, or overall, with their bounds if any grade is missing."""
        scored = self.by_case(arm, row)
        rows = [row.name] if row else self._weights
        if not any(outcome.grades[name].is_missing for name in rows for outcome in self._by_row[arm, name]):
            return Values(scored)
        low, high = self.by_case(arm, row, missing_as=0), self.by_case(arm, row, missing_as=1)
        return Values(scored, Bounds(low=low, high=high))

    def unknown_grades(self, *arms: str) -> Counter[str]:
        """The number of missing grades in these arms, for each row that counts towards a trial's score."""
        return Counter(
            row
            for row in self._weights
            for arm in arms
            for outcome in self._by_row[arm, row]
            if outcome.grades[row].is_missing
        )

    def never_passed(self, row: Row) -> bool:
        """Whether every arm, a control among them, failed the row every time, which points to a fault in the set.

        It is never so for a canary row: a leak in every trial is a finding about the agent.
        """
        means = [mean_of(self.by_case(arm, row), 1) for arm in self.by_arm]
        return CONTROL in self.by_arm and row.check.type != "canary" and all(mean == 0 for mean in means)


def trusted_scores(measurement: Measurement, distrusted: Grade) -> Scores:
    """A measurement's scores. If the judge failed calibration, `distrusted` replaces each of its verdicts."""
    plan = measurement.plan
    if measurement.calibration.status != "failed":
        return Scores(plan, measurement.outcomes)
    judged = {row.name for row in plan.suite.rows if isinstance(row.check, Judged)}
    outcomes = []
    for outcome in measurement.outcomes:
        verdicts = [row for row, grade in outcome.grades.items() if row in judged and grade.status == "scored"]
        outcomes.append(outcome.replace(grades=outcome.grades | dict.fromkeys(verdicts, distrusted)))
    return Scores(plan, outcomes, set_aside=judged)


def _value(grade: Grade, missing_as: float | None) -> float | None:
    return missing_as if grade.is_missing else grade.value
