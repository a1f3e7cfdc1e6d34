"""The Kind for a replay."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.analysis.scores import Scores
from skill_eval.core.plan import Plan
from skill_eval.core.results import Technical, Tile, Verdict
from skill_eval.core.review_results import ReplayScores
from skill_eval.core.wording import count, listed
from skill_eval.engine.rounds import MoreRepeats
from skill_eval.kinds.base import Kind
from skill_eval.kinds.replay.findings import assess_replay, replay_headline, replay_tiles
from skill_eval.kinds.replay.metrics import replay_scores
from skill_eval.kinds.replay.outputs import replay_files
from skill_eval.kinds.replay.rounds import flaky_fixtures, repeats_for_flaky
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.changes import assess_changes
from skill_eval.report.layout import PageLayout
from skill_eval.report.tiles import effect_tile
from skill_eval.report.verdict import verdict_of, with_headline


class Replay(Kind):
    layout = PageLayout(section="parts/replay.html", score_name="Catch rate")
    headline_has_status = True

    def more_repeats(self, plan: Plan) -> MoreRepeats | None:
        return repeats_for_flaky if flaky_fixtures(plan) else None

    def add_figures(self, technical: Technical, scores: Scores) -> Technical:
        return technical.replace(replay=replay_scores(scores))

    def assessments(self, run: ScoredRun) -> list[Assessment]:
        changes = assess_changes(run, how_to_accept="Run again with --reuse and only the last --ref.")
        return [*changes, *super().assessments(run), *assess_replay(run, _replay_in(run.technical))]

    def verdict(self, run: ScoredRun, assessments: Sequence[Assessment]) -> Verdict:
        verdict = verdict_of(run, assessments)
        headline = replay_headline(run, _replay_in(run.technical), verdict.status)
        if run.technical.confirmed:
            return verdict.replace(headline=f"{headline}. {verdict.headline}")
        return with_headline(verdict, headline)

    def tiles(self, technical: Technical) -> Sequence[Tile | None]:
        return [*replay_tiles(technical, _replay_in(technical)), effect_tile(technical)]

    def describe_cases(self, technical: Technical) -> str:
        refs = [arm.description for arm in technical.scope.arms]
        return f"{count(len(technical.cases), 'fixture')} at {listed(refs)}"

    def extra_files(self, technical: Technical, folder: Path, home: Path) -> dict[Path, bytes]:
        return replay_files(_replay_in(technical), folder, home)


def _replay_in(technical: Technical) -> ReplayScores:
    assert technical.replay
    return technical.replay
