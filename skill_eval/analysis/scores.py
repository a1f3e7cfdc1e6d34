"""Scores by row, scenario and arm, and the deltas between arms."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean

from skill_eval.analysis.deltas import Values, delta_between
from skill_eval.analysis.intervals import Cells, wilson
from skill_eval.checks.judged import Judged
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, ArmSummary, Bounds, CaseScore, Delta, RowScore, Threshold, TrialScore
from skill_eval.core.row import Row
from skill_eval.core.suite import CONTROL
from skill_eval.core.transcript import Usage
from skill_eval.core.wording import count


def mean_of(cells: Cells, scale: float) -> float | None:
    """Over trials, then over scenarios."""
    means = [fmean(scores) for scores in cells.values() if scores]
    return round(scale * fmean(means), 4) if means else None


class Scores:
    """The scenarios' outcomes, arranged for arithmetic."""

    def __init__(self, plan: Plan, outcomes: Iterable[Outcome], set_aside: Collection[str] = ()) -> None:
        """`set_aside` names rows that count towards no trial's score."""
        self.plan = plan
        self.rows = [row for row in plan.suite.rows if not row.is_trigger]
        self._weights = {
            r.name: r.max_score for r in self.rows if r.is_quality and r.name not in (*plan.unscored_rows, *set_aside)
        }
        scenarios = {case.name for case in plan.scenarios}
        self.by_arm: dict[str, list[Outcome]] = {arm.name: [] for arm in plan.arms}
        self._by_row: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            if outcome.case in scenarios:
                self.by_arm[outcome.arm].append(outcome)
                for name in outcome.grades:
                    self._by_row[outcome.arm, name].append(outcome)

    @property
    def rivals(self) -> list[str]:
        return [arm for arm in self.by_arm if arm != self.plan.focus]

    def grades(self, arm: str, row: Row) -> list[tuple[Outcome, Grade]]:
        return [(outcome, outcome.grades[row.name]) for outcome in self._by_row[arm, row.name]]

    def trial_score(self, outcome: Outcome, unsure: float | None = None) -> float | None:
        """The weighted score on the rows that are neither gates nor triggers. `unsure` stands in for a lost grade."""
        graded = [(self._weights[row], grade) for row, grade in outcome.grades.items() if row in self._weights]
        values = ((weight, _value(grade, unsure)) for weight, grade in graded)
        scored = [(weight, value) for weight, value in values if value is not None]
        total = sum(weight for weight, _ in scored)
        return sum(weight * value for weight, value in scored) / total if total else None

    def cells(
        self, arm: str, row: Row | None = None, repeat: int | None = None, unsure: float | None = None
    ) -> dict[str, list[float]]:
        cells = defaultdict(list)
        for outcome in self._by_row[arm, row.name] if row else self.by_arm[arm]:
            if repeat is None or outcome.repeat == repeat:
                value = _value(outcome.grades[row.name], unsure) if row else self.trial_score(outcome, unsure)
                if value is not None:
                    cells[outcome.case].append(value)
        return dict(cells)

    def values(self, arm: str, row: Row | None = None) -> Values:
        rows = [row.name] if row else self._weights
        if not any(outcome.grades[name].is_missing for name in rows for outcome in self._by_row[arm, name]):
            return Values(self.cells(arm, row))
        return Values(
            self.cells(arm, row), Bounds(low=self.cells(arm, row, unsure=0), high=self.cells(arm, row, unsure=1))
        )

    def unknown_grades(self, *arms: str) -> Counter[str]:
        """By row, among those that count towards a trial's score."""
        return Counter(
            row for row in self._weights for arm in arms for o in self._by_row[arm, row] if o.grades[row].is_missing
        )

    def deltas(self) -> list[Delta]:
        focus = self.plan.focus
        pairs = [(focus, rival) for rival in self.rivals]
        pairs += [(rival, CONTROL) for rival in self.rivals if rival != CONTROL and CONTROL in self.by_arm]
        return [
            delta_between(arm, against, row.name if row else OVERALL, self.values(arm, row), self.values(against, row))
            for row in ([None, *self.rows] if self.plan.scenarios else [])
            if row is None or row.name not in self.plan.unscored_rows
            for arm, against in pairs
        ]

    def row_score(self, row: Row) -> RowScore:
        focus, values = self.plan.focus, self.cells(self.plan.focus, row)
        arms = {arm: mean_of(self.cells(arm, row), row.max_score) for arm in self.by_arm}
        unscored = {arm: sum(grade.is_missing for _, grade in self.grades(arm, row)) for arm in self.by_arm}
        scored = [value for scores in values.values() for value in scores]
        note = (
            f"Passed {sum(value == 1 for value in scored)} of {count(len(scored), 'trial')}."
            if scored
            else "Not scored."
        )
        note += "".join(f" {number} unscored in {arm}." for arm, number in unscored.items() if number)
        if row.name in self.plan.unscored_rows:
            note += " Part of no score, since only an arm with the plugin can pass it."
        if isinstance(row.check, Judged) and row.check.task == "compare" and scored:
            note = f"Against the control: won {scored.count(1)}, tied {scored.count(0.5)}, lost {scored.count(0)}."
        if self.never_passed(row):
            note += " No arm ever passed it: probably a fault in the set."
        if differing := sum(bool(grade.disagreement) for arm in arms for _, grade in self.grades(arm, row)):
            note += f" The judge disagreed with the parser in {count(differing, 'trial')}."
        repeats = range(self.plan.trials)
        return RowScore(
            criterion=row.name,
            category=row.category,
            awarded=arms[focus],
            max=row.max_score,
            note=note,
            trial_awards=[mean_of(self.cells(focus, row, repeat), row.max_score) for repeat in repeats],
            description=row.description,
            counts=row.name not in self.plan.unscored_rows,
            arms=arms,
            unscored={arm: number for arm, number in unscored.items() if number},
            values=values,
        )

    def never_passed(self, row: Row) -> bool:
        """A leak in every trial is a finding about the agent, not about the set."""
        means = [mean_of(self.cells(arm, row), 1) for arm in self.by_arm]
        return CONTROL in self.by_arm and row.check.type != "canary" and all(mean == 0 for mean in means)

    def case_scores(self) -> list[CaseScore]:
        focus = self.plan.focus
        values = {arm: self.values(arm) for arm in self.by_arm}
        trials: dict[tuple[str, str], list[TrialScore]] = defaultdict(list)
        for arm, outcomes in self.by_arm.items():
            for outcome in outcomes:
                score = self.trial_score(outcome)
                trials[outcome.case, arm].append(
                    TrialScore(
                        score=None if score is None else round(100 * score, 2),
                        status=outcome.transcript.status,
                        failed=[name for name, grade in outcome.grades.items() if grade.failed],
                    )
                )
        cases = []
        for name in (case.name for case in self.plan.scenarios):
            deltas = [delta_between(focus, r, OVERALL, values[focus].of(name), values[r].of(name)) for r in self.rivals]
            arms = {arm: trials[name, arm] for arm in self.by_arm}
            cases.append(CaseScore(name=name, arms=arms, deltas=deltas, delta=deltas[0].delta if deltas else None))
        return cases

    def arm_summary(self, arm: str) -> ArmSummary:
        outcomes = self.by_arm[arm]
        usage = total(outcome.transcript.usage for outcome in outcomes)
        solved = sum(map(self._solved, outcomes))
        loads = [outcome.loaded for outcome in outcomes if outcome.loaded is not None and outcome.transcript.scorable]
        priced = solved and self.plan.agent.is_priced
        return ArmSummary(
            name=arm,
            score=mean_of(self.cells(arm), 100),
            spread=[mean_of(self.cells(arm, repeat=repeat), 100) for repeat in range(self.plan.trials)],
            trials=len(outcomes),
            lost=sum(not outcome.transcript.scorable for outcome in outcomes),
            solved=solved,
            usage=usage,
            cost_per_solved_usd=round(usage.cost_usd / solved, 6) if priced else None,
            load_rate=wilson(sum(loads), len(loads)) if loads else None,
        )

    def _solved(self, outcome: Outcome) -> bool:
        grades = [
            g
            for row, g in outcome.grades.items()
            if g.status != "not_applicable" and row not in self.plan.unscored_rows
        ]
        return bool(grades) and all(grade.status == "scored" and not grade.failed for grade in grades)

    def threshold(self) -> Threshold | None:
        """A case is undecided while its unknown and lost grades could put it on either side."""
        if (wanted := self.plan.threshold) is None or self.plan.settings.comparison.noise:
            return None
        bounds: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for outcome in self.by_arm[self.plan.focus]:
            low, high = self.trial_score(outcome, 0), self.trial_score(outcome, 1)
            if low is not None and high is not None:
                bounds[outcome.case].append((low, high))
        reach = {
            case: [fmean(side) >= wanted - 1e-9 for side in zip(*found, strict=True)] for case, found in bounds.items()
        }
        return Threshold(
            value=wanted,
            met=sum(surely for surely, _ in reach.values()),
            missed=[case for case, (_, possibly) in reach.items() if not possibly],
            undecided=[case for case, (surely, possibly) in reach.items() if possibly and not surely],
        )


def _value(grade: Grade, unsure: float | None) -> float | None:
    return unsure if grade.is_missing else grade.value


def total(usages: Iterable[Usage]) -> Usage:
    usage = sum(usages, Usage())
    return usage.replace(cost_usd=round(usage.cost_usd, 6), duration_s=round(usage.duration_s, 1))


def overall_pct(rows: Sequence[RowScore]) -> float | None:
    possible = sum(row.max for row in rows if row.awarded is not None and row.counts)
    return round(100 * sum(row.awarded or 0 for row in rows if row.counts) / possible, 1) if possible else None


def overall_bounds(rows: Sequence[RowScore], bounds: Mapping[str, Bounds]) -> tuple[float, float] | None:
    """`bounds` has the rows with Unknown grades."""

    def counting(cells: Mapping[str, Cells]) -> float | None:
        return overall_pct(
            [r.replace(awarded=mean_of(cells[r.criterion], r.max)) if r.criterion in cells else r for r in rows]
        )

    low = counting({name: each.low for name, each in bounds.items()})
    high = counting({name: each.high for name, each in bounds.items()})
    return None if low is None or high is None or low == high else (low, high)
