"""A replay's refs side by side: what each is called, and which trials show its verdicts."""

from dataclasses import dataclass

from skill_eval.core.arm_names import arm_words_in
from skill_eval.core.results import Technical, TrialAddress
from skill_eval.core.review_results import FixtureScore

_WORST_FIRST = ("UNPARSEABLE", "ERROR", "missed", "partial", "caught")


@dataclass(frozen=True)
class Column:
    """One ref's scores."""

    arm: str
    ref: str
    where: str
    """Such as 'at main (1a2b3c4)', or 'in the working tree'."""
    fixtures: dict[str, FixtureScore]

    def shown_by(self, name: str) -> TrialAddress:
        """The first trial that gave the fixture's verdict."""
        fixture = self.fixtures[name]
        trial = fixture.trials.index(fixture.verdict) + 1 if fixture.verdict in fixture.trials else 1
        return TrialAddress(case=name, arm=self.arm, trial=trial)

    @property
    def worst_first(self) -> list[FixtureScore]:
        return sorted(self.fixtures.values(), key=_rank)


def columns(technical: Technical) -> list[Column]:
    """A column for each ref. The last is the one under test."""
    assert technical.replay
    return [
        Column(arm.name, ref, arm_words_in(technical.scope, arm.name), {fixture.id: fixture for fixture in fixtures})
        for arm, (ref, fixtures) in zip(technical.scope.arms, technical.replay.refs.items(), strict=False)
    ]


def fixture_order(technical: Technical) -> list[str]:
    """The fixtures' ids: those that another ref or the baseline did better on, then the rest, the worst first."""
    *earlier, tested = columns(technical)
    regressed = regressed_ids(technical)

    def is_lost(fixture: FixtureScore) -> bool:
        others = (column.fixtures[fixture.id] for column in earlier if fixture.id in column.fixtures)
        return fixture.id in regressed or any(_rank(other) > _rank(fixture) for other in others)

    return [fixture.id for fixture in sorted(tested.worst_first, key=lambda fixture: not is_lost(fixture))]


def regressed_ids(technical: Technical) -> list[str]:
    """The ids of the fixtures that were lost against the baseline. An id holds no space."""
    assert technical.replay
    return [regression.partition(" ")[0] for regression in technical.replay.regressions or ()]


def _rank(fixture: FixtureScore) -> int:
    return _WORST_FIRST.index(fixture.verdict) if fixture.verdict in _WORST_FIRST else 0
