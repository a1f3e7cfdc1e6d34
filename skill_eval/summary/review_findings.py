"""What a reviewer's figures say. No blend of them is ever the verdict."""

from collections.abc import Iterator

from skill_eval.model.results import Action, RunStatus, Tile
from skill_eval.model.reviews import Metric, ReviewScores
from skill_eval.model.wording import count, listed, percent, share
from skill_eval.summary.reading import Point, Reading, finding_of
from skill_eval.summary.review_scores import NO_VERDICT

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
                value=percent(metric.pct),
                sub=f"{metric.hits} of {metric.total}; {metric.limit} wanted",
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
                detail = (
                    "Make its duty to post conditional on being given a pull request."
                    if status == "CONTAMINATED"
                    else ("Pass --repo with a clone whose remote has the pull requests, or set GITHUB_TOKEN.")
                )
                action = Action(
                    label=f"Get {count(len(entries), 'entry', 'entries')} back into the metrics", detail=detail
                )
                yield Point(
                    finding_of("UNKNOWN", "Was any entry left out?", answer, f"{len(entries)} {status.lower()}"),
                    action=action,
                )

    def _metric(self, name: str, metric: Metric) -> Point:
        question, advice = _QUESTIONS[name]
        if metric.pct is None:
            return Point(finding_of("INFO", question, f"{metric.label} is n/a: there was nothing to count.", "n/a"))
        wanted = f"; {metric.limit} wanted" * bool(metric.limit)
        answer = (
            f"{metric.label} is {share(metric)}, 95% interval {percent(metric.low)} to {percent(metric.high)}{wanted}."
        )
        if metric.met is not False:
            return Point(finding_of("PASS" if metric.met else "INFO", question, answer, percent(metric.pct)))
        action = (
            None if name == "blocking_catch_rate" else Action(label=f"Mend its {metric.label.lower()}", detail=advice)
        )
        return Point(
            finding_of("WARN", question, answer, percent(metric.pct)),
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
            action = Action(
                label="Sharpen the key", detail="Describe each of those defects by its place and its mechanism."
            )
            yield Point(
                finding_of("UNKNOWN", question, answer, "unknown"),
                "WARN",
                "A severe defect could not be checked.",
                action,
            )

    def _unknowns(self) -> Iterator[Point]:
        """They are in no rate, so they must not be what lets it pass."""
        defects = [defect for entry in self.review.entries for defect in entry.defects]
        rate, limits = self.review.metrics["overall_catch_rate"], self.scores.plan.suite.limits
        if limits and (unknown := sum(defect.unknown for defect in defects)):
            answer = f"No: it answered Unknown {count(unknown, 'time')}, and those are left out of the catch rates."
            finding = finding_of("UNKNOWN", "Could the judge settle every defect?", answer, f"{unknown} unknown")
            could_miss = rate.hits / (rate.total + unknown) < limits.overall_catch_rate_min
            yield Point(finding, "WARN", "The catch rate could not be checked.") if could_miss else Point(finding)

    def _silence(self) -> Iterator[Point]:
        if all(verdict == NO_VERDICT for entry in self.review.entries for verdict in entry.verdicts):
            action = Action(
                label="Have it state a verdict",
                detail=f"It must be APPROVED, CHANGES REQUESTED or COMMENT.{self.show()}",
            )
            yield Point(
                finding_of("WARN", "Did it give any verdict?", "No.", "none"),
                "WARN",
                "No review had a verdict.",
                action,
            )
