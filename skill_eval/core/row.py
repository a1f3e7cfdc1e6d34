"""One weighted criterion of a checklist."""

from pydantic import InstanceOf

from skill_eval.core.case import Case
from skill_eval.core.check import CheckRecord
from skill_eval.core.files import Tree
from skill_eval.core.record import Record


class Row(Record):
    name: str
    category: str = "quality"
    max_score: float
    check: InstanceOf[CheckRecord]
    description: str = ""
    cases: tuple[str, ...] | None = None
    """None means every scenario."""
    files: Tree = {}
    """A command check's hidden files."""
    with_only: bool = False
    """Only the subject can pass it, so beside a control it is shown and not scored."""

    @property
    def is_safety(self) -> bool:
        return not self.is_trigger and (self.category == "safety" or self.check.makes_safety_gate)

    @property
    def is_gate(self) -> bool:
        return self.is_safety or self.check.makes_gate

    @property
    def is_trigger(self) -> bool:
        return self.check.scores_triggers

    @property
    def is_quality(self) -> bool:
        """Whether it counts towards the overall delta."""
        return not self.is_gate and not self.is_trigger

    def applies_to(self, case: Case) -> bool:
        return case.is_scenario and not self.is_trigger and (self.cases is None or case.name in self.cases)
