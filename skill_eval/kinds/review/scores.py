"""A reviewer's figures: entry by entry, and the five metrics. docs/review.md defines them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from skill_eval.analysis.intervals import wilson
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.results import Pending
from skill_eval.core.review_results import (
    APPROVALS,
    SEVERE,
    SEVERITIES,
    Defect,
    EntryScore,
    Metric,
    ReviewScores,
    Thresholds,
)
from skill_eval.core.row import Row
from skill_eval.core.wording import count, listed

NO_VERDICT = "none"
_PRECISION_BANDS, _RATE_BANDS, _ALARM_BANDS = (20, 50, 75, 90), (20, 40, 60, 80), (5, 20, 40, 60)
_LEFT_OUT = Grade(status="not_applicable", reason="The entry is contaminated, so it is in no metric.")


def without_contaminated(plan: Plan, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """One contaminated review takes its whole entry out."""
    guards = {row.name for row in plan.suite.rows if row.category == "isolated"}
    tainted = {o.case for o in outcomes for row, grade in o.grades.items() if row in guards and grade.failed}
    return [
        o.replace(grades={row: grade if row in guards else _LEFT_OUT for row, grade in o.grades.items()})
        if o.case in tainted
        else o
        for o in outcomes
    ]


def review_scores(plan: Plan, outcomes: Iterable[Outcome], limits: Thresholds, complete: bool) -> ReviewScores:
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    entries = [_entry(case, plan.suite.rows_for(case), by_case[case.name]) for case in plan.cases]
    scored = [entry for entry in entries if entry.status == "SCORED"]
    if not complete or not scored:
        return ReviewScores(entries=entries, metrics={})
    left_out = {entry.id for entry in entries if entry.status != "SCORED"}
    unseen = [
        [row.category for row in plan.suite.rows_for(case) if row.category in SEVERITIES]
        for case in plan.cases
        if case.name in left_out
        for _ in by_case[case.name]
    ]
    return ReviewScores(entries=entries, metrics=_metrics(scored, unseen, limits, plan.trials))


def missing_diffs(plan: Plan) -> Iterator[Pending]:
    """An entry without a diff could have held any finding, so no figure stands without it."""
    if missing := [case for case in plan.cases if case.skipped]:
        yield Pending(
            what=f"{count(len(missing), 'entry', 'entries')} ({listed([case.name for case in missing])})",
            why=f"There is no diff to review for {missing[0].name}. {missing[0].skipped}",
            fix="Pass --repo with a clone that has the commits, set GITHUB_TOKEN, or mend or remove the entry. "
            "Then run again with --reuse.",
            blocking=True,
        )


def _entry(case: Case, rows: Sequence[Row], outcomes: Sequence[Outcome]) -> EntryScore:
    if case.skipped:
        return EntryScore(id=case.name, status="UNRESOLVABLE", reason=case.skipped)

    def grades(category: str) -> list[Grade]:
        return [outcome.grades[row.name] for row in rows if row.category == category for outcome in outcomes]

    if reasons := [grade.reason for grade in grades("isolated") if grade.failed]:
        return EntryScore(id=case.name, status="CONTAMINATED", reason=reasons[0])
    if errors := [grade.reason for outcome in outcomes for grade in outcome.grades.values() if grade.status == "error"]:
        return EntryScore(id=case.name, status="LOST", reason=errors[0])
    key = [row for row in rows if row.category in SEVERITIES]
    verdicts = [grade.label or NO_VERDICT for grade in grades("verdict")]
    return EntryScore(
        id=case.name,
        status="SCORED",
        verdicts=verdicts,
        justified=[_is_justified(verdict, key, outcome) for verdict, outcome in zip(verdicts, outcomes, strict=True)],
        engaged=[
            verdict != NO_VERDICT and not cited.failed
            for verdict, cited in zip(verdicts, grades("engaged"), strict=True)
        ],
        defects=[
            Defect(
                entry=case.name,
                id=row.name.removeprefix(f"{case.name}/defect "),
                severity=row.category,
                description=row.description,
                caught=sum(outcome.grades[row.name].value == 1 for outcome in outcomes),
                unknown=sum(outcome.grades[row.name].value is None for outcome in outcomes),
                missed=sum(outcome.grades[row.name].failed for outcome in outcomes),
            )
            for row in key
        ],
        findings=sum(grade.counts.get("findings", 0) for grade in grades("tally")),
        false_alarms=sum(grade.counts.get("false_alarms", 0) for grade in grades("tally")),
    )


def _is_justified(verdict: str, key: Sequence[Row], outcome: Outcome) -> bool | None:
    if verdict in APPROVALS:
        return not any(row.category in SEVERE for row in key)
    worst = min((row.category for row in key), key=SEVERITIES.index, default=None)
    values = [outcome.grades[row.name].value for row in key if row.category == worst]
    return False if verdict == NO_VERDICT else True if 1 in values else None if None in values else False


def _metrics(
    entries: Sequence[EntryScore], unseen: Sequence[Sequence[str]], limits: Thresholds, repeats: int
) -> dict[str, Metric]:
    """`unseen` has the severities of the known defects for each review that was left out."""
    approvals = [
        bool(right)
        for e in entries
        for verdict, right in zip(e.verdicts, e.justified, strict=True)
        if verdict in APPROVALS
    ]
    engaged = [each for entry in entries for each in entry.engaged]
    with_severe = sum(any(severity in SEVERE for severity in key) for key in unseen)

    def caught(severities: Sequence[str]) -> _Count:
        defects = [defect for entry in entries for defect in entry.defects if defect.severity in severities]
        missing = sum(d.unknown for d in defects) + sum(severity in severities for key in unseen for severity in key)
        return _Count(sum(d.caught for d in defects), sum(d.caught + d.missed for d in defects), missing, missing)

    precision = _Count(sum(approvals), len(approvals), len(unseen) - with_severe, with_severe)
    alarms = _Count(sum(e.false_alarms for e in entries), sum(e.findings for e in entries), is_open=bool(unseen))
    engagement = _Count(sum(engaged), len(engaged), len(unseen), len(unseen))
    figures = {
        "approve_precision": ("Approve-precision", precision, _PRECISION_BANDS, limits.approve_precision_min),
        "blocking_catch_rate": (
            "BLOCKING/HIGH catch rate",
            caught(SEVERE),
            _RATE_BANDS,
            limits.blocking_catch_rate_min,
        ),
        "overall_catch_rate": ("Overall catch rate", caught(SEVERITIES), _RATE_BANDS, limits.overall_catch_rate_min),
        "false_positive_rate": ("False-positive rate", alarms, _ALARM_BANDS, limits.false_positive_rate_max),
        "engagement": ("Engagement", engagement, _RATE_BANDS, None),
    }
    return {name: _metric(*figure, repeats) for name, figure in figures.items()}


@dataclass(frozen=True)
class _Count:
    hits: int
    total: int
    possible_hits: int = 0
    possible_misses: int = 0
    """What the missing data could add at most, either way."""
    is_open: bool = False
    """Whether it could add any number of each."""

    @property
    def bounds(self) -> tuple[Fraction, Fraction] | None:
        """The lowest and the highest possible share; None when there is nothing to count."""
        if self.is_open:
            return Fraction(0), Fraction(1)
        extremes = (
            (self.hits, self.total + self.possible_misses),
            (self.hits + self.possible_hits, self.total + self.possible_hits),
        )
        shares = [Fraction(hits, total) for hits, total in extremes if total]
        return (min(shares), max(shares)) if shares else None


def _metric(label: str, counted: _Count, bands: Sequence[int], limit: float | None, repeats: int) -> Metric:
    """A threshold is met or missed, and a band given, only if that holds with the missing data counted either way."""
    lower_is_better = bands is _ALARM_BANDS
    # Reviewing the same diff again says nothing about other diffs, so repeats do not narrow the interval.
    rate = wilson(counted.hits / repeats, counted.total / repeats)
    bounds = counted.bounds or ()
    steps = {bisect_left(bands, 100 * share) for share in bounds}
    margins = [] if limit is None else [share - Fraction(str(limit)) for share in bounds]
    outcomes = {margin <= 0 if lower_is_better else margin >= 0 for margin in margins}
    band = None
    if len(steps) == 1:
        band = 4 - steps.pop() if lower_is_better else steps.pop()
    span = None
    if bounds and bounds[0] != bounds[1]:
        span = round(100 * float(bounds[0]), 2), round(100 * float(bounds[1]), 2)
    is_known = counted.total > 0 or span is not None
    return Metric(
        label=label,
        hits=counted.hits,
        total=counted.total,
        pct=rate.pct,
        low=rate.low,
        high=rate.high,
        band=band if is_known else None,
        limit="" if limit is None else f"{'at most' if lower_is_better else 'at least'} {100 * limit:g}%",
        met=outcomes.pop() if is_known and len(outcomes) == 1 else None,
        span=span,
    )
