"""The tile on how the arm under test compares with one other arm. It says what the findings say, worst news first."""

from collections.abc import Sequence
from dataclasses import dataclass

from skill_eval.core.results import OVERALL, Change, Delta, Direction, Settled, Technical, Tile
from skill_eval.core.suite import CONTROL
from skill_eval.core.wording import count, listed
from skill_eval.report.findings.effects import why_not_measured
from skill_eval.report.leading import delta_against, description_of, setting_arms, version_arms
from skill_eval.report.wording import interval, points

_EFFECTS = {"better": "better", "worse": "worse", "same": "no real difference", "inconclusive": "too close to call"}
_Figure = tuple[str, str]
"""A tile's value, and the line under it."""


def comparison_tile(technical: Technical, arms: Sequence[str]) -> Tile | None:
    """The tile for the first of these arms against which there is bad news, or else for the first of all."""
    comparisons = [_Comparison(technical, arm) for arm in arms]
    found = min(comparisons, key=lambda each: (not each.loss(), not each.doubt()), default=None)
    return found.tile() if found else None


def delta_figure(technical: Technical, delta: Delta, effect: str | None = None) -> _Figure:
    """An overall delta, with no number if it is unsound. `effect` replaces the words for its effect."""
    if why_not_measured(technical, delta):
        return "Not measured", "no sound comparison"
    if delta.delta is None or delta.hangs_on_unknowns:
        span = " to ".join(map(points, delta.bounds or ()))
        return "Not known", f"{span} points, as Unknown grades are counted"
    if delta.low is None:
        return f"{points(delta.delta)} points", f"{effect or 'too few trials to tell'}, from one trial each"
    return f"{points(delta.delta)} points", f"{effect or _EFFECTS[delta.effect]}: {interval(delta)}"


@dataclass(frozen=True)
class _Comparison:
    technical: Technical
    arm: str

    def tile(self) -> Tile:
        value, sub = self.loss() or self.doubt() or self._outcome()
        scope, rate = self.technical.scope, self.technical.focus.load_rate
        if self._is_edit:
            return Tile(label="Your edit", value=value, sub=f"since {self.arm}; {sub}")
        if self.arm in setting_arms(scope):
            _, _, setting = description_of(scope, self.arm).partition(" ")  # it starts with 'on', 'at' or 'in'
            return Tile(label=f"Against {setting}", value=value, sub=sub)
        loaded = f"; loaded in {rate.hits} of {rate.total}" if rate else ""
        return Tile(label="Effect", value=value, sub=f"{sub}{loaded}")

    def loss(self) -> _Figure | None:
        """The figure if the comparison fails the run."""
        if self._confirmed("worse"):
            return self._changed("worse")
        is_worse = self._settled.is_worse if self._settled else bool(self._delta and self._delta.effect == "worse")
        if not is_worse:
            return None
        if self._delta and self._delta.effect == "worse":
            return delta_figure(self.technical, self._delta)
        return "Worse", "overall" if self.technical.is_sound else "it never loaded"

    def doubt(self) -> _Figure | None:
        """The figure if the comparison leaves the question open."""
        technical, settled, delta = self.technical, self._settled, self._delta
        if not technical.is_complete and delta is None:
            return "Not measured", "the run is incomplete"
        if still_open := [each for each in technical.suspicions if (each.against, each.state) == (self.arm, "open")]:
            return "In doubt", f"{count(len(still_open), 'suspicion is', 'suspicions are')} still open"
        if technical.triggers.state == "unmeasured" and any(
            each.arm == self.arm for each in technical.triggers.against
        ):
            return "Cannot fire", "the model can no longer load it"
        if settled and settled.has_blind_spots and self.arm != CONTROL:
            return "Not known", "Unknown grades could hide a loss"
        digests = {arm.name: arm.digest for arm in technical.scope.arms}
        if settled and settled.unmeasured_edits and digests[self.arm] == technical.scope.skill_digest:
            return "Not measured", f"only {listed(settled.unmeasured_edits)} changed"
        if delta and (delta.hangs_on_unknowns or not technical.is_sound):
            return delta_figure(technical, delta)
        return None

    def _outcome(self) -> _Figure:
        delta = self._delta
        if any(arm.name == self.arm and arm.is_unchanged for arm in self.technical.scope.arms):
            return "No edit", "no file differs"
        if self._confirmed("better") and not (delta and delta.effect == "better"):
            return self._changed("better")
        if delta and delta.effect == "worse":
            return "Not confirmed", "it looked worse, but not in fresh trials"
        if delta and (delta.effect == "better" or not (self._is_edit and self._settled)):
            return delta_figure(self.technical, delta)
        if self._settled:
            return "No clear change", self._overall or "no loss or gain was confirmed"
        if any(each.arm == self.arm for each in self.technical.triggers.against):
            return "Not confirmed", "the trigger counts alone prove no change"
        return "Not measured", "no scenario ran"

    def _changed(self, direction: Direction) -> _Figure:
        """The figure for confirmed changes, which an overall delta near zero does not cancel."""
        rows = self._rows(direction)
        if not rows:
            return direction.capitalize(), "overall, as fresh trials confirmed"
        verbs = (
            {"worse": "Broke", "better": "Mended"} if self._is_edit else {"worse": "Worse on", "better": "Better on"}
        )
        parts = [listed(rows, 2), self._overall]
        if direction == "worse" and (mended := self._rows("better")):
            parts.insert(1, f"better on {listed(mended, 2)}")
        return f"{verbs[direction]} {count(len(rows), 'row')}", "; ".join(filter(None, parts))

    def _rows(self, direction: Direction) -> list[str]:
        return list(dict.fromkeys(each.criterion for each in self._confirmed(direction) if each.criterion != OVERALL))

    def _confirmed(self, direction: Direction) -> list[Change]:
        return [each for each in self.technical.confirmed if (each.against, each.effect) == (self.arm, direction)]

    @property
    def _overall(self) -> str:
        """The overall delta as a phrase; empty if there is no sound one."""
        delta = self._delta
        if delta is None or delta.delta is None or delta.low is None or delta.hangs_on_unknowns:
            return ""
        return f"{points(delta.delta)} points overall ({interval(delta)})"

    @property
    def _is_edit(self) -> bool:
        return self.arm in version_arms(self.technical.scope)

    @property
    def _delta(self) -> Delta | None:
        return delta_against(self.technical, self.arm)

    @property
    def _settled(self) -> Settled | None:
        return next((each for each in self.technical.settled if each.against == self.arm), None)
