"""A reviewer's five metrics. docs/review.md defines them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from skill_eval.analysis.intervals import wilson
from skill_eval.analysis.scores import Scores
from skill_eval.core.review_results import APPROVALS, SEVERE, SEVERITIES, EntryScore, Metric, ReviewScores, Thresholds
from skill_eval.kinds.review.entries import entry_score
from skill_eval.kinds.review.loading import ReviewData

LeftOut = Sequence[Sequence[str]]
"""For each review that is in no metric, the severities of its entry's known defects."""


@dataclass(frozen=True)
class _Scale:
    """How a metric's share is marked."""

    band_edges_pct: tuple[int, int, int, int]
    lower_is_better: bool = False


_PRECISION = _Scale((20, 50, 75, 90))
_RATE = _Scale((20, 40, 60, 80))
_ALARMS = _Scale((5, 20, 40, 60), lower_is_better=True)


@dataclass(frozen=True)
class _Count:
    """What a metric counted, and the most hits and misses that the missing data could add."""

    hits: int
    total: int
    possible_hits: int = 0
    possible_misses: int = 0
    is_unbounded: bool = False
    """Whether the missing data could add any number of each."""

    @property
    def bounds(self) -> tuple[Fraction, Fraction] | None:
        """The lowest and the highest possible share; None when there is nothing to count."""
        if self.is_unbounded:
            return Fraction(0), Fraction(1)
        extremes = (
            (self.hits, self.total + self.possible_misses),
            (self.hits + self.possible_hits, self.total + self.possible_hits),
        )
        shares = [Fraction(hits, total) for hits, total in extremes if total]
        return (min(shares), max(shares)) if shares else None


def review_scores(scores: Scores, is_complete: bool) -> ReviewScores:
    """Each entry's figures and, for a complete run, the metrics over them."""
    plan = scores.plan
    data = plan.suite.kind_data_as(ReviewData)
    by_case = defaultdict(list)
    for outcome in scores.by_arm[plan.focus]:
        by_case[outcome.case].append(outcome)
    entries, left_out = [], []
    for case in plan.cases:
        rows, outcomes = plan.suite.rows_for(case), by_case[case.name]
        entry = entry_score(case, rows, outcomes, data)
        entries.append(entry)
        if entry.status != "SCORED":
            left_out += [[row.category for row in rows if row.category in SEVERITIES] for _ in outcomes]
    scored = [entry for entry in entries if entry.status == "SCORED"]
    metrics = _metrics(scored, left_out, data.thresholds, plan.trials) if is_complete and scored else {}
    return ReviewScores(
        entries=entries,
        metrics=metrics,
        corpus_digest=data.corpus_digest,
        outside=data.outside,
        agent_file=data.agent_file,
    )


def _metrics(entries: Sequence[EntryScore], left_out: LeftOut, limits: Thresholds, repeats: int) -> dict[str, Metric]:
    approvals = _right_approvals(entries, left_out)
    severe, overall = _catches(entries, left_out, SEVERE), _catches(entries, left_out, SEVERITIES)
    alarms, engaged = _false_alarms(entries, left_out), _engaged_reviews(entries, left_out)
    return {
        "approve_precision": _metric("Approve-precision", approvals, _PRECISION, limits.approve_precision_min, repeats),
        "blocking_catch_rate": _metric(
            "BLOCKING/HIGH catch rate", severe, _RATE, limits.blocking_catch_rate_min, repeats
        ),
        "overall_catch_rate": _metric("Overall catch rate", overall, _RATE, limits.overall_catch_rate_min, repeats),
        "false_positive_rate": _metric("False-positive rate", alarms, _ALARMS, limits.false_positive_rate_max, repeats),
        "engagement": _metric("Engagement", engaged, _RATE, None, repeats),
    }


def _right_approvals(entries: Sequence[EntryScore], left_out: LeftOut) -> _Count:
    approvals = [
        bool(is_right)
        for entry in entries
        for verdict, is_right in zip(entry.verdicts, entry.justified, strict=True)
        if verdict in APPROVALS
    ]
    with_severe = sum(any(severity in SEVERE for severity in severities) for severities in left_out)
    return _Count(sum(approvals), len(approvals), len(left_out) - with_severe, with_severe)


def _catches(entries: Sequence[EntryScore], left_out: LeftOut, wanted: Sequence[str]) -> _Count:
    defects = [defect for entry in entries for defect in entry.defects if defect.severity in wanted]
    caught, missed = sum(defect.caught for defect in defects), sum(defect.missed for defect in defects)
    missing = sum(defect.unknown for defect in defects)
    missing += sum(severity in wanted for severities in left_out for severity in severities)
    return _Count(caught, caught + missed, missing, missing)


def _false_alarms(entries: Sequence[EntryScore], left_out: LeftOut) -> _Count:
    alarms, findings = sum(entry.false_alarms for entry in entries), sum(entry.findings for entry in entries)
    return _Count(alarms, findings, is_unbounded=bool(left_out))


def _engaged_reviews(entries: Sequence[EntryScore], left_out: LeftOut) -> _Count:
    engaged = [each for entry in entries for each in entry.engaged]
    return _Count(sum(engaged), len(engaged), len(left_out), len(left_out))


def _metric(label: str, counted: _Count, scale: _Scale, limit: float | None, repeats: int) -> Metric:
    """One metric. It meets or misses its limit, and gets a band, only if that holds however missing data is counted."""
    # Reviewing the same diff again says nothing about other diffs, so repeats do not narrow the interval.
    rate = wilson(counted.hits / repeats, counted.total / repeats)
    band, met, span = None, None, None
    if counted.bounds:
        lowest, highest = counted.bounds
        if lowest != highest:
            span = round(100 * float(lowest), 2), round(100 * float(highest), 2)
        is_known = counted.total > 0 or span is not None
        if is_known and _band(lowest, scale) == _band(highest, scale):
            band = _band(lowest, scale)
        if is_known and limit is not None and _meets(lowest, scale, limit) == _meets(highest, scale, limit):
            met = _meets(lowest, scale, limit)
    direction = "at most" if scale.lower_is_better else "at least"
    return Metric(
        label=label,
        hits=counted.hits,
        total=counted.total,
        pct=rate.pct,
        low=rate.low,
        high=rate.high,
        band=band,
        limit="" if limit is None else f"{direction} {100 * limit:g}%",
        met=met,
        span=span,
    )


def _band(share: Fraction, scale: _Scale) -> int:
    edges_below = bisect_left(scale.band_edges_pct, 100 * share)
    return 4 - edges_below if scale.lower_is_better else edges_below


def _meets(share: Fraction, scale: _Scale, limit: float) -> bool:
    exact_limit = Fraction(str(limit))
    return share <= exact_limit if scale.lower_is_better else share >= exact_limit
