"""The Kind for a review."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.analysis.scores import Scores
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import Results, Technical, Tile, Verdict
from skill_eval.core.review_results import ReviewScores
from skill_eval.core.wording import count
from skill_eval.kinds.base import Kind
from skill_eval.kinds.inputs import Freshness, Measurable
from skill_eval.kinds.review.entries import without_contaminated
from skill_eval.kinds.review.faults import defects_let_past, entry_views, further_faults
from skill_eval.kinds.review.findings import assess_review, review_headline, review_tiles
from skill_eval.kinds.review.in_project import review_freshness, reviewers
from skill_eval.kinds.review.metrics import review_scores
from skill_eval.kinds.review.not_measured import review_pending
from skill_eval.kinds.review.wording import measured_file, share
from skill_eval.project.inventory import Inventory
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.layout import MetricColumn, PageLayout
from skill_eval.report.technical import with_pending
from skill_eval.report.tiles import effect_tile
from skill_eval.report.verdict import verdict_of, with_headline


class Review(Kind):
    layout = PageLayout(
        section="parts/review.html",
        helpers={"share": share, "entry_views": entry_views, "defects_let_past": defects_let_past},
        score_name="Catch rate",
        metric_column=MetricColumn("Approve-precision", "approve_precision"),
        further_faults=further_faults,
    )
    headline_has_status = True

    def scores(self, measurement: Measurement) -> Scores:
        return Scores(measurement.plan, without_contaminated(measurement.plan, measurement.outcomes))

    def add_figures(self, technical: Technical, scores: Scores) -> Technical:
        technical = with_pending(technical, review_pending(technical, scores))
        return technical.replace(review=review_scores(scores, technical.is_complete))

    def why_undecided(self, technical: Technical) -> str | None:
        return "what it is missing could decide a threshold" if _review_in(technical).is_undecided else None

    def assessments(self, run: ScoredRun) -> list[Assessment]:
        return [*assess_review(run, _review_in(run.technical)), *super().assessments(run)]

    def verdict(self, run: ScoredRun, assessments: Sequence[Assessment]) -> Verdict:
        verdict = verdict_of(run, assessments)
        return with_headline(verdict, review_headline(run, _review_in(run.technical), verdict.status))

    def tiles(self, technical: Technical) -> Sequence[Tile | None]:
        return [*review_tiles(_review_in(technical)), effect_tile(technical)]

    def describe_cases(self, technical: Technical) -> str:
        entries, file = count(len(technical.cases), "entry", "entries"), measured_file(technical)
        return f"{entries} reviewed by {file}" if file else entries

    def what_was_measured(self, technical: Technical) -> str:
        return measured_file(technical)

    def freshness(self, results: Results, folder: Path) -> Freshness:
        return review_freshness(results, folder)

    def measurables(self, inventory: Inventory) -> list[Measurable]:
        return reviewers()


def _review_in(technical: Technical) -> ReviewScores:
    assert technical.review
    return technical.review
