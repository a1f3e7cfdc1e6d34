"""What a replay's figures say: its headline, its tiles and its findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten

from skill_eval.core.results import Action, RunStatus, Technical, Tile
from skill_eval.core.review_results import CATCHES, FixtureScore, ReplayScores
from skill_eval.core.wording import count, listed
from skill_eval.kinds.replay.columns import Column, columns, fixture_order, regressed_ids
from skill_eval.kinds.replay.loading import ReplayData
from skill_eval.report.commands import again
from skill_eval.report.findings.assessment import Assessment, ScoredRun, finding_of

SHOWN = 8
"""How many survivors a finding spells out."""
LINE_CHARS = 400


def replay_headline(run: ScoredRun, replay: ReplayScores, status: RunStatus) -> str:
    parts = [f"{run.name}: {status}", f"{_tally(replay.fixtures)} {columns(run.technical)[-1].where}"]
    if run.technical.is_complete and replay.regressions is not None:
        parts.append(count(len(replay.regressions), "regression"))
    return ", ".join(parts)


def replay_tiles(technical: Technical, replay: ReplayScores) -> list[Tile]:
    *earlier, tested = columns(technical)
    if not technical.is_complete:
        return [Tile(label=f"Caught {tested.where}", value="Not measured", sub="the run is incomplete")]
    tiles = [_caught_tile(tested)]
    if replay.regressions is not None:
        tiles.append(Tile(label="Regressions", value=str(len(replay.regressions)), sub="against the baseline"))
    return [*tiles, *map(_caught_tile, earlier[:1])]


def _caught_tile(column: Column) -> Tile:
    caught = sum(fixture.verdict == "caught" for fixture in column.fixtures.values())
    return Tile(label=f"Caught {column.where}", value=f"{caught} of {len(column.fixtures)}", sub="past misses")


def assess_replay(run: ScoredRun, replay: ReplayScores) -> Iterator[Assessment]:
    if not run.technical.is_complete:
        return
    *earlier, tested = columns(run.technical)
    if replay.regressions is not None:
        yield _assess_baseline(run, replay.regressions, tested)
    yield _assess_survivors(run, replay, tested)
    for column in earlier:
        question, tally = f"How did the prompts do {column.where}?", _tally(column.fixtures.values())
        finding = finding_of("INFO", question, f"{tally}.", f"{_caught_tile(column).value} caught")
        yield Assessment(finding.replace(shown_by=column.shown_by(column.worst_first[0].id)))
    if flaky := [fixture.id for fixture in replay.fixtures if fixture.flaky]:
        answer = (
            f"{listed(flaky, 20)}: the trials or the judge's votes have split. Each gets two more trials from now on."
        )
        finding = finding_of("INFO", "Is any fixture flaky?", answer, f"{len(flaky)} flaky")
        yield Assessment(finding.replace(shown_by=tested.shown_by(flaky[0])))


def _assess_baseline(run: ScoredRun, regressions: Sequence[str], tested: Column) -> Assessment:
    question = f"Do the prompts {tested.where} still catch what the baseline caught?"
    if regressions:
        finding = finding_of("FAIL", question, f"No: {listed(regressions, 20)}.", f"{len(regressions)} lost")
        label, advice = "Undo the regression", "Restore what the prompt lost."
        action = Action(label=label, detail="Restore the fixtures that the baseline names.")
        if lost := [name for name in regressed_ids(run.technical) if name in tested.fixtures]:
            shown_by = tested.shown_by(lost[0])
            finding = finding.replace(shown_by=shown_by)
            action = run.action_with_evidence(label, advice, shown_by.case, shown_by.trial)
        record = f"Record these verdicts as the baseline: {again(run.plan, update_baseline=True)}"
        alternative = Action(label="Or go ahead, if the change is meant", detail=record)
        return Assessment(finding, "FAIL", "It regressed against the baseline.", action, alternative)
    baseline = run.plan.suite.kind_data_as(ReplayData).baseline or {}
    if "caught" not in baseline.values():
        answer = "The baseline has none of these fixtures as caught."
        return Assessment(finding_of("INFO", question, answer, "not tested"))
    return Assessment(finding_of("PASS", question, "Yes.", "held"))


def _assess_survivors(run: ScoredRun, replay: ReplayScores, tested: Column) -> Assessment:
    question = f"Do the prompts {tested.where} catch the past misses?"
    in_order = (tested.fixtures[name] for name in fixture_order(run.technical))
    survivors = [fixture for fixture in in_order if fixture.verdict != "caught"]
    if not survivors:
        return Assessment(finding_of("PASS", question, "Yes, with no survivors.", "all"))
    answer = f"Survivors: {listed([f'{fixture.id} ({fixture.verdict})' for fixture in survivors], 50)}."
    # With a baseline, the known misses are accepted.
    verdict: RunStatus = "WARN" if replay.regressions is None else "PASS"
    lines = [shorten(f"{each.id}: {each.defect}", LINE_CHARS, placeholder="...") for each in survivors if each.defect]
    shown_by = tested.shown_by(survivors[0].id)
    return Assessment(
        finding_of("WARN", question, answer, f"{len(survivors)} left").replace(lines=lines[:SHOWN], shown_by=shown_by),
        verdict,
        "Some defects still get past it.",
        run.action_with_evidence(
            "Work on the survivors", f"Start with {shown_by.case}.", shown_by.case, shown_by.trial
        ),
    )


def _tally(fixtures: Iterable[FixtureScore]) -> str:
    found = Counter(fixture.verdict for fixture in fixtures)
    failures = [word for word in ("ERROR", "UNPARSEABLE") if found[word]]
    return ", ".join(f"{found[word]} {word}" for word in (*reversed(CATCHES), *failures))
