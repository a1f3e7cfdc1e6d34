"""Leaves each part out in turn, and picks the cells that are worth confirming. It proves nothing by itself."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from skill_eval.analysis.ablation.samples import Readings, Samples, Version, criteria_in
from skill_eval.analysis.suspects import CLEAR_FALL, LARGE_FALL, Suspect
from skill_eval.core.results import OVERALL, Direction

STANDS_OUT, STANDS_OUT_OF_FEW = 0.9, 0.8
"""The gap at which one trial is worth another, among 10 usual ones and among 5. A flaky row gives smaller ones all the time."""
MANY_TRIALS = 10
REPEATED_IN = 3
"""A smaller gap counts too, if the same part has it on the same row in this many scenarios."""
Usual = Callable[[int, str], Sequence[Readings]]
"""Gives the trials that show how a scenario goes while this part is there."""


@dataclass(frozen=True)
class Lead:
    """A row on which leaving a part out seems to make a difference."""

    part: int
    direction: Direction
    suspect: Suspect
    is_apart: bool = False
    """Whether every trial without the part lies beyond every usual one."""

    @property
    def case(self) -> str:
        return self.suspect.cases[0]

    @property
    def claim(self) -> tuple[int, Direction]:
        return self.part, self.direction


def without(part: int) -> Version:
    return frozenset({part})


class Screen:
    """Runs each of these parts and scenarios `trials` times, and keeps the gaps of at least `gap` as leads."""

    def __init__(
        self, samples: Samples, places: Sequence[tuple[int, str]], usual: Usual, trials: int, gap: float
    ) -> None:
        self._samples, self._usual, self._trials = samples, usual, trials
        samples.fill({(without(part), case): trials for part, case in places})
        found = [lead for part, case in places for lead in self._gaps(part, case)]
        times = Counter((lead.claim, lead.suspect.criterion) for lead in found)
        self._leads = [
            lead
            for lead in sorted(found, key=lambda lead: -lead.suspect.fall)
            if lead.is_apart or lead.suspect.fall >= gap or times[lead.claim, lead.suspect.criterion] >= REPEATED_IN
        ]

    def best_leads(self, is_wanted: Callable[[Lead], bool]) -> list[Lead]:
        """For each part and direction, the strongest wanted lead that holds when it is tried again."""
        while True:
            best = {lead.claim: lead for lead in reversed(self._standing(is_wanted))}
            if not self._try_again(list(best.values())):
                return sorted(best.values(), key=lambda lead: (-lead.suspect.fall, lead.part))

    def all_leads(self, is_wanted: Callable[[Lead], bool]) -> list[Lead]:
        """Every wanted lead that holds when it is tried again."""
        while self._try_again(self._standing(is_wanted)):
            pass
        return self._standing(is_wanted)

    def _try_again(self, leads: Sequence[Lead]) -> bool:
        """One more trial is enough to tell a fluke, and two where the usual trials are few or have flukes."""
        wanted: dict[tuple[Version, str], int] = {}
        for lead in leads:
            is_clear = lead.is_apart and len(self._usual(lead.part, lead.case)) >= MANY_TRIALS
            place, most = (without(lead.part), lead.case), self._trials + (1 if is_clear else 2)
            if (done := len(self._samples.of(*place))) < most:
                wanted[place] = done + 1
        return self._samples.fill(wanted)

    def _standing(self, is_wanted: Callable[[Lead], bool]) -> list[Lead]:
        return [
            replace(lead, is_apart=lead.is_apart and now.is_apart)
            for lead in filter(is_wanted, self._leads)
            for now in self._gaps(lead.part, lead.case)
            if (now.direction, now.suspect.criterion) == (lead.direction, lead.suspect.criterion)
        ]

    def _gaps(self, part: int, case: str) -> Iterator[Lead]:
        trials, others = self._samples.of(without(part), case), self._usual(part, case)
        for criterion in criteria_in(trials):
            ours, theirs = _values(trials, criterion), _values(others, criterion)
            if criterion == OVERALL or not (ours and theirs):
                continue
            fall = round(fmean(theirs) - fmean(ours), 6)
            is_apart = max(ours) < min(theirs) or min(ours) > max(theirs)
            if abs(fall) >= LARGE_FALL or (abs(fall) >= CLEAR_FALL and is_apart):
                suspect = Suspect(criterion, (case,), True, abs(fall))
                yield Lead(part, "worse" if fall > 0 else "better", suspect, is_apart)


def _values(trials: Sequence[Readings], criterion: str) -> list[float]:
    readings = (trial[criterion] for trial in trials if criterion in trial)
    return [reading.value for reading in readings if reading.value is not None]
