"""A reviewer's figures: entry by entry, and the five metrics. docs/review.md defines them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from skill_eval.model.grade import Grade, Outcome
from skill_eval.model.measurement import Plan
from skill_eval.model.reviews import APPROVALS, SEVERE, SEVERITIES, Defect, EntryScore, Limits, Metric, ReviewScores
from skill_eval.model.suite import Case, Row
from skill_eval.summary.intervals import wilson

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


def review_scores(plan: Plan, outcomes: Iterable[Outcome], limits: Limits, complete: bool) -> ReviewScores:
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    entries = [_entry(case, plan.suite.rows_for(case), by_case[case.name]) for case in plan.cases]
    scored = [entry for entry in entries if entry.status == "SCORED"]
    return ReviewScores(entries=entries, metrics=_metrics(scored, limits, plan.trials) if complete and scored else {})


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


def _metrics(entries: Sequence[EntryScore], limits: Limits, repeats: int) -> dict[str, Metric]:
    def metric(label: str, hits: int, total: int, bands: Sequence[int], limit: float | None = None) -> Metric:
        lower_is_better = bands is _ALARM_BANDS
        # Reviewing the same diff again says nothing about other diffs, so repeats do not narrow the interval.
        rate = wilson(hits / repeats, total / repeats)
        share = Fraction(hits, total) if total else None
        step = None if share is None else bisect_left(bands, 100 * share)
        margin = None if share is None or limit is None else share - Fraction(str(limit))
        return Metric(
            label=label,
            hits=hits,
            total=total,
            pct=rate.pct,
            low=rate.low,
            high=rate.high,
            band=4 - step if lower_is_better and step is not None else step,
            limit="" if limit is None else f"{'at most' if lower_is_better else 'at least'} {100 * limit:g}%",
            met=None if margin is None else margin <= 0 if lower_is_better else margin >= 0,
        )

    def caught(defects: Sequence[Defect]) -> tuple[int, int]:
        return sum(defect.caught for defect in defects), sum(defect.caught + defect.missed for defect in defects)

    approvals = [
        bool(right)
        for e in entries
        for verdict, right in zip(e.verdicts, e.justified, strict=True)
        if verdict in APPROVALS
    ]
    defects = [defect for entry in entries for defect in entry.defects]
    severe = [defect for defect in defects if defect.severity in SEVERE]
    engaged = [each for entry in entries for each in entry.engaged]
    alarms, findings = sum(entry.false_alarms for entry in entries), sum(entry.findings for entry in entries)
    return {
        "approve_precision": metric(
            "Approve-precision", sum(approvals), len(approvals), _PRECISION_BANDS, limits.approve_precision_min
        ),
        "blocking_catch_rate": metric(
            "BLOCKING/HIGH catch rate", *caught(severe), _RATE_BANDS, limits.blocking_catch_rate_min
        ),
        "overall_catch_rate": metric(
            "Overall catch rate", *caught(defects), _RATE_BANDS, limits.overall_catch_rate_min
        ),
        "false_positive_rate": metric(
            "False-positive rate", alarms, findings, _ALARM_BANDS, limits.false_positive_rate_max
        ),
        "engagement": metric("Engagement", sum(engaged), len(engaged), _RATE_BANDS),
    }
