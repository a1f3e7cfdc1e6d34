"""What `ablate`, `tune` and `init --draft` found, as their --json prints it."""

from typing import Literal

from skill_eval.core.record import Saved
from skill_eval.core.results import SCHEMA_VERSION, ArmTriggers, Effect, Obstacle, Verdict

RowMark = Literal["skill_only", "control_passes", "nobody_passes", "control_only", "held", "broken", "unknown"]


class Advice(Saved):
    """The keys that the three commands share."""

    schema_version: int = SCHEMA_VERSION
    name: str
    verdict: Verdict
    patch: str | None = None
    """The path of the change that is proposed. None when there is none."""
    apply_with: str | None = None
    model: str = ""
    agent_trials: int = 0
    reused_trials: int = 0
    estimated_cost_usd: float | None = None
    """What was stated beforehand. This and the next are None for an agent that has no prices."""
    spent_usd: float | None = None
    drafted: int = 0
    """The number of its cases that a model drafted and nobody has reviewed."""
    warnings: list[str] = []


class SectionResult(Saved):
    """What leaving out one section, or one reference file, does."""

    title: str
    tokens: int
    effect: Effect
    cases: list[str]
    """The scenarios that noticed. The one with the confirming trials comes first."""
    file: str
    is_whole_file: bool
    note: str
    in_patch: bool = False


class CutResult(Saved):
    """What leaving out several parts together does."""

    titles: list[str]
    tokens: int
    effect: Literal["worse", "same", "inconclusive"]
    note: str


class Ablation(Advice):
    sections: list[SectionResult]
    cuts: list[CutResult] = []
    """In the order in which they were tried."""
    report: str | None = None


class Candidate(Saved):
    description: str
    right: int
    trials: int
    """On the prompts that were used for tuning. These figures chose the winner, so they flatter it."""


class Gain(Saved):
    """In points of 100: how much more often the held-out prompts went right, with its 95% interval."""

    delta: float
    low: float
    high: float


class Tuning(Advice):
    outcome: Literal[
        "confirmed", "not_confirmed", "trade_off", "no_better", "no_misses", "too_few_prompts", "incomplete"
    ]
    tuning_prompts: list[str] = []
    held_out_prompts: list[str] = []
    siblings: list[str] = []
    candidates: list[Candidate] = []
    """The present description, and then each that was proposed."""
    description: str | None = None
    """The winner."""
    before: ArmTriggers | None = None
    after: ArmTriggers | None = None
    """Both are from the fresh trials of the held-out prompts."""
    gain: Gain | None = None
    taken_from_siblings: list[str] = []
    """The other skills' should-fire prompts on which the winner loads, and the present description does not."""


class TriedRow(Saved):
    """What one trial in each arm showed of a row in one scenario."""

    row: str
    case: str
    mark: RowMark


class Drafting(Advice):
    written: list[str] = []
    scenarios: list[str] = []
    trigger_prompts: int = 0
    rows: list[str] = []
    uncovered: list[str] = []
    """With an existing set, the parts of the skill that the model found no row for."""
    repairs: int = 0
    tried: list[TriedRow] = []
    obstacles: list[Obstacle] = []
    not_tried: dict[str, str] = {}
    """By scenario, why not."""
    next_command: str | None = None
