"""What a format reads out of a set's files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from skill_eval.core.case import Case
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Sample

MAX_CASES, MAX_ROWS = 2000, 500
INPUT_FILES_LABEL = "\n\nInput files: "
"""What a loader puts between a prompt and the list of input files that it appends."""


@dataclass(frozen=True)
class RunDefaults:
    """How a format's sets are meant to be run. Each field becomes the Suite's field of the same name."""

    threshold: float | None = None
    """The score that every case must reach, unless --threshold gives another."""
    project_rules: bool = True
    """Whether the arms get the project's CLAUDE.md and rules."""
    must_load: bool = True
    """Whether a comparison means nothing when the agent loads no skill."""
    needs_hooks: bool = False
    """Whether the set was written for a plugin with its hooks on."""


@dataclass
class Contents:
    """The cases and rows of one eval set."""

    cases: list[Case] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    run_defaults: RunDefaults = field(default_factory=RunDefaults)
    fallback_subject: Subject | None = None
    """What to test when no skill or plugin was found around the set."""

    def problems(self) -> Iterator[str]:
        """What no format may return. Results are kept by name, so a repeated name would hide a case or a row."""
        if not self.cases:
            yield "there are no cases. Add one."
        for noun, names in (("case", [case.name for case in self.cases]), ("row", [row.name for row in self.rows])):
            for name, times in Counter(names).items():
                if times > 1:
                    yield f"{times} {noun}s are named '{name}'. Give each a name of its own."

    def unused_case_name(self, name: str) -> str:
        """The name, with a number if a case has it already. Other tools let two cases share a name."""
        return unused_name(name, {case.name.casefold() for case in self.cases})


def unused_name(name: str, taken: set[str]) -> str:
    """The first of NAME, NAME-2, NAME-3 and so on that is not in `taken`, whose names are in lower case."""
    number, candidate = 1, name
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate
