"""The options of a run. Flags, configuration files and the Python API all fill in this one record."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from skill_eval.model.record import Record

FULL_TRIALS = 3
Percent = Annotated[float, Field(ge=0, le=100)]


class Settings(Record):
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
    jobs: Annotated[int, Field(ge=1, le=1000)] | None = None
    """None lets cores and memory decide."""
    max_cost_usd: Annotated[float, Field(gt=0)] = 5
    reuse: bool = False
    strict: bool = False
    noise: bool = False
    label: str = ""
    local: str | None = None
    """The open model to serve on this machine; empty for the default one."""
    min_trigger_pct: Percent = 80
    min_overall_pct: Percent = 70
