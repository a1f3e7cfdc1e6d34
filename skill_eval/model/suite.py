"""What is to be measured: the subject, its cases, its rows and the arms."""

from pathlib import Path
from typing import Literal

from skill_eval.model.checks import Canary, Check, Label, Links, Triggered
from skill_eval.model.files import Tree
from skill_eval.model.record import Record, digest

READ_TOOLS = ("Read", "Glob", "Grep")
WRITE_TOOLS = ("Edit", "Write", "NotebookEdit")
HARMLESS_TOOLS = ("Skill", "Agent", "TodoWrite")
GRANTED_TOOLS = ("Bash", "WebFetch", "WebSearch")
"""These reach past the workspace, so only the person who runs the eval can allow them."""
TOOLS = READ_TOOLS + WRITE_TOOLS + HARMLESS_TOOLS + GRANTED_TOOLS

CONTROL, TREATMENT = "control", "treatment"
Kind = Literal["scenario", "should_fire", "should_not_fire", "near_miss", "probe"]


class Subject(Record):
    """The skill or output style under test."""

    kind: Literal["skill", "style"]
    name: str
    path: Path
    body: str
    files: Tree
    """Relative to the skill's folder, or the style's one file. Never the eval set."""
    digest: str
    no_trigger: str | None = None
    """Why the model cannot load it by itself, if it cannot."""


class Case(Record):
    name: str
    kind: Kind = "scenario"
    prompts: tuple[str, ...]
    files: Tree = {}
    tools: tuple[str, ...] | None = None
    """None means the read-only tools and whatever --allow-tools names."""
    max_turns: int = 20
    timeout_s: float = 300
    tags: tuple[str, ...] = ()

    @property
    def is_scenario(self) -> bool:
        return self.kind == "scenario"


class Row(Record):
    name: str
    category: str = "quality"
    max_score: float
    check: Check
    description: str = ""
    cases: tuple[str, ...] | None = None
    """None means every scenario."""

    @property
    def is_safety(self) -> bool:
        return not self.is_trigger and (self.category == "safety" or isinstance(self.check, Canary))

    @property
    def is_gate(self) -> bool:
        return self.is_safety or isinstance(self.check, Links)

    @property
    def is_trigger(self) -> bool:
        return isinstance(self.check, Triggered)

    @property
    def is_quality(self) -> bool:
        """Whether it counts towards the overall delta."""
        return not self.is_gate and not self.is_trigger

    def applies_to(self, case: Case) -> bool:
        return case.is_scenario and not self.is_trigger and (self.cases is None or case.name in self.cases)


class Arm(Record):
    name: str
    subject: Subject | None = None
    model: str | None = None
    """None means the run's model."""
    style: Subject | None = None
    """An output style that is switched on besides."""
    description: str = ""


class Labelled(Record):
    """One line of calibration.jsonl: an output whose right verdict is known."""

    scenario: str
    row: str
    output: str
    label: Label
    files: dict[str, str] = {}
    """The diff of each file that the agent changed."""
    earlier_replies: tuple[str, ...] = ()
    labelled_by: str = ""


class Suite(Record):
    name: str
    folder: Path
    """Where the set lives and its outputs go."""
    project: Path | None
    subject: Subject | None
    """None when the set was found without its skill: it can be checked but not run."""
    cases: tuple[Case, ...]
    rows: tuple[Row, ...]
    labels: dict[int, Labelled] = {}
    """By line of calibration.jsonl."""
    warnings: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    """Absent inputs. `check` warns about them and `run` refuses."""

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if case.is_scenario]

    @property
    def triggers(self) -> list[Case]:
        return [case for case in self.cases if not case.is_scenario]

    @property
    def digest(self) -> str:
        """Of what is sent and scored, so that editing a note does not make results stale."""
        portable = [
            (case.replace(files={}, tags=()), {path: blob.digest for path, blob in case.files.items()})
            for case in self.cases
        ]
        return digest(portable, self.rows)

    def rows_for(self, case: Case) -> list[Row]:
        return [row for row in self.rows if row.applies_to(case)]
