"""The Kind for a replay."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.analysis.scores import Scores
from skill_eval.core.plan import Plan
from skill_eval.core.results import Results, Technical, Tile, Verdict
from skill_eval.core.review_results import ReplayScores
from skill_eval.core.wording import count, listed
from skill_eval.engine.rounds import MoreRepeats
from skill_eval.kinds.base import Kind
from skill_eval.kinds.inputs import Freshness, Measurable
from skill_eval.kinds.replay.columns import columns, fixture_order, regressed_ids
from skill_eval.kinds.replay.findings import assess_replay, replay_headline, replay_tiles
from skill_eval.kinds.replay.in_project import replay_freshness, replays
from skill_eval.kinds.replay.metrics import replay_scores
from skill_eval.kinds.replay.outputs import replay_files
from skill_eval.kinds.replay.rounds import flaky_fixtures, repeats_for_flaky
from skill_eval.project.inventory import Inventory
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun
from skill_eval.report.findings.changes import assess_changes
from skill_eval.report.layout import PageLayout
from skill_eval.report.tiles import effect_tile
from skill_eval.report.verdict import verdict_of, with_headline


class Replay(Kind):
    layout = PageLayout(
        section="parts/replay.html",
        helpers={"columns": columns, "fixture_order": fixture_order, "regressed_ids": regressed_ids},
        score_name="Catch rate",
    )
    headline_has_status = True

    def more_repeats(self, plan: Plan) -> MoreRepeats | None:
        return repeats_for_flaky if flaky_fixtures(plan) else None

    def add_figures(self, technical: Technical, scores: Scores) -> Technical:
        return technical.replace(replay=replay_scores(scores))

    def assessments(self, run: ScoredRun) -> list[Assessment]:
        tested = columns(run.technical)[-1]
        alone = again(run.plan, ref=(tested.ref,))
        changes = assess_changes(run, how_to_accept=f"Record the results without the comparison: {alone}")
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
        return f"{count(len(technical.cases), 'fixture')} {listed([column.where for column in columns(technical)])}"

    def what_was_measured(self, technical: Technical) -> str:
        return technical.scope.subject

    def extra_files(self, technical: Technical, folder: Path, home: Path) -> dict[Path, bytes]:
        return replay_files(_replay_in(technical), folder, home)

    def freshness(self, results: Results, folder: Path) -> Freshness:
        return replay_freshness(results, folder)

    def measurables(self, inventory: Inventory) -> list[Measurable]:
        return replays(inventory)


def _replay_in(technical: Technical) -> ReplayScores:
    assert technical.replay
    return technical.replay
