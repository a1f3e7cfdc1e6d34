"""A plan together with what came of it: the engine's output, and the input of the analysis."""

from typing import Literal

from pydantic import Field

from skill_eval.core.arm_names import arm_on
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.record import Record
from skill_eval.core.results import Breach, Calibration, Obstacle


class Stop(Record):
    """Why a run ended before its plan did."""

    kind: Literal["fatal", "budget", "outage", "cancelled"]
    reason: str
    is_of_tokens: bool = False
    """Whether the budget that ran out is that of tokens, and not that of dollars."""


class Confirming(Record):
    """The fresh trials that tested suspected changes. They were picked for looking changed, so no score has them."""

    outcomes: tuple[Outcome, ...] = ()
    stop: Stop | None = None
    """Why they ended early. That leaves suspicions open, but the measurement whole."""
    obstacle_remedy: str = ""

    @property
    def launched(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.transcript.status != "not_run"]


class Measurement(Record):
    plan: Plan
    outcomes: tuple[Outcome, ...]
    """An outcome for every planned trial, run or not, with secrets masked in grades and errors."""
    shown_prompts: dict[str, str]
    """Each case's first prompt, with secrets masked."""
    cannot_trigger: str | None
    """Why the skill did not load even when it was asked for by name; None if it did, or was not asked for."""
    stop: Stop | None
    calibration: Calibration
    spent_usd: float
    wall_s: float
    cli_version: str
    model: str
    """The run's own model."""
    case_models: tuple[str, ...] = ()
    """The models that the cases were run on."""
    judge_model: str | None
    """None when no row is judged."""
    judged_by: str = ""
    """The model that the judge's replies named."""
    notes: tuple[str, ...] = ()
    breaches: tuple[Breach, ...] = ()
    """Every breach that counts against the subject, this run's included."""
    other_breaches: dict[str, list[Breach]] = {}
    """The same for each agent that is not in the run, by its name."""
    obstacles: tuple[Obstacle, ...] = ()
    obstacle_remedy: str = ""
    estimate_usd: float | None = None
    jobs: int = 1
    secrets: tuple[str, ...] = Field((), exclude=True, repr=False)
    """The suite's planted secrets, which every output masks."""
    traces: dict[str, str] = {}
    """Where --keep-temp put each trace, by the transcript's id."""
    confirming: Confirming = Confirming()
    spent_tokens: int = 0
    """What the run took from the token cap. Like `spent_usd`, it covers `others` too."""
    others: tuple["Measurement", ...] = ()
    """Those of the plan's `others`."""

    @property
    def outcomes_on_each_agent(self) -> list[Outcome]:
        """With those of `others`, whose arms get the names by which outputs know them. No plan has such an arm."""
        theirs = (
            outcome.replace(arm=arm_on(other.plan.agent.name, outcome.arm))
            for other in self.others
            for outcome in other.outcomes
        )
        return [*self.all_outcomes, *theirs]

    @property
    def all_outcomes(self) -> list[Outcome]:
        """The ordinary trials, and the confirming ones that were launched."""
        return [*self.outcomes, *self.confirming.launched]
