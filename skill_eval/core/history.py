"""A line of history.jsonl. Released keys keep their names and meanings; new keys get defaults."""

from dataclasses import dataclass

from pydantic import Field

from skill_eval.core.record import Saved
from skill_eval.core.results import SCHEMA_VERSION, Bounds, Delta, GateStatus, RunStatus, Scope


class HistoryLine(Saved):
    schema_version: int = SCHEMA_VERSION
    date: str
    label: str = ""
    trials: int
    overall_pct: float | None
    gates: dict[str, GateStatus]
    rows: dict[str, tuple[float | None, float]]
    status: RunStatus | None = None
    arms: dict[str, float | None] = {}
    delta: Delta | None = None
    spread: dict[str, list[float | None]] = {}
    cost_usd: float | None = None
    agent_trials: int | None = None
    """The number of trials that `cost_usd` bought."""
    estimate_usd: float | None = None
    comparable: dict[str, str | None] = {}
    """The model, set, judge and setup. Two lines can be compared when these are equal."""
    skill_digest: str = ""
    values: dict[str, dict[str, list[float]]] = {}
    """The treatment's values by criterion and case, `overall` first: they tell later movement from noise."""
    bounds: dict[str, Bounds] = {}
    metrics: dict[str, float | None] = {}
    """A reviewer's metrics, in percent."""
    run_id: str = ""
    local: bool = False
    agent_name: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """The agent that ran the trials. Lines of the default agent and of the local model do not have it."""
    cli_version: str | None = None
    """The version of the agent's program; None when that is not known. It does not make two lines incomparable."""
    answered_by: list[str] = []
    """The models that answered the arm under test."""
    drafted: int = 0
    """The number of cases that a model drafted and that nobody had reviewed."""
    commit: str | None = None
    """The commit that was checked out, or that a replay named. None outside git, or when that is not known."""
    uncommitted: bool | None = None
    """Whether the subject differed from that commit's. None when that is not known."""


@dataclass(frozen=True)
class Checkout:
    """Where in git a run was made. Only the history has it, so a new commit does not change results.json."""

    commit: str
    uncommitted: bool


def comparable(scope: Scope) -> dict[str, str | None]:
    """What two runs must share to be compared. It has the run's model, as a case's own is part of the set."""
    return {"model": scope.run_model, "set": scope.set_digest, "judge": scope.judge_model, "setup": scope.setup_digest}
