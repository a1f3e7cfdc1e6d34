"""What a reviewer's figures say. No blend of them is ever the verdict."""

from collections.abc import Iterator

from skill_eval.core.results import Action, RunStatus, Tile
from skill_eval.core.review_results import Metric, ReviewScores
from skill_eval.core.wording import count, listed, metric_value, percent, share
from skill_eval.kinds.review.scores import NO_VERDICT
from skill_eval.report.findings.base import Point, Reading, finding_of

_QUESTIONS = {
    "approve_precision": (
        "Can its approvals be trusted?",
        "Read the wrong approvals, and tell it what it must check first.",
    ),
    "blocking_catch_rate": ("Does it catch the severe defects?", "Add each missed kind of defect to its checklist."),
    "overall_catch_rate": (
        "Does it catch the defects overall?",
        "Look for a kind of defect that its prompt never asks about.",
    ),
    "false_positive_rate": (
        "Does it raise false alarms?",
        "Tell it to show the failing input before it calls a finding severe.",
    ),
    "engagement": ("Does it give a verdict and cite the diff?", ""),
}
_SHARPEN = Action(label="Sharpen the key", detail="Describe each of those defects by its place and its mechanism.")


class ReviewReading(Reading):
    @property
    def review(self) -> ReviewScores:
        assert self.technical.review
        return self.technical.review

    def headline(self, status: RunStatus) -> str:
        review = self.review
        parts = [f"{self.name}: {status}"]
        if review.metrics:
            parts.append(f"approve-precision {share(review.metrics['approve_precision'])}")
            parts.append(f"{count(len(review.severe_misses), 'severe defect')} missed")
            parts += [f"{len(review.severe_unknowns)} not judged"] * bool(review.severe_unknowns)
        else:
            parts.append(
                "nothing was scored" if len(review.discarded) == len(review.entries) else "reviews are missing"
            )
        discarded = [entry.status for entry in review.discarded]
        return ", ".join(parts + [f"{discarded.count(each)} {each}" for each in dict.fromkeys(discarded)])

    def tiles(self) -> list[Tile]:
        if not self.review.metrics:
            return [Tile(label="Approve-precision", value="Not measured", sub="the run is incomplete")]
        return [
            Tile(
                label=metric.label,
                value=metric_value(metric),
                sub=f"{metric.hits} of {metric.total}{' known' if metric.span else ''}; {metric.limit} wanted",
            )
            for metric in self.review.metrics.values()
            if metric.limit
        ]

    def points(self) -> Iterator[Point]:
        if self.review.metrics:
            yield from self._severe()
            yield from (self._metric(name, metric) for name, metric in self.review.metrics.items())
            yield from self._unknowns()
            yield from self._silence()
        for status in ("CONTAMINATED", "UNRESOLVABLE"):
            if entries := [entry for entry in self.review.entries if entry.status == status]:
                answer = " ".join(f"{entry.id} is {status}. {entry.reason}" for entry in entries[:10])
                finding = finding_of("UNKNOWN", "Was any entry left out?", answer, f"{len(entries)} {status.lower()}")
                action = Action(
                    label=f"Get {count(len(entries), 'entry', 'entries')} back into the metrics",
                    detail="Make its duty to post conditional on being given a pull request.",
                )
                yield Point(finding, action=action if status == "CONTAMINATED" else None)

    def _metric(self, name: str, metric: Metric) -> Point:
        question, advice = _QUESTIONS[name]
        if metric.pct is None and not metric.span:
            return Point(finding_of("INFO", question, f"{metric.label} is n/a: there was nothing to count.", "n/a"))
        wanted = f"; {metric.limit} wanted" * bool(metric.limit)
        doubt = f"95% interval {percent(metric.low)} to {percent(metric.high)}"
        if metric.span:
            doubt = "with what is missing counted either way"
        answer, score = f"{metric.label} is {share(metric)}, {doubt}{wanted}.", metric_value(metric)
        if metric.is_undecided:
            return Point(
                finding_of("UNKNOWN", question, answer, score), "WARN", f"{metric.label} could not be checked."
            )
        if metric.met is not False:
            return Point(finding_of("PASS" if metric.met else "INFO", question, answer, score))
        action = (
            None if name == "blocking_catch_rate" else Action(label=f"Mend its {metric.label.lower()}", detail=advice)
        )
        return Point(
            finding_of("WARN", question, answer, score),
            "WARN",
            f"{metric.label} misses its threshold.",
            action,
        )

    def _severe(self) -> Iterator[Point]:
        question = "Did a severe defect get past it?"
        if missed := self.review.severe_misses:
            answer = f"Yes: {listed([f'{defect.id} in {defect.entry}' for defect in missed], 8)}."
            detail = _QUESTIONS["blocking_catch_rate"][1] + self.show(case=missed[0].entry)
            headline = f"It missed {count(len(missed), 'BLOCKING or HIGH defect')}."
            yield Point(
                finding_of("WARN", question, answer, f"{len(missed)} missed"),
                "WARN",
                headline,
                Action(label="Start with the severe misses", detail=detail),
            )
        if unsure := self.review.severe_unknowns:
            answer = f"The judge could not tell for {listed([f'{defect.id} in {defect.entry}' for defect in unsure])}."
            yield Point(
                finding_of("UNKNOWN", question, answer, "unknown"),
                "WARN",
                "A severe defect could not be checked.",
                _SHARPEN,
            )

    def _unknowns(self) -> Iterator[Point]:
        if unknown := sum(defect.unknown for entry in self.review.entries for defect in entry.defects):
            answer = f"No: it answered Unknown {count(unknown, 'time')}. The catch rates count those either way."
            finding = finding_of("UNKNOWN", "Could the judge settle every defect?", answer, f"{unknown} unknown")
            needs_advice = self.review.is_undecided and not self.review.severe_unknowns
            yield Point(finding, action=_SHARPEN if needs_advice else None)

    def _silence(self) -> Iterator[Point]:
        """A review without a verdict approves nothing and raises no alarm, which would flatter those two rates."""
        scored = [entry for entry in self.review.entries if entry.verdicts]
        if silent := [entry.id for entry in scored if set(entry.verdicts) == {NO_VERDICT}]:
            action = Action(
                label="Have it state a verdict",
                detail=f"It must be APPROVED, CHANGES REQUESTED or COMMENT.{self.show(case=silent[0])}",
            )
            yield Point(
                finding_of(
                    "WARN",
                    "Did it give a verdict on every diff?",
                    f"No, not on {listed(silent)}.",
                    f"{len(silent)} without",
                ),
                "WARN",
                "No review had a verdict."
                if len(silent) == len(scored)
                else f"It gave no verdict on {listed(silent)}.",
                action,
            )
