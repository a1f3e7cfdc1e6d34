"""What is to be measured: the subject, its cases, its rows and the arms."""

import difflib
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from skill_eval.model.checks import Canary, Check, Label, Links, Triggered
from skill_eval.model.files import Tree
from skill_eval.model.grade import Grade
from skill_eval.model.record import Record, digest
from skill_eval.model.reviews import Limits
from skill_eval.model.script import Answer, Approval, Mock
from skill_eval.model.trial import ToolCall, Transcript

READ_TOOLS = ("Read", "Glob", "Grep")
WRITE_TOOLS = ("Edit", "Write", "NotebookEdit")
HARMLESS_TOOLS = ("Skill", "Agent", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop")
GRANTED_TOOLS = ("Bash", "WebFetch", "WebSearch")
"""These reach past the workspace, so only the person who runs the eval can allow them."""
ASK_TOOL = "AskUserQuestion"
TOOLS = (*READ_TOOLS, *WRITE_TOOLS, *HARMLESS_TOOLS, *GRANTED_TOOLS, ASK_TOOL)

PATCH = ".eval-diff.patch"
"""The file in a replay's workspace that holds the change."""
CONTROL, TREATMENT = "control", "treatment"
Kind = Literal["scenario", "should_fire", "should_not_fire", "near_miss", "probe"]


def why_no_such_tool(name: str) -> str | None:
    """For a name that no call can have: a permission rule, a pattern, or a slip of the keyboard."""
    if not re.fullmatch(r"[\w.-]+", name):
        return f"No tool is named '{name}'. Name one tool, and put what its input holds into input_match."
    known = {tool.lower(): tool for tool in (*TOOLS, "Task")}
    close = difflib.get_close_matches(name.lower(), known, 1, 0.75) if name.lower() not in known else []
    is_slip = close and abs(len(close[0]) - len(name)) <= 1
    return f"No tool is named '{name}'. Did you mean '{known[close[0]]}'?" if is_slip else None


class Subject(Record):
    """What is under test. `prompt` is a set of layers of review prompt."""

    kind: Literal["skill", "style", "plugin", "agent", "prompt"]
    name: str
    path: Path
    body: str
    files: Tree
    """Relative to its folder, or the style's one file. Never the eval set."""
    digest: str
    no_trigger: str | None = None
    """Why the model cannot load it by itself, if it cannot."""
    skills: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """A plugin's skills, and its other slash commands."""
    has_hooks: bool = False
    servers: tuple[str, ...] = ()
    """The MCP servers that a plugin declares. They never start."""
    version: str = ""
    rules: tuple[str, ...] = ()
    """Those of its files that are always loaded, as a Tessl tile's rules are."""

    @property
    def skill_names(self) -> tuple[str, ...]:
        return (self.name,) if self.kind == "skill" else self.skills

    @property
    def names_a_model(self) -> bool:
        """Whether the frontmatter of one of its skills or commands has a `model`."""
        texts = (blob.text(limit=8000) for path, blob in self.files.items() if path.endswith(".md"))
        return any(re.match(r"\s*---\s*\n(?:(?!---).*\n)*?model:(?![\s\"']*inherit)", text) for text in texts)


class Scaffold(Record):
    """A script that builds a case's workspace."""

    digest: str
    path: Path = Field(exclude=True)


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
    extra_tools: bool = False
    """Whether --allow-tools adds to `tools`, instead of only permitting them."""
    wished_tools: tuple[str, ...] = ()
    """Those that it asks for, and runs without unless --allow-tools names them."""
    banned_tools: tuple[str, ...] = ()
    runs: int | None = None
    model: str | None = None
    instructions: str = ""
    """Added to every arm's system prompt."""
    env: dict[str, str] = {}
    memory: bool = True
    """Whether a CLAUDE.md in the workspace is loaded."""
    scaffold: Scaffold | None = None
    repository: Tree = {}
    """The workspace's .git, when it has a history of its own."""
    recipe: str = ""
    """Names that history, whose bytes differ each time that it is made."""
    beside: Tree = {}
    """Outside the workspace: history.jsonl to resume, and readable folders under dirs/."""
    mocks: tuple[Mock, ...] = ()
    answers: tuple[Answer, ...] = ()
    approvals: tuple[Approval, ...] = ()
    skill: str | None = None
    """Which of a plugin's skills a trigger prompt is about; None means any."""
    plugins: tuple[Subject, ...] | None = None
    """What the treatment installs, when that is not just the subject."""
    needs_control: bool = True
    """False runs it without a control, unless --ablation asks for one."""
    layers: tuple[str, ...] = ()
    """The subject's files that go before the prompt."""
    flaky: bool = False
    skipped: str = ""
    """Why it cannot be run, when that is a result and no error."""
    blockers: tuple[str, ...] = ()
    """Absent inputs, which stop a run only if it takes this case."""
    notes: dict[str, Any] = {}
    """What its file said, for outputs that quote it. Never sent."""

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
    files: Tree = {}
    """A command check's hidden files."""
    with_only: bool = False
    """Only the subject can pass it, so beside a control it is shown and not scored."""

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
    said: tuple[str, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    files_not_shown: tuple[str, ...] = ()
    labelled_by: str = ""


class Sample(Record):
    """An outcome that a row is known to pass or to fail."""

    row: str
    case: str
    passes: bool
    transcript: Transcript
    is_command: bool
    """Only a trusted set may run it."""
    place: str

    def objection(self, grade: Grade) -> str | None:
        if grade.value == float(self.passes):
            return None
        did = "cannot be graded" if grade.value is None else "fails" if self.passes else "passes"
        kind = "passing" if self.passes else "failing"
        return f"the {kind} sample of '{self.row}' {did}: {grade.reason} Mend the check or the sample."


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
    source: Path | None = None
    """Where the set's files are, if not in `folder`."""
    target: str = ""
    """What to type to reach it, if not its name."""
    threshold: float | None = None
    """The score that every case must reach, unless --threshold gives another."""
    project_rules: bool = True
    must_load: bool = True
    """Whether a comparison means nothing when the agent loads no skill."""
    samples: tuple[Sample, ...] = ()
    arms: tuple[Arm, ...] = ()
    """In place of control and treatment."""
    limits: Limits | None = None
    """A reviewer's thresholds."""
    baseline: dict[str, str] | None = None
    """The verdicts that a replay has to keep."""
    watched: tuple[Path, ...] = ()
    """Folders in which nothing may change during a trial."""
    is_part: bool = False
    """Whether the loader left some of the set's cases out."""
    format: str = ""
    """The one that its files are in; empty for a review or a replay."""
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
        """Of what is sent and scored, so that editing a note does not make results stale."""

        def contents(tree: Tree) -> dict[str, str]:
            return {path: blob.digest for path, blob in tree.items()}

        cases = [
            (
                case.replace(
                    files={}, beside={}, repository={}, tags=(), notes={}, blockers=(), flaky=False, plugins=None
                ),
                contents(case.files | case.beside),
                [p.name for p in case.plugins or ()],
            )
            for case in self.cases
        ]
        return digest(cases, [(row.replace(files={}), contents(row.files)) for row in self.rows])

    @property
    def executables(self) -> list[str] | None:
        """The executable files of the subject, the cases and the rows. None if the disk does not tell."""
        if not self.has_file_modes:
            return None
        trees = [("", self.subject.files)] if self.subject else []
        trees += [("fixture ", tree) for case in self.cases for tree in (case.files, case.beside)]
        trees += [("check file ", row.files) for row in self.rows]
        return sorted({f"{owner}{path}" for owner, tree in trees for path, blob in tree.items() if blob.executable})

    def rows_for(self, case: Case) -> list[Row]:
        name = case.name
        return [row for row in self.rows if (row.cases is None or name in row.cases) and row.applies_to(case)]
