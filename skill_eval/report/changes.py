"""Puts each suspected change into the form that results.json has, and into words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from skill_eval.analysis.confirmation import Examined, Settlement
from skill_eval.analysis.readings import Sides
from skill_eval.core.arm_names import arm_words_of, case_noun, is_replay
from skill_eval.core.listing import other_versions
from skill_eval.core.measurement import Confirming, Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.results import OVERALL, Change, Settled, Suspicion
from skill_eval.core.suite import Arm
from skill_eval.core.wording import count
from skill_eval.report.wording import percent

_VERBS_FOR_A_ROW = {"worse": "broke", "better": "mended"}
_VERBS_FOR_A_SCORE = {"worse": "lowered", "better": "raised"}
_WHY = {
    "cleared": "Fresh trials did not bear it out.",
    "close": "Fresh trials point the same way, but not clearly enough.",
    "unknowns": "It hangs on grades that are Unknown.",
    "left_over": "It was not followed up, since the limit on suspects was reached.",
}


@dataclass(frozen=True)
class WordedChange:
    """One suspect of one comparison, with what its sentences need."""

    plan: Plan
    settlement: Settlement
    examined: Examined
    confirming: Confirming

    @property
    def other(self) -> Arm:
        return self.plan.arm_named(self.settlement.comparison.against)

    @property
    def record(self) -> Change:
        suspect, fresh = self.examined.suspect, self.settlement.fresh_of(self.examined)
        before, after = ((values.count(1), len(values)) for values in _values(fresh))
        return Change(
            arm=self.plan.focus,
            against=self.other.name,
            case=suspect.cases[0] if suspect.is_cell else None,
            criterion=suspect.criterion,
            effect=self.examined.direction,
            before=before,
            after=after,
        )

    @property
    def place(self) -> str:
        """Such as 'says_why in nightly-backup'."""
        suspect = self.examined.suspect
        row = "the overall score" if suspect.criterion == OVERALL else suspect.criterion
        if len(suspect.cases) > 1:
            noun = "trigger prompt" if self.settlement.comparison.is_of_triggers else case_noun(self.plan)
            return f"{row} across {count(len(suspect.cases), noun)}"
        return row if row == suspect.cases[0] else f"{row} in {suspect.cases[0]}"

    @property
    def confirmed(self) -> str:
        """The sentence for a confirmed change."""
        counts = self.counts(self.settlement.fresh_of(self.examined))
        if not self.other.is_version:
            return f"{self.plan.suite.name} does {self.examined.direction} on {self.place}: {counts}."
        verbs = _VERBS_FOR_A_SCORE if self.examined.suspect.criterion == OVERALL else _VERBS_FOR_A_ROW
        cause = "The change" if is_replay(self.plan) else "Your edit"
        return f"{cause} {verbs[self.examined.direction]} {self.place}: {counts}."

    @property
    def suspected(self) -> str:
        """The sentence on what the ordinary trials showed, and the fresh ones if there are any."""
        first, fresh = self.settlement.first_of(self.examined), self.settlement.fresh_of(self.examined)
        sentence = f"At first, {self.place} looked {self.examined.direction}: {self.counts(first)}"
        return f"{sentence}; in fresh trials, {self.counts(fresh)}." if all(_values(fresh)) else f"{sentence}."

    @property
    def why_unconfirmed(self) -> str:
        if self.examined.state != "waiting":
            return _WHY[self.examined.state]
        stop, lost = self.confirming.stop, self.settlement.comparison.lost
        if stop and not self.confirming.obstacle_remedy:
            return f"Confirming it stopped early. {stop.reason}"
        errors = [lost[case] for case in self.examined.suspect.cases if case in lost]
        return " ".join(["A confirming trial was lost.", *errors[:1]])

    def counts(self, sides: Sides) -> str:
        """Such as '6 of 6 before, 0 of 6 after'."""
        (before, after), (there, here) = _values(sides), self._names_of_sides()
        if sides.has_part_scores:
            means = [percent(100 * fmean(values)) if values else "no score" for values in (before, after)]
            text = (
                f"a mean of {means[0]} {there}, {means[1]} {here}, over {len(before)} and {count(len(after), 'trial')}"
            )
        else:
            text = f"{before.count(1)} of {len(before)} {there}, {after.count(1)} of {len(after)} {here}"
        return f"{text}, and {sides.unscored} Unknown" if sides.unscored else text

    def _names_of_sides(self) -> tuple[str, str]:
        if is_replay(self.plan):  # a ref may well be called `before`
            return arm_words_of(self.plan, self.other.name), arm_words_of(self.plan, self.plan.focus)
        if self.other.is_control:
            return "without it", "with it"
        if not self.other.is_version:
            return self.other.description, f"on {self.plan.settings.models.model}" if self.other.model else "otherwise"
        return (f"before ({self.other.name})" if len(other_versions(self.plan.arms)) > 1 else "before"), "after"


def worded_changes(measurement: Measurement, settlements: Iterable[Settlement]) -> list[WordedChange]:
    """Every suspect of a run. Within a comparison the widest claim comes first: whole rows, cells, the overall score."""

    def order(examined: Examined) -> tuple[bool, bool, bool]:
        return examined.direction != "worse", examined.suspect.criterion == OVERALL, examined.suspect.is_cell

    return [
        WordedChange(measurement.plan, settlement, examined, measurement.confirming)
        for settlement in settlements
        for examined in sorted(settlement.examined, key=order)
    ]


def confirmed_changes(changes: Sequence[WordedChange]) -> list[Change]:
    return [each.record for each in changes if each.examined.state == "confirmed"]


def suspicions(changes: Sequence[WordedChange]) -> list[Suspicion]:
    return [
        Suspicion(
            **each.record.model_dump(),
            state="open" if each.examined.is_open else "cleared",
            why=f"{each.suspected} {each.why_unconfirmed}",
        )
        for each in changes
        if each.examined.state != "confirmed"
    ]


def settled_arms(plan: Plan, settlements: Sequence[Settlement]) -> list[Settled]:
    """One for each arm, which may have been compared on both the scenarios and the trigger prompts."""
    by_arm = defaultdict(list)
    for settlement in settlements:
        by_arm[settlement.comparison.against].append(settlement)
    return [
        Settled(
            against=arm,
            is_worse=any(each.is_worse for each in found),
            has_blind_spots=any(each.unseen for each in found),
            unmeasured_edits=list(plan.arm_named(arm).unmeasured_edits),
        )
        for arm, found in by_arm.items()
    ]


def _values(sides: Sides) -> list[list[float]]:
    """The scored values of all cases, before and after."""
    return [[value for values in side.values() for value in values] for side in sides.scored()]
