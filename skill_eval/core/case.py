"""One scenario or trigger prompt: its conversation, environment, tools and limits."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.script import Answer, Approval, Mock, SimulatedUser
from skill_eval.core.servers import Server
from skill_eval.core.subject import Subject
from skill_eval.core.toolbox import Toolbox

CaseKind = Literal["scenario", "should_fire", "should_not_fire", "near_miss", "probe"]


class Conversation(Record):
    """What the agent is told, and how the user responds."""

    prompts: tuple[str, ...]
    instructions: str = ""
    """Text that is added to every arm's system prompt."""
    layers: tuple[str, ...] = ()
    """The subject's files whose text goes before the first prompt."""
    answers: tuple[Answer, ...] = ()
    approvals: tuple[Approval, ...] = ()
    user: SimulatedUser | None = None


class Scaffold(Record):
    """A script that builds a case's workspace."""

    digest: str
    path: Path


class SetupCommand(Record):
    """A shell command that is run once in a case's workspace, after its files are planted and committed."""

    script: str
    digest: str
    """Of the script, and of the set's files that it names."""
    folder: Path
    """The set's folder, which the script knows as $SKILL_EVAL_SET."""


class Environment(Record):
    """What a trial starts in."""

    files: Tree = {}
    """The files of the workspace."""
    main_files: tuple[str, ...] = ()
    """The files to paste into the prompt of an agent that cannot read files. Empty means all of them."""
    outside_files: Tree = {}
    """The files beside the workspace: history.jsonl to resume, and readable folders under dirs/."""
    scaffold: Scaffold | None = None
    setup_command: SetupCommand | None = None
    repository: Tree = {}
    """The workspace's .git, when it has a history of its own; and under ../, what a script made beside it."""
    repository_key: str = ""
    """Cache key for the git history. Used in place of its content, which differs on every build."""
    variables: dict[str, str] = {}
    loads_rules: bool = True
    """Whether the agent loads rules that are in the workspace, such as CLAUDE.md."""
    toolbox: Toolbox = Toolbox()
    hosts: tuple[str, ...] = ()
    """The hosts that commands may reach."""
    skills: tuple[str, ...] = ()
    """Other skills that every arm has, by name or path."""
    mocks: tuple[Mock, ...] = ()
    servers: tuple[Server, ...] = ()
    plugins: tuple[Subject, ...] | None = None
    """What the treatment installs, when that is not just the subject."""


class Tools(Record):
    """Which tools a case gives the agent."""

    offered: tuple[str, ...] | None = None
    """The tools to offer. None means the read-only tools and whatever --allow-tools names."""
    takes_grants: bool = False
    """Whether --allow-tools adds to `offered`, instead of only permitting those."""
    optional: tuple[str, ...] = ()
    """Tools that the case asks for, and runs without unless --allow-tools names them."""
    banned: tuple[str, ...] = ()


class Limits(Record):
    """When a trial is stopped."""

    max_turns: int = 20
    timeout_s: float = 300


class Case(Record):
    name: str
    kind: CaseKind = "scenario"
    conversation: Conversation
    environment: Environment = Field(default_factory=Environment)
    tools: Tools = Field(default_factory=Tools)
    limits: Limits = Field(default_factory=Limits)
    tags: tuple[str, ...] = ()
    runs: int | None = None
    """The case's own number of repeats; None means the run's."""
    model: str | None = None
    """The case's own model; None means the run's."""
    skill: str | None = None
    """Which of a plugin's skills a trigger prompt is about; None means any."""
    needs_control: bool = True
    """False runs the case without a control, unless --ablation asks for one."""
    expected_obstacles: tuple[str, ...] = ()
    """The obstacles that the case is meant to meet, since it tests how the agent copes."""
    skipped: str = ""
    """Why the case cannot be run, when that is a result and no error."""
    blockers: tuple[str, ...] = ()
    """Absent inputs, which stop a run only if it takes this case."""
    is_drafted: bool = False
    """Whether a model wrote it, and its author has not yet removed the mark that says so."""
    notes: dict[str, Any] = {}
    """What the case's file said, for outputs that quote it. Never sent."""

    @property
    def is_scenario(self) -> bool:
        return self.kind == "scenario"

    @property
    def has_stand_in(self) -> bool:
        """Whether a model plays its user or one of its mocks."""
        return bool(self.conversation.user) or any(mock.is_played for mock in self.environment.mocks)

    def with_conversation(self, **changes: Any) -> Self:
        return self.replace(conversation=self.conversation.replace(**changes))

    def with_environment(self, **changes: Any) -> Self:
        return self.replace(environment=self.environment.replace(**changes))
