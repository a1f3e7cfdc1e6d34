"""What a reviewer's figures say: its headline, its tiles and its findings. No blend of the figures is ever the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.core.results import Action, RunStatus, Tile
from skill_eval.core.review_results import Defect, Metric, ReviewScores
from skill_eval.core.wording import count, listed
from skill_eval.kinds.review.entries import NO_VERDICT
from skill_eval.kinds.review.wording import metric_value, share
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of
from skill_eval.report.wording import percent

_QUESTIONS = {
    "approve_precision": "Can its approvals be trusted?",
    "blocking_catch_rate": "Does it catch the severe defects?",
    "overall_catch_rate": "Does it catch the defects overall?",
    "false_positive_rate": "Does it raise false alarms?",
    "engagement": "Does it give a verdict and cite the diff?",
}
_ADVICE = {
    "approve_precision": "Read the wrong approvals, and tell it what it must check first.",
    "overall_catch_rate": "Look for a kind of defect that its prompt never asks about.",
    "false_positive_rate": "Tell it to show the failing input before it calls a finding severe.",
}
"""What to do about a metric that misses its threshold. Missed severe defects get their advice in their own finding."""
_SHARPEN = Action(label="Sharpen the key", detail="Describe each of those defects by its place and its mechanism.")


def review_headline(run: ScoredRun, review: ReviewScores, status: RunStatus) -> str:
    parts = [f"{run.name}: {status}"]
    if review.metrics:
        parts.append(f"approve-precision {share(review.metrics['approve_precision'])}")
        parts.append(f"{count(len(review.severe_misses), 'severe defect')} missed")
        if review.severe_unknowns:
            parts.append(f"{len(review.severe_unknowns)} not judged")
    elif len(review.discarded) == len(review.entries):
        parts.append("nothing was scored")
    else:
        parts.append("reviews are missing")
    discarded = Counter(entry.status for entry in review.discarded)
    parts += [f"{number} {why}" for why, number in discarded.items()]
    return ", ".join(parts)


def review_tiles(review: ReviewScores) -> list[Tile]:
    """A tile for each metric that has a threshold."""
    if not review.metrics:
        return [Tile(label="Approve-precision", value="Not measured", sub="the run is incomplete")]
    return [_tile(metric) for metric in review.metrics.values() if metric.limit]


def assess_review(run: ScoredRun, review: ReviewScores) -> Iterator[Assessment]:
    if review.metrics:
        yield from _assess_severe_defects(run, review)
        for name, metric in review.metrics.items():
            yield _assess_metric(name, metric)
        yield from _assess_unknowns(review)
        yield from _assess_missing_verdicts(run, review)
    yield from _assess_left_out_entries(review)


def _tile(metric: Metric) -> Tile:
    known = " known" if metric.span else ""
    sub = f"{metric.hits} of {metric.total}{known}; {metric.limit} wanted"
    return Tile(label=metric.label, value=metric_value(metric), sub=sub)


def _assess_severe_defects(run: ScoredRun, review: ReviewScores) -> Iterator[Assessment]:
    question = "Did a severe defect get past it?"
    if missed := review.severe_misses:
        advice = "Add each missed kind of defect to its checklist."
        yield Assessment(
            finding_of("WARN", question, f"Yes: {listed(_names(missed), 8)}.", f"{len(missed)} missed"),
            "WARN",
            f"It missed {count(len(missed), 'BLOCKING or HIGH defect')}.",
            run.action_with_evidence("Start with the severe misses", advice, missed[0].entry),
        )
    if unknown := review.severe_unknowns:
        finding = finding_of("UNKNOWN", question, f"The judge could not tell for {listed(_names(unknown))}.", "unknown")
        yield Assessment(finding, "WARN", "A severe defect could not be checked.", _SHARPEN)


def _names(defects: Sequence[Defect]) -> list[str]:
    return [f"{defect.id} in {defect.entry}" for defect in defects]


def _assess_metric(name: str, metric: Metric) -> Assessment:
    question = _QUESTIONS[name]
    if metric.pct is None and not metric.span:
        return Assessment(finding_of("INFO", question, f"{metric.label} is n/a: there was nothing to count.", "n/a"))
    interval = f"95% interval {percent(metric.low)} to {percent(metric.high)}"
    doubt = "with what is missing counted either way" if metric.span else interval
    wanted = f"; {metric.limit} wanted" if metric.limit else ""
    answer, score = f"{metric.label} is {share(metric)}, {doubt}{wanted}.", metric_value(metric)
    if metric.is_undecided:
        finding = finding_of("UNKNOWN", question, answer, score)
        return Assessment(finding, "WARN", f"{metric.label} could not be checked.")
    if metric.met is None:
        return Assessment(finding_of("INFO", question, answer, score))
    if metric.met:
        return Assessment(finding_of("PASS", question, answer, score))
    action = Action(label=f"Mend its {metric.label.lower()}", detail=_ADVICE[name]) if name in _ADVICE else None
    finding = finding_of("WARN", question, answer, score)
    return Assessment(finding, "WARN", f"{metric.label} misses its threshold.", action)


def _assess_unknowns(review: ReviewScores) -> Iterator[Assessment]:
    if unknown := sum(defect.unknown for entry in review.entries for defect in entry.defects):
        answer = f"No: it answered Unknown {count(unknown, 'time')}. The catch rates count those either way."
        finding = finding_of("UNKNOWN", "Could the judge settle every defect?", answer, f"{unknown} unknown")
        needs_advice = review.is_undecided and not review.severe_unknowns
        yield Assessment(finding, action=_SHARPEN if needs_advice else None)


def _assess_missing_verdicts(run: ScoredRun, review: ReviewScores) -> Iterator[Assessment]:
    """The finding on entries that never got a verdict.

    A review without one approves nothing and raises no alarm, which would flatter those two rates.
    """
    scored = [entry for entry in review.entries if entry.verdicts]
    without = [entry.id for entry in scored if set(entry.verdicts) == {NO_VERDICT}]
    if not without:
        return
    question = "Did it give a verdict on every diff?"
    headline = (
        "No review had a verdict." if len(without) == len(scored) else f"It gave no verdict on {listed(without)}."
    )
    advice = "It must be APPROVED, CHANGES REQUESTED or COMMENT."
    yield Assessment(
        finding_of("WARN", question, f"No, not on {listed(without)}.", f"{len(without)} without"),
        "WARN",
        headline,
        run.action_with_evidence("Have it state a verdict", advice, without[0]),
    )


def _assess_left_out_entries(review: ReviewScores) -> Iterator[Assessment]:
    for status in ("CONTAMINATED", "UNRESOLVABLE"):
        if entries := [entry for entry in review.entries if entry.status == status]:
            answer = " ".join(f"{entry.id} is {status}. {entry.reason}" for entry in entries[:10])
            finding = finding_of("UNKNOWN", "Was any entry left out?", answer, f"{len(entries)} {status.lower()}")
            action = Action(
                label=f"Get {count(len(entries), 'entry', 'entries')} back into the metrics",
                detail="Make its duty to post conditional on being given a pull request.",
            )
            yield Assessment(finding, action=action if status == "CONTAMINATED" else None)
