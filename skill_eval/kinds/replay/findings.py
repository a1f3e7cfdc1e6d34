"""What a replay's figures say: its headline, its tiles and its findings."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.core.results import Action, RunStatus, Technical, Tile
from skill_eval.core.review_results import CATCHES, FixtureScore, ReplayScores
from skill_eval.core.wording import count, listed
from skill_eval.kinds.replay.loading import ReplayData
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of


def replay_headline(run: ScoredRun, replay: ReplayScores, status: RunStatus) -> str:
    parts = [f"{run.name}: {status}", _tally(replay.fixtures)]
    if run.technical.is_complete and replay.regressions is not None:
        parts.append(count(len(replay.regressions), "regression"))
    return ", ".join(parts)


def replay_tiles(technical: Technical, replay: ReplayScores) -> list[Tile]:
    if not technical.is_complete:
        return [Tile(label="Caught", value="Not measured", sub="the run is incomplete")]
    total = len(replay.fixtures)
    tiles = [Tile(label="Caught", value=f"{total - len(replay.survivors)} of {total}", sub="past misses")]
    if replay.regressions is not None:
        tiles.append(Tile(label="Regressions", value=str(len(replay.regressions)), sub="against the baseline"))
    return tiles


def assess_replay(run: ScoredRun, replay: ReplayScores) -> Iterator[Assessment]:
    if not run.technical.is_complete:
        return
    if replay.regressions is not None:
        yield _assess_baseline(run, replay.regressions)
    yield _assess_survivors(run, replay)
    for ref, fixtures in replay.earlier_refs.items():
        yield Assessment(finding_of("INFO", f"How did {ref} do?", f"{_tally(fixtures)}.", ref))
    if flaky := [fixture.id for fixture in replay.fixtures if fixture.flaky]:
        answer = (
            f"{listed(flaky, 20)}: the trials or the judge's votes have split. Each gets two more trials from now on."
        )
        yield Assessment(finding_of("INFO", "Is any fixture flaky?", answer, f"{len(flaky)} flaky"))


def _assess_baseline(run: ScoredRun, regressions: Sequence[str]) -> Assessment:
    question = "Does it still catch what the baseline caught?"
    if regressions:
        advice = "Restore what the prompt lost. If the change is meant, pass --update-baseline."
        return Assessment(
            finding_of("FAIL", question, f"No: {listed(regressions, 20)}.", f"{len(regressions)} lost"),
            "FAIL",
            "It regressed against the baseline.",
            Action(label="Undo the regression", detail=advice),
        )
    baseline = run.plan.suite.kind_data_as(ReplayData).baseline or {}
    if "caught" not in baseline.values():
        answer = "The baseline has none of these fixtures as caught."
        return Assessment(finding_of("INFO", question, answer, "not tested"))
    return Assessment(finding_of("PASS", question, "Yes.", "held"))


def _assess_survivors(run: ScoredRun, replay: ReplayScores) -> Assessment:
    question, survivors = "Does it catch the past misses?", replay.survivors
    if not survivors:
        return Assessment(finding_of("PASS", question, "Yes, with no survivors.", "all"))
    answer = f"Survivors: {listed([f'{fixture.id} ({fixture.verdict})' for fixture in survivors], 50)}."
    # With a baseline, the known misses are accepted.
    verdict: RunStatus = "WARN" if replay.regressions is None else "PASS"
    return Assessment(
        finding_of("WARN", question, answer, f"{len(survivors)} left"),
        verdict,
        "Some defects still get past it.",
        run.action_with_evidence("Work on the survivors", f"Start with {survivors[0].id}.", survivors[0].id),
    )


def _tally(fixtures: Sequence[FixtureScore]) -> str:
    found = Counter(fixture.verdict for fixture in fixtures)
    failures = [word for word in ("ERROR", "UNPARSEABLE") if found[word]]
    return ", ".join(f"{found[word]} {word}" for word in (*reversed(CATCHES), *failures))
