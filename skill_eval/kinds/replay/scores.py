"""A replay's figures and what they say: each fixture's verdict by majority, the baseline gate and the survivors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from skill_eval.analysis.scores import Scores
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade
from skill_eval.core.results import Action, RunStatus, Tile
from skill_eval.core.review_results import CATCHES, FixtureScore, ReplayScores
from skill_eval.core.wording import count, listed
from skill_eval.report.findings.base import Point, Reading, finding_of


def replay_scores(scores: Scores) -> ReplayScores:
    plan, refs = scores.plan, {}
    for arm in plan.arms:
        grades: dict[str, list[Grade]] = defaultdict(list)
        for outcome in scores.by_arm[arm.name]:
            grades[outcome.case] += outcome.grades.values()
        refs[arm.description] = [_fixture(case, grades[case.name]) for case in plan.cases]
    found, baseline = ReplayScores(refs=refs, regressions=None), plan.suite.baseline
    if baseline is None:
        return found
    now = {fixture.id: fixture.verdict for fixture in found.fixtures}
    survivors = {fixture.id for fixture in found.survivors}
    lost = (name for name, then in baseline.items() if name not in now or (then == "caught" and name in survivors))
    return found.replace(
        regressions=[f"{name} ({baseline[name]}, now {now.get(name, 'not evaluated')})" for name in lost]
    )


def _verdict(grade: Grade) -> str:
    if grade.value is None:
        return "UNPARSEABLE" if grade.label == "unreadable" else "ERROR"
    return CATCHES[round(2 * grade.value)]


def _fixture(case: Case, grades: Sequence[Grade]) -> FixtureScore:
    """The median is the majority wherever there is one, and otherwise the less flattering middle."""
    trials = list(map(_verdict, grades))
    judged = sorted((verdict for verdict in trials if verdict in CATCHES), key=CATCHES.index)
    verdict = (
        next((word for word in ("UNPARSEABLE", "ERROR") if word in trials), None) or judged[(len(judged) - 1) // 2]
    )
    grade = grades[trials.index(verdict)]
    split = len(set(judged)) > 1 or any(len({vote.verdict for vote in each.votes}) > 1 for each in grades)
    evidence = " ".join([*(f'"{quote}"' for quote in grade.quotes), grade.reason])
    return FixtureScore(
        id=case.name, verdict=verdict, evidence=evidence.strip(), trials=trials, flaky=case.flaky or split
    )


class ReplayReading(Reading):
    @property
    def replay(self) -> ReplayScores:
        assert self.technical.replay
        return self.technical.replay

    def headline(self, status: RunStatus) -> str:
        regressions = self.replay.regressions if self.technical.is_complete else None
        gate = "" if regressions is None else f", {count(len(regressions), 'regression')}"
        return f"{self.name}: {status}, {_tally(self.replay.fixtures)}{gate}"

    def tiles(self) -> list[Tile]:
        if not self.technical.is_complete:
            return [Tile(label="Caught", value="Not measured", sub="the run is incomplete")]
        fixtures, regressions = self.replay.fixtures, self.replay.regressions
        caught = Tile(
            label="Caught", value=f"{len(fixtures) - len(self.replay.survivors)} of {len(fixtures)}", sub="past misses"
        )
        return [
            caught,
            *(
                []
                if regressions is None
                else [Tile(label="Regressions", value=str(len(regressions)), sub="against the baseline")]
            ),
        ]

    def points(self) -> Iterator[Point]:
        if not self.technical.is_complete:
            return
        replay, question = self.replay, "Does it still catch what the baseline caught?"
        if replay.regressions:
            detail = "Restore what the prompt lost. If the change is meant, pass --update-baseline."
            finding = finding_of(
                "FAIL", question, f"No: {listed(replay.regressions, 20)}.", f"{len(replay.regressions)} lost"
            )
            yield Point(
                finding,
                "FAIL",
                "It regressed against the baseline.",
                Action(label="Undo the regression", detail=detail),
            )
        elif replay.regressions is not None and "caught" not in (self.scores.plan.suite.baseline or {}).values():
            yield Point(
                finding_of("INFO", question, "The baseline has none of these fixtures as caught.", "not tested")
            )
        elif replay.regressions is not None:
            yield Point(finding_of("PASS", question, "Yes.", "held"))
        question = "Does it catch the past misses?"
        if survivors := replay.survivors:
            answer = f"Survivors: {listed([f'{fixture.id} ({fixture.verdict})' for fixture in survivors], 50)}."
            action = Action(
                label="Work on the survivors", detail=f"Start with {survivors[0].id}.{self.show(case=survivors[0].id)}"
            )
            # With a baseline, the known misses are accepted.
            verdict: RunStatus = "WARN" if replay.regressions is None else "PASS"
            yield Point(
                finding_of("WARN", question, answer, f"{len(survivors)} left"),
                verdict,
                "Some defects still get past it.",
                action,
            )
        else:
            yield Point(finding_of("PASS", question, "Yes, with no survivors.", "all"))
        for ref, fixtures in list(replay.refs.items())[:-1]:
            yield Point(finding_of("INFO", f"How did {ref} do?", f"{_tally(fixtures)}.", ref))
        if flaky := [fixture.id for fixture in replay.fixtures if fixture.flaky]:
            answer = f"{listed(flaky, 20)}: the trials or the judge's votes have split. Each gets two more trials from now on."
            yield Point(finding_of("INFO", "Is any fixture flaky?", answer, f"{len(flaky)} flaky"))


def _tally(fixtures: Sequence[FixtureScore]) -> str:
    found = Counter(fixture.verdict for fixture in fixtures)
    broken = [word for word in ("ERROR", "UNPARSEABLE") if found[word]]
    return ", ".join(f"{found[word]} {word}" for word in (*CATCHES[::-1], *broken))
