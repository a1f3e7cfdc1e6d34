"""The order of an ablation: screen, confirm, try the unnoticed parts together, and look again if that hurts."""

from collections.abc import Callable, Collection, Sequence
from statistics import fmean

from skill_eval.analysis.ablation.fresh_tests import Cut, Tested, confirm_leads, try_cut
from skill_eval.analysis.ablation.samples import WHOLE, Readings, RunTrials, Samples, Version, sides_of, table_of
from skill_eval.analysis.ablation.screen import STANDS_OUT, STANDS_OUT_OF_FEW, Lead, Screen, without
from skill_eval.analysis.suspects import LARGE_FALL, Suspect, unseen_cells
from skill_eval.core.results import OVERALL, Direction, Effect
from skill_eval.core.settings import FULL_TRIALS

# The chances of a false alarm, which add up to 5%. All parts and both directions share each of them.
FIRST_LEADS_LEVEL, NEXT_LEADS_LEVEL, SECOND_LOOK_LEVELS = 0.04, 0.003, (0.005, 0.002)
FEWEST_POOLED = 11
"""With this many parts, the trials without the others show how a scenario usually goes."""
WHOLE_TRIALS = 5
"""Without a pool, this many trials of the whole skill show it. Three would take many a flaky row for a steady one."""
ROW_LEADS = 2
"""This many parts are suspected when a cut lowers a row over all of its scenarios."""
Choose = Callable[[Version], Version]
"""Takes the parts that seem dispensable, and gives those that may be cut."""


class Search:
    """One ablation. It buys its own trials, and the same trials always lead to the same requests and result."""

    def __init__(
        self, parts: int, cases: Sequence[str], run: RunTrials, trials: int = 1, has_files: bool = False
    ) -> None:
        self._parts, self._cases, self._run, self._trials = range(parts), cases, run, trials
        self._samples = Samples(run)
        self._screens: list[Screen] = []
        self._unread: set[int] = set()
        self.tested: list[Tested] = []
        self.further_leads: list[Lead] = []
        """Where else a confirmed difference showed, in trials that only screen."""
        self.cuts: list[Cut] = []
        """In the order in which they were tried."""
        self.whole_trials = whole_trials(parts, trials, has_files)

    def run_everywhere(self, version: Version, trials: int) -> None:
        self._samples.fill({(version, case): trials for case in self._cases})

    def leave_out_each(self) -> None:
        self.run_everywhere(WHOLE, self.whole_trials)
        places = [(part, case) for case in self._cases for part in self._parts]
        gap = STANDS_OUT_OF_FEW if self.whole_trials else STANDS_OUT
        screen = self._screen(self._samples, places, gap if self._trials == 1 else LARGE_FALL)
        for level in (FIRST_LEADS_LEVEL, NEXT_LEADS_LEVEL):
            self.tested += confirm_leads(screen.best_leads(self._is_untested), self._run, level)

    def leave_out_together(self, choose: Choose = lambda parts: parts) -> None:
        for level in (*SECOND_LOOK_LEVELS, None):
            cut = self._try_cut(choose(self.with_effect("same", "better")))
            if cut is None or not (cut.settlement.is_worse or cut.doubts):
                return
            if level is None or not self._look_again(cut, level):
                break
        self._try_cut(choose(self.with_effect("better")))

    def find_further_cases(self) -> None:
        for screen in self._screens:
            self.further_leads += screen.all_leads(lambda lead: lead.direction in self._confirmed(lead.part))

    def effect_of(self, part: int) -> Effect:
        confirmed = self._confirmed(part)
        if "worse" in confirmed:
            return "worse"
        doubts = (each for each in self.tested if each.lead.part == part and each.examined.is_open)
        if part in self._unread or any(each.lead.direction not in confirmed for each in doubts):
            return "inconclusive"
        return "better" if confirmed else "same"

    def with_effect(self, *effects: Effect) -> Version:
        return frozenset(part for part in self._parts if self.effect_of(part) in effects)

    def _confirmed(self, part: int) -> set[Direction]:
        found = (each for each in self.tested if each.lead.part == part)
        return {each.lead.direction for each in found if each.examined.state == "confirmed"}

    def _is_untested(self, lead: Lead) -> bool:
        earlier = (each.lead for each in self.tested if each.lead.claim == lead.claim)
        return lead.direction not in self._confirmed(lead.part) and all(
            each.suspect != lead.suspect for each in earlier
        )

    def _usual(self, part: int, case: str) -> Sequence[Readings]:
        whole = self._samples.of(WHOLE, case)
        if len(whole) >= FULL_TRIALS:
            return whole
        others = (self._samples.of(without(other), case)[: self._trials] for other in self._parts if other != part)
        return [*whole, *(trial for trials in others for trial in trials)]

    def _screen(self, samples: Samples, places: Sequence[tuple[int, str]], gap: float) -> Screen:
        self._screens.append(Screen(samples, places, self._usual, self._trials, gap))
        for part, case in places:
            table = table_of({case: self._usual(part, case)}, {case: samples.of(without(part), case)})
            if (without(part), case) in samples.lost or unseen_cells(table, {OVERALL}):
                self._unread.add(part)
        return self._screens[-1]

    def _try_cut(self, parts: Version) -> Cut | None:
        """None if there is nothing to cut, or this cut has been tried."""
        if not parts or any(cut.parts == parts for cut in self.cuts):
            return None
        self.cuts.append(try_cut(parts, self._cases, self._samples, self._run, max(self._trials, FULL_TRIALS)))
        return self.cuts[-1]

    def _look_again(self, cut: Cut, level: float) -> bool:
        """Looks for single parts behind a harmful cut. Returns whether that leaves a smaller cut to try."""
        suspects, parts = [each.suspect for each in cut.doubts], sorted(cut.parts)
        cases = dict.fromkeys(each.cases[0] for each in suspects if each.is_cell)
        screen = self._screen(Samples(self._run), [(part, case) for case in cases for part in parts], LARGE_FALL)
        leads = screen.best_leads(lambda lead: lead.direction == "worse")
        leads += [lead for each in suspects if not each.is_cell for lead in self._row_leads(each, parts)]
        self.tested += confirm_leads(leads, self._run, level)
        return not cut.parts <= self.with_effect("same", "better")

    def _row_leads(self, row: Suspect, parts: Collection[int]) -> list[Lead]:
        """The parts whose own trials did worst on the row."""
        leads, whole = [], {case: self._samples.of(WHOLE, case) for case in row.cases}
        for part in parts:
            own = {case: self._samples.of(without(part), case)[: self._trials] for case in row.cases}
            falls = sides_of(row.criterion, whole, own).falls()
            if falls and (fall := fmean(falls.values())) >= row.fall / 2:
                leads.append(Lead(part, "worse", Suspect(row.criterion, row.cases, False, fall)))
        return sorted(leads, key=lambda lead: -lead.suspect.fall)[:ROW_LEADS]


def whole_trials(parts: int, trials: int, has_files: bool) -> int:
    """How many trials of the whole skill the screen needs in each scenario.

    A pool hides parts that several trials miss alike. The cut brings those to light, but no file is in the cut.
    """
    return 0 if parts >= FEWEST_POOLED and not has_files else max(trials, WHOLE_TRIALS)
