"""The options of a run. Flags, configuration files and the Python API all fill in this one record."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from skill_eval.model.record import Record
from skill_eval.model.reviews import Limits

FULL_TRIALS = 3
Percent = Annotated[float, Field(ge=0, le=100)]


class ReviewSettings(Record):
    corpus_dir: str = "docs/eval-agents/corpus"
    reports_dir: str = "docs/eval-agents/reports"
    thresholds: Limits = Field(default_factory=Limits)
    aliases: dict[str, str] = {}


class Settings(ReviewSettings):
    trials: Annotated[int, Field(ge=1, le=1000)] = FULL_TRIALS
    model: Annotated[str, Field(min_length=1)] = "sonnet"
    judge_model: Annotated[str, Field(min_length=1)] = "haiku"
    only: Literal["triggers", "scenarios"] | None = None
    case: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    against: tuple[str, ...] = ()
    evals: Path | None = None
    load: Literal["injected", "natural"] = "injected"
    project_rules: bool = True
    allow_tools: tuple[str, ...] = ()
    sandbox: bool = True
    disallow_tools: tuple[str, ...] = ()
    trust: bool = False
    """Run the set's scripts and the plugin's hooks."""
    trust_plugin: bool = False
    scaffold: bool | None = None
    """False runs the cases without their scaffold scripts; None leaves it to `trust`."""
    ablation: Literal["none", "with-without"] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    eval_dir: str | None = None
    keep_temp: bool = False
    jobs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """None lets cores and memory decide."""
    max_cost_usd: Annotated[float, Field(gt=0)] = 5
    reuse: bool = False
    strict: bool = False
    noise: bool = False
    label: str = ""
    local: str | None = None
    """The open model to serve on this machine; empty for the default one."""
    cluster: str | None = None
    """A Dask scheduler's address."""
    min_trigger_pct: Percent = 80
    min_overall_pct: Percent = 70

    @property
    def allowed_tools(self) -> tuple[str, ...]:
        """`allow_tools` without the patterns that narrow them."""
        names = [rule.partition("(")[0] for rule in self.allow_tools]
        return tuple(dict.fromkeys([*names, *["Edit"] * ("Write" in names)]))

    @property
    def runs_scaffolds(self) -> bool:
        return self.trust if self.scaffold is None else self.scaffold

    @property
    def runs_hooks(self) -> bool:
        return self.trust or self.trust_plugin

    def was_given(self, name: str) -> bool:
        """A case's own value beats a default, but not a flag or the configuration."""
        return name in self.model_fields_set
