"""What is to be measured: the subject, its cases, its rows and the arms."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import InstanceOf

from skill_eval.core.case import Case
from skill_eval.core.digests import set_digest
from skill_eval.core.grade import Grade
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import Transcript
from skill_eval.core.work import LabelledOutput

CONTROL, TREATMENT = "control", "treatment"
DEFAULT_KIND = "skill"
R = TypeVar("R", bound=Record)


class Arm(Record):
    """One side of a comparison: what is loaded, and on which model."""

    name: str
    subject: Subject | None = None
    model: str | None = None
    """The arm's own model; None means the run's."""
    effort: str | None = None
    """The arm's own effort; None means the run's."""
    style: Subject | None = None
    """An output style that is switched on besides."""
    description: str = ""
    commit: str = ""
    """Where its version of the subject is from, if from git."""
    unmeasured_edits: tuple[str, ...] = ()
    """The rules and other skills that changed since that commit. Every arm has today's, so no comparison shows those edits."""
    control: str = CONTROL
    """The name of the arm that shows how this one would do without its subject. A control names itself."""

    @property
    def is_control(self) -> bool:
        return self.name == self.control

    @property
    def is_version(self) -> bool:
        """Whether it has a version of the subject, and is otherwise set up as the run is."""
        return self.subject is not None and not (self.model or self.effort or self.style)


class Sample(Record):
    """An outcome that a row is known to pass or to fail."""

    row: str
    case: str
    passes: bool
    transcript: Transcript
    is_command: bool
    """Whether its row runs a command, which only a trusted set may do."""
    place: str

    def objection(self, grade: Grade) -> str | None:
        """What is wrong if the row gave the sample this grade; None if it is the expected one."""
        if grade.value == float(self.passes):
            return None
        if grade.value is None:
            did = "cannot be graded"
        elif self.passes:
            did = "fails"
        else:
            did = "passes"
        kind = "passing" if self.passes else "failing"
        return f"the {kind} sample of '{self.row}' {did}: {grade.reason} Mend the check or the sample."


class Suite(Record):
    name: str
    kind: str = DEFAULT_KIND
    """The kind of eval, as kinds/registry.py names it."""
    kind_data: InstanceOf[Record] | None = None
    """What the kind's loader passes on to the rest of its package. Nothing else looks into it."""
    folder: Path
    """Where the set lives and its outputs go."""
    project: Path | None
    subject: Subject | None
    """What is measured. None when the set was found without its skill: it then can be checked but not run."""
    cases: tuple[Case, ...]
    rows: tuple[Row, ...]
    labels: dict[int, LabelledOutput] = {}
    """The labelled outputs, by line of calibration.jsonl."""
    warnings: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    """Absent inputs. `check` warns about them and `run` refuses."""
    source: Path | None = None
    """Where the set's files are, if not in `folder`."""
    target: str = ""
    """What to type to reach the set, if not its name."""
    own_target: str = ""
    """What the kind's own command takes as its argument, if not `target`."""
    own_options: dict[str, Any] = {}
    """The options of the kind's own command that are no settings, such as `corpus`. An advised command repeats them."""
    threshold: float | None = None
    """The score that every case must reach, unless --threshold gives another."""
    project_rules: bool = True
    must_load: bool = True
    """Whether a comparison means nothing when the agent loads no skill."""
    samples: tuple[Sample, ...] = ()
    arms: tuple[Arm, ...] = ()
    """The arms to run, when the loader decides them. Empty leaves that to the settings."""
    watched: tuple[Path, ...] = ()
    """Folders in which nothing may change during a trial."""
    is_part: bool = False
    """Whether the loader left some of the set's cases out."""
    format: str = ""
    """The format that the set's files are in; empty for a review or a replay."""
    may_quote_subject: bool = False
    """Whether a case's inputs may hold the subject's text or the answers, as a diff under review can."""
    needs_hooks: bool = False
    """Whether the set was written for a plugin with its hooks on. Any other set runs without untrusted hooks."""
    hooks_off: bool = False
    """Whether its plugin has hooks, and is run without them."""
    has_file_modes: bool = False
    """Whether the disk that it was read from tells which files are executable."""

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if case.is_scenario]

    @property
    def triggers(self) -> list[Case]:
        return [case for case in self.cases if not case.is_scenario]

    @property
    def digest(self) -> str:
        return set_digest(self.cases, self.rows)

    @property
    def executables(self) -> list[str] | None:
        """The executable files of the subject, the cases and the rows. None if the disk does not tell."""
        if not self.has_file_modes:
            return None
        trees = [("", self.subject.files)] if self.subject else []
        trees += [
            ("fixture ", tree)
            for case in self.cases
            for tree in (case.environment.files, case.environment.outside_files)
        ]
        trees += [("check file ", row.files) for row in self.rows]
        return sorted({f"{owner}{path}" for owner, tree in trees for path, blob in tree.items() if blob.executable})

    def kind_data_as(self, expected: type[R]) -> R:
        """`kind_data`, as the type that the suite's kind gives it."""
        assert isinstance(self.kind_data, expected)
        return self.kind_data

    def rows_for(self, case: Case) -> list[Row]:
        name = case.name
        return [row for row in self.rows if (row.cases is None or name in row.cases) and row.applies_to(case)]
