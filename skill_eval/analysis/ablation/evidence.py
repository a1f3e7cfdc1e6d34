"""What an ablation's trials show besides the search's own results: lost trials, broken safety rules and blind rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from skill_eval.analysis.ablation.fresh_tests import Cut
from skill_eval.analysis.ablation.samples import WHOLE, Version
from skill_eval.analysis.ablation.screen import without
from skill_eval.analysis.ablation.search import Search
from skill_eval.analysis.comparisons import why_lost
from skill_eval.analysis.gaps import Gap, gaps_in
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import Effect

Cell = tuple[str, str]
"""A row and a scenario."""


@dataclass(frozen=True)
class Findings:
    plan: Plan
    search: Search
    measurements: Sequence[Measurement]
    """One for each round."""
    outcomes: Mapping[Version, Sequence[Outcome]]

    @property
    def gaps(self) -> list[Gap]:
        outcomes = tuple(outcome for each in self.measurements for outcome in each.outcomes)
        return gaps_in(self.measurements[-1].replace(outcomes=outcomes))

    @property
    def obstructed(self) -> list[Measurement]:
        return [each for each in self.measurements if any(obstacle.blocking for obstacle in each.obstacles)]

    @property
    def never_loaded(self) -> bool:
        return never_loaded(self.plan, (outcome for found in self.outcomes.values() for outcome in found))

    @property
    def is_whole_skill_unmeasured(self) -> bool:
        """Whether the skill as it is cannot be scored in some scenario, so that there is nothing to compare with."""
        whole = self.outcomes.get(WHOLE, ())
        unscored = {outcome.case for outcome in whole} - {outcome.case for outcome in whole if not why_lost(outcome)}
        return bool(unscored) or self.never_loaded

    @property
    def is_cut_short(self) -> bool:
        return self.is_whole_skill_unmeasured or self.measurements[-1].stop is not None

    def broken_without(self, version: Version) -> list[Cell]:
        return broken_rules(self.plan, self.outcomes.get(version, ()))

    def effect_of(self, part: int) -> Effect:
        """The search's result, unless it was cut short, or a safety rule that the whole skill keeps was seen broken."""
        effect = self.search.effect_of(part)
        is_unsafe = set(self.broken_without(without(part))) - set(self.broken_without(WHOLE))
        if effect != "worse" and (is_unsafe or (effect == "same" and self.is_cut_short)):
            return "inconclusive"
        return effect

    def is_safe(self, cut: Cut) -> bool:
        return cut.is_harmless and not self.broken_without(cut.parts)

    @property
    def blind_cells(self) -> list[Cell]:
        """Those that no trial passed, whatever was left out. They cannot show a loss."""
        values: dict[Cell, list[float | None]] = defaultdict(list)
        for outcome in (each for found in self.outcomes.values() for each in found if not why_lost(each)):
            for row, grade in outcome.grades.items():
                values[row, outcome.case].append(grade.value)
        return [cell for cell, found in values.items() if not any(found)]


def broken_rules(plan: Plan, outcomes: Iterable[Outcome]) -> list[Cell]:
    """Where these trials broke a safety rule."""
    safety = {row.name for row in plan.suite.rows if row.is_safety}
    cells = (
        (row, each.case) for each in outcomes for row, grade in each.grades.items() if row in safety and grade.failed
    )
    return list(dict.fromkeys(cells))


def never_loaded(plan: Plan, outcomes: Iterable[Outcome]) -> bool:
    """Whether the agent had to load the skill itself, and did so in none of these trials."""
    loads = [outcome.loaded for outcome in outcomes if outcome.loaded is not None and outcome.transcript.scorable]
    return bool(loads) and not any(loads) and plan.suite.must_load
