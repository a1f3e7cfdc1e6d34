"""The options of a run. Flags, configuration files and the Python API all end up in one Settings record."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field

from skill_eval.core.agent import DEFAULT_AGENT, agent_named_by
from skill_eval.core.check import lower
from skill_eval.core.record import Record
from skill_eval.core.review_results import Thresholds

FULL_TRIALS = 3
"""The fewest trials whose results replace the saved ones."""
Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[str, ...] = get_args(Effort)
Percent = Annotated[float, Field(ge=0, le=100)]


class Selection(Record):
    """Which set is run, and which of its cases."""

    evals: Path | None = None
    eval_dir: str | None = None
    only: Literal["triggers", "scenarios"] | None = None
    case: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()


class Comparison(Record):
    """Which arms there are, and what they load."""

    against: tuple[str, ...] = ()
    compare_edits: bool = False
    """Compare a subject that has uncommitted edits with HEAD, unless `against` names a version."""
    settle: bool | None = None
    """Whether fresh trials confirm suspected changes. None does so against every arm but the control."""
    ablation: Literal["none", "with-without"] | None = None
    noise: bool = False
    load: Literal["injected", "natural"] = "injected"
    project_rules: bool = True

    @property
    def agent_arms(self) -> tuple[str, ...]:
        """The values of `against` that add an agent. They compare nothing, so advice keeps them."""
        return tuple(value for value in self.against if agent_named_by(value) is not None)


class Models(Record):
    agent: Annotated[str, Field(min_length=1)] = DEFAULT_AGENT
    """A name from agents/registry.py, or acp:COMMAND."""
    model: Annotated[str, Field(min_length=1)] = "sonnet"
    judge_model: Annotated[str, Field(min_length=1)] = "haiku"
    effort: Annotated[Effort | None, BeforeValidator(lower)] = None
    """How hard the agent's model thinks; None leaves it to the agent."""
    local: str | None = None
    """The open model to serve on this machine; empty for the default one."""


class Permissions(Record):
    """What the agent and the set's own scripts may do."""

    allow_tools: tuple[str, ...] = ()
    disallow_tools: tuple[str, ...] = ()
    sandbox: bool = True
    trust: bool = False
    """Run the set's scripts and the plugin's hooks."""
    trust_plugin: bool = False
    scaffold: bool | None = None
    """False runs the cases without their scaffold scripts; None leaves it to `trust`."""
    allow_real_servers: bool = False
    mocks: Literal["record", "off"] = "record"

    @property
    def starts_plugin_servers(self) -> bool:
        """Whether a plugin's own MCP servers start where they have no mock."""
        return self.allow_real_servers or self.mocks == "off"

    @property
    def runs_scaffolds(self) -> bool:
        return self.trust if self.scaffold is None else self.scaffold

    @property
    def runs_hooks(self) -> bool:
        return self.trust or self.trust_plugin


class RunLimits(Record):
    """How much is run, and how much at once."""

    trials: Annotated[int, Field(ge=1, le=1000)] = FULL_TRIALS
    jobs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """None lets cores and memory decide."""
    max_cost_usd: Annotated[float, Field(gt=0)] = 5
    max_tokens: Annotated[int, Field(ge=1)] = 5_000_000
    """The cap on the input and output tokens of the agents whose prices are not known."""


class Execution(Record):
    """Where trials come from, and what is kept of them."""

    reuse: bool = False
    cluster: str | None = None
    """A Dask scheduler's address."""
    keep_temp: bool = False


class Reporting(Record):
    """What counts as passing, and the run's name in the history."""

    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    min_trigger_pct: Percent = 80
    min_overall_pct: Percent = 70
    strict: bool = False
    label: str = ""


class ReviewSettings(Record):
    """The options that only `review` reads."""

    corpus_dir: str = "docs/eval-agents/corpus"
    reports_dir: str = "docs/eval-agents/reports"
    thresholds: Thresholds = Field(default_factory=Thresholds)
    aliases: dict[str, str] = {}


class Options(ReviewSettings, Reporting, Execution, Permissions, Comparison, Selection, Models, RunLimits):
    """Every option in one flat list, as users write them. It serves only to validate their input."""


class Settings(Record):
    selection: Selection
    comparison: Comparison
    models: Models
    permissions: Permissions
    limits: RunLimits
    execution: Execution
    reporting: Reporting
    review: ReviewSettings
    given: frozenset[str]
    """The options that a flag or the configuration set. A case's own value beats a default, but not these."""
    configured: dict[str, Any] = {}
    """The configuration's options, with those that a flag overrides or that are for another agent."""

    @classmethod
    def of(cls, /, **options: Any) -> Self:
        """Settings from options by their flat names. Raises ValidationError."""
        valid = Options.model_validate(options)
        groups: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            group = field.annotation
            if isinstance(group, type) and issubclass(group, Record):
                own = {option: getattr(valid, option) for option in options if option in group.model_fields}
                groups[name] = group.model_construct(**own)
        return cls.model_construct(**groups, given=frozenset(options))
