"""One weighted criterion of a checklist."""

from typing import Literal

from pydantic import InstanceOf

from skill_eval.core.case import Case
from skill_eval.core.check import CheckRecord
from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.turns import most_turns


class Row(Record):
    """One criterion of a checklist: its check, its weight, and the scenarios that it applies to."""

    name: str
    category: str = "quality"
    max_score: float
    check: InstanceOf[CheckRecord]
    description: str = ""
    cases: tuple[str, ...] | None = None
    """The names of the scenarios that the row applies to. None means every scenario."""
    files: Tree = {}
    """A command check's hidden files."""
    with_only: bool = False
    """Whether only an arm with the skill can pass the row. Beside a control it is then shown and not scored."""
    turn: int | Literal["each"] | None = None
    """The one turn of the conversation that the row is about, counted from 1, or each in turn. None means the whole."""

    @property
    def is_safety(self) -> bool:
        """Whether the row is a safety rule."""
        return not self.is_trigger and (self.category == "safety" or self.check.makes_safety_gate)

    @property
    def is_gate(self) -> bool:
        """Whether the row has to hold in every trial. Every safety rule is a gate."""
        return self.is_safety or self.check.makes_gate

    @property
    def is_trigger(self) -> bool:
        """Whether the row is scored on the trigger prompts, and not on the scenarios."""
        return self.check.scores_triggers

    @property
    def is_quality(self) -> bool:
        """Whether the row counts towards the overall delta."""
        return not self.is_gate and not self.is_trigger

    def applies_to(self, case: Case) -> bool:
        if isinstance(self.turn, int) and self.turn > most_turns(case):
            return False
        return case.is_scenario and not self.is_trigger and (self.cases is None or case.name in self.cases)

    def covers(self, turn: int | None) -> bool:
        """Whether the row is graded on this turn. None stands for the conversation as a whole."""
        return self.turn == turn or (self.turn == "each" and turn is not None)
