"""Confirms leads, and cuts of several parts, with the tests that confirm an edit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skill_eval.analysis.ablation.samples import WHOLE, FreshPairs, RunTrials, Samples, Version, table_of
from skill_eval.analysis.ablation.screen import Lead, without
from skill_eval.analysis.confirmation import Examined, Look, Settlement, examine, settle
from skill_eval.analysis.readings import ArmComparison, Sides
from skill_eval.core.results import OVERALL

LOOKS = (Look(3, 0), Look(5, 0.3), Look(7, 0.35), Look(10, 0.35))
"""More than an edit's suspects get. Most leads are real by now, so it pays to stop as soon as one is clear."""


@dataclass(frozen=True)
class Tested:
    """A lead, and what its fresh trials say."""

    lead: Lead
    examined: Examined
    fresh: Sides
    """With the whole skill as `before`."""


@dataclass(frozen=True)
class Cut:
    """Several parts left out together, and compared with the whole skill as an edit would be."""

    parts: Version
    settlement: Settlement
    has_lost_trials: bool

    @property
    def doubts(self) -> list[Examined]:
        """The falls that were confirmed or are still open."""
        return [each for each in self.settlement.examined if each.direction == "worse" and each.state != "cleared"]

    @property
    def is_harmless(self) -> bool:
        return not (self.settlement.is_worse or self.doubts or self.settlement.unseen or self.has_lost_trials)


def confirm_leads(leads: Sequence[Lead], run: RunTrials, level: float) -> list[Tested]:
    """The leads share `level`, the chance that any of them is confirmed wrongly."""
    fresh = FreshPairs(run)
    while True:
        tested = [_tested(lead, fresh, level / len(leads)) for lead in leads]
        if not fresh.fill(_pairs_wanted((without(each.lead.part), each.examined) for each in tested)):
            return tested


def try_cut(parts: Version, cases: Sequence[str], samples: Samples, run: RunTrials, trials: int) -> Cut:
    places = [(version, case) for case in cases for version in (WHOLE, parts)]
    samples.fill(dict.fromkeys(places, trials))
    first = table_of(*({case: samples.of(version, case) for case in cases} for version in (WHOLE, parts)))
    fresh = FreshPairs(run)
    while True:
        confirming = {criterion: fresh.sides(parts, criterion) for criterion in first}
        (settlement,) = settle([ArmComparison("whole", first, confirming, OVERALL, frozenset({OVERALL}))])
        if not fresh.fill(_pairs_wanted((parts, each) for each in settlement.found("worse", "waiting"))):
            return Cut(parts, settlement, bool(fresh.lost or samples.lost.intersection(places)))


def _tested(lead: Lead, fresh: FreshPairs, level: float) -> Tested:
    sides = fresh.sides(without(lead.part), lead.suspect.criterion)
    examined = examine(
        lead.suspect, lead.direction, sides if lead.direction == "worse" else sides.swapped(), level, LOOKS
    )
    return Tested(lead, examined, sides.part(lead.suspect.cases, examined.pairs))


def _pairs_wanted(suspects: Iterable[tuple[Version, Examined]]) -> dict[tuple[Version, str], int]:
    wanted: dict[tuple[Version, str], int] = {}
    for version, examined in suspects:
        for case in examined.suspect.cases if examined.state == "waiting" else ():
            wanted[version, case] = max(examined.pairs, wanted.get((version, case), 0))
    return wanted
