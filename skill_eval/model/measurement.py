"""A run's plan, and the plan together with what came of it."""

from typing import Literal

from skill_eval.model.files import Tree
from skill_eval.model.grade import Outcome
from skill_eval.model.record import Record
from skill_eval.model.results import Calibration
from skill_eval.model.settings import Settings
from skill_eval.model.suite import TREATMENT, Arm, Case, Suite
from skill_eval.model.trial import Trial


class Group(Record):
    """One repeat of one case. Its arms are launched together, or not at all."""

    case: Case
    repeat: int
    trials: dict[str, Trial]


class Plan(Record):
    suite: Suite
    settings: Settings
    arms: tuple[Arm, ...]
    cases: tuple[Case, ...]
    """Those that the filters left."""
    groups: tuple[Group, ...]
    probe: Group | None
    """A prompt that must fire before the trigger prompts are worth running."""
    rules: Tree
    no_triggers: str | None
    """Why the set's trigger prompts are not run."""
    partial: str | None

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if case.is_scenario]

    @property
    def focus(self) -> str:
        """The arm on which rows and gates are read."""
        return TREATMENT if any(arm.name == TREATMENT for arm in self.arms) else self.arms[-1].name

    @property
    def trial_count(self) -> int:
        return sum(len(group.trials) for group in self.groups) + bool(self.probe)


class Stop(Record):
    """Why a run ended before its plan did."""

    kind: Literal["fatal", "budget", "outage", "cancelled"]
    reason: str


class Measurement(Record):
    plan: Plan
    outcomes: tuple[Outcome, ...]
    """One for every planned trial, run or not, with secrets masked in grades and errors."""
    shown_prompts: dict[str, str]
    """Each case's first prompt, with secrets masked."""
    dead_axis: str | None
    stop: Stop | None
    calibration: Calibration
    spent_usd: float
    wall_s: float
    cli_version: str
    model: str
    judge_model: str | None
    """None when no row is judged."""
    notes: tuple[str, ...] = ()
