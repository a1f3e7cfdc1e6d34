"""What a loader reads out of a set's files."""

from dataclasses import dataclass, field
from typing import Any

from skill_eval.core.case import Case, Limits
from skill_eval.core.row import Row
from skill_eval.core.suite import Sample

MAX_CASES = 2000
TRIGGER_LIMITS = Limits(max_turns=6, timeout_s=120)


@dataclass
class Contents:
    cases: list[Case] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    traits: dict[str, Any] = field(default_factory=dict)
    """Further fields of the Suite."""

    def free_name(self, name: str) -> str:
        """Other tools let two cases share a name. Here the later one gets a number."""
        return unused(name, {case.name.casefold() for case in self.cases})


def unused(name: str, taken: set[str]) -> str:
    """`taken` is in lower case."""
    number, candidate = 1, name
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate
