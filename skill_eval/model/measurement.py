"""A run's plan, and the plan together with what came of it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from skill_eval.model.files import Tree
from skill_eval.model.grade import Outcome
from skill_eval.model.record import Record
from skill_eval.model.results import Breach, Calibration
from skill_eval.model.settings import Settings
from skill_eval.model.suite import TREATMENT, Arm, Case, Row, Subject, Suite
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
    trials: int
    """The most repeats that any case has."""
    unscored_rows: frozenset[str] = frozenset()
    """Shown, but part of no score: only the subject could pass them, and there is a control."""
    rule_paths: frozenset[Path] = frozenset()
    """The files that decide the project's rules, whether or not they exist."""

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if case.is_scenario]

    @property
    def focus(self) -> str:
        """The arm on which rows and gates are read."""
        return TREATMENT if any(arm.name == TREATMENT for arm in self.arms) else self.arms[-1].name

    @property
    def threshold(self) -> float | None:
        return self.suite.threshold if self.settings.threshold is None else self.settings.threshold

    def subject_of(self, arm: str) -> Subject | None:
        return next((other.subject for other in self.arms if other.name == arm), None)

    def rows_of(self, case: Case, arm: str) -> list[Row]:
        has_subject = self.subject_of(arm) is not None
        return [row for row in self.suite.rows_for(case) if has_subject or not row.with_only]

    def skills_of(self, case: Case) -> tuple[str, ...]:
        """Those whose loading counts as the case firing."""
        return (case.skill,) if case.skill else self.suite.subject.skill_names if self.suite.subject else ()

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
    """The run's own."""
    case_models: tuple[str, ...] = ()
    """Those that the cases were run on."""
    judge_model: str | None
    """None when no row is judged."""
    judged_by: str = ""
    """The model that the judge's replies named."""
    notes: tuple[str, ...] = ()
    breaches: tuple[Breach, ...] = ()
    """All that stand for the subject, this run's included."""
    estimate_usd: float | None = None
    jobs: int = 1
    secrets: tuple[str, ...] = Field((), exclude=True, repr=False)
    """The suite's planted secrets, which every output masks."""
    traces: dict[str, str] = {}
    """Where --keep-temp put each trace, by the transcript's id."""
