"""What the engine asks about obstacles. The `obstacles` package answers, since that takes knowing the user's project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from skill_eval.core.case import Case
from skill_eval.core.grade import Outcome
from skill_eval.core.results import Obstacle
from skill_eval.core.row import Row
from skill_eval.core.transcript import Transcript

TrialId = tuple[str, int, str]
"""The case, the repeat and the arm."""
PassesAtStart = Callable[[Row, Case], bool]
"""Whether a row's command passes on the case's files as they were planted."""


@dataclass(frozen=True)
class Obstructions:
    """A run's outcomes once its obstacles are taken into account."""

    outcomes: Sequence[Outcome]
    obstacles: tuple[Obstacle, ...] = ()
    remedy: str = ""
    not_to_reuse: frozenset[TrialId] = frozenset()
    """Obstructed trials whose key may stay the same when the obstacle is removed."""


class Obstacles(Protocol):
    def may_reuse(self, case: Case, arm: str, transcript: Transcript) -> bool:
        """False if the stored trial lacked something that it might have now."""

    def applied_to(self, outcomes: Sequence[Outcome], passes_at_start: PassesAtStart) -> Obstructions:
        """Finds the obstacles in graded outcomes, and takes away the scores that they spoilt."""

    def applied_to_confirming(self, outcomes: Sequence[Outcome], passes_at_start: PassesAtStart) -> Obstructions:
        """The same for confirming trials, any of which may lead to a FAIL."""
