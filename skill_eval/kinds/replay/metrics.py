"""A replay's figures: each fixture's verdict by majority, and the regressions against the baseline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.analysis.scores import Scores
from skill_eval.core.grade import Grade
from skill_eval.core.review_results import CATCHES, FixtureScore, ReplayScores
from skill_eval.kinds.replay.layers import ref_of
from skill_eval.kinds.replay.loading import ReplayData


def replay_scores(scores: Scores) -> ReplayScores:
    plan = scores.plan
    data = plan.suite.kind_data_as(ReplayData)
    refs = {}
    for arm in plan.arms:
        grades: dict[str, list[Grade]] = defaultdict(list)
        for outcome in scores.by_arm[arm.name]:
            grades[outcome.case] += outcome.grades.values()
        refs[ref_of(arm)] = [_fixture_score(case.name, grades[case.name], data) for case in plan.cases]
    replay = ReplayScores(
        refs=refs,
        regressions=None,
        commits={ref_of(arm): arm.commit for arm in plan.arms if arm.commit},
        fixtures_digest=data.fixtures_digest,
        outside=data.outside,
    )
    if data.baseline is None:
        return replay
    return replay.replace(regressions=_regressions(replay, data.baseline))


def _regressions(replay: ReplayScores, baseline: Mapping[str, str]) -> list[str]:
    """The baseline's fixtures that were not evaluated or are no longer caught, as results.json lists them."""
    now = {fixture.id: fixture.verdict for fixture in replay.fixtures}
    survivors = {fixture.id for fixture in replay.survivors}
    return [
        f"{name} ({then}, now {now.get(name, 'not evaluated')})"
        for name, then in baseline.items()
        if name not in now or (then == "caught" and name in survivors)
    ]


def _fixture_score(name: str, grades: Sequence[Grade], data: ReplayData) -> FixtureScore:
    trials = [_trial_verdict(grade) for grade in grades]
    verdict = _overall_verdict(trials)
    grade = grades[trials.index(verdict)]
    trials_split = len({each for each in trials if each in CATCHES}) > 1
    votes_split = any(len({vote.verdict for vote in each.votes}) > 1 for each in grades)
    evidence = " ".join([*(f'"{quote}"' for quote in grade.quotes), grade.reason])
    return FixtureScore(
        id=name,
        verdict=verdict,
        evidence=evidence.strip(),
        trials=trials,
        flaky=name in data.flaky or trials_split or votes_split,
        defect=data.defects.get(name, ""),
    )


def _trial_verdict(grade: Grade) -> str:
    if grade.value is None:
        return "UNPARSEABLE" if grade.label == "unreadable" else "ERROR"
    return CATCHES[round(2 * grade.value)]


def _overall_verdict(trials: Sequence[str]) -> str:
    """A fixture's verdict: the median of its trials', unless one of them has none.

    The median is the majority wherever there is one, and otherwise the less flattering middle.
    """
    for failure in ("UNPARSEABLE", "ERROR"):
        if failure in trials:
            return failure
    worst_first = sorted(trials, key=CATCHES.index)
    return worst_first[(len(worst_first) - 1) // 2]
