"""What an agent has to do. The engine and the workflows know agents only through these protocols."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Activities, LackingTool, Refusal, ToolSetup
from skill_eval.core.plan import Plan
from skill_eval.core.question import Question, Reply
from skill_eval.core.row import Row
from skill_eval.core.suite import Arm
from skill_eval.core.transcript import ToolAction, Transcript
from skill_eval.core.trial import Trial

if TYPE_CHECKING:  # `check` needs none of the code that runs trials
    from skill_eval.execution.executor import Executor

HiddenPaths = Callable[[], Collection[Path]]
"""Gives the places that trials must not read. It is called only once a trial has to run."""


class Judge(Protocol):
    """Carries questions to the model that judges."""

    model: str
    is_deterministic: bool
    """Whether it gives the same answer every time, so that one vote is enough."""
    sees_images: bool

    def warm_up(self) -> None:
        """Starts any slow preparation, as a question will follow."""

    async def ask(self, question: Question) -> Reply:
        """Makes one attempt. A failure is a Reply too."""


@dataclass(frozen=True)
class Runners:
    """What carries out one run's trials and questions."""

    executor: "Executor"
    judge: Judge
    jobs: int
    """How many trials run at once, unless --jobs says otherwise."""
    judge_jobs: int | None = None
    """The same for questions. None makes them share the trials' limit."""
    expect_questions: Callable[[Callable[[], Sequence[Question]]], None] | None = None
    """Is given a function that lists the first questions with empty prompts, for the judge to use in `warm_up`."""
    expect_trials: Callable[[Sequence[Trial]], None] | None = None
    """Is given trials that will probably be run next. It may set them up, but none may make a request."""


class Connection(Protocol):
    """An agent with access to its model. One connection serves all the suites of a command."""

    version: str
    """The version of the agent's program. It is part of every trial's key."""
    endpoint: Mapping[str, str]
    """Whatever else decides which model answers. It is part of every key in the store."""

    def model_id(self, model: str) -> str:
        """The name under which a model is run and recorded."""

    def api_model(self, model: str) -> str:
        """The name that is sent to the API, and that its replies should repeat."""

    def runners(self, hidden: HiddenPaths) -> AbstractAsyncContextManager[Runners]:
        """Starts what one run needs, and stops it when the block ends."""


class Agent(Protocol):
    """What runs trials. Its class is called with the run's Settings. Nothing but `connect` may cost anything."""

    profile: AgentProfile

    def make_trial(self, plan: Plan, case: Case, arm: Arm) -> Trial:
        """What that arm is given for that case. Arms differ here and nowhere else."""

    def probe_prompt(self, skill: str) -> str:
        """A prompt that asks for the skill by name."""

    def describe_call(self, name: str, arguments: Mapping[str, Any]) -> ToolAction:
        """What a call of one of the agent's tools did."""

    def why_no_arm(self, against: str, arm: Arm) -> str | None:
        """The message for an arm from --against that this agent cannot run."""

    def why_case_not_measured(self, case: Case) -> str | None:
        """What the case needs that this agent cannot do, as a sentence. Its trials are then not run."""

    def why_row_not_measured(self, row: Row) -> str | None:
        """What the row reads that this agent does not report, as a sentence. It then gets no grade."""

    def blockers(self, plan: Plan) -> Iterable[str]:
        """Messages on what keeps this agent from running the plan, each with its fix."""

    def warnings(self, plan: Plan) -> Iterable[str]:
        """Messages on what in the plan this agent will leave out."""

    def refusals(self, case: Case, transcript: Transcript) -> Iterable[Refusal]:
        """The tools, skills, files and hosts that the trial did not get, apart from those withheld on purpose."""

    def lacking_tools(self, case: Case, activities: Activities) -> Iterable[LackingTool]:
        """The tools that a skill with these activities is likely to miss in that scenario."""

    def tool_setup(self, case: Case, tools: Sequence[str]) -> ToolSetup:
        """What gives the scenario these tools, besides those that it has."""

    def private_paths(self) -> list[Path]:
        """The agent's own settings and credentials, which a set's commands must not read."""

    def estimate_trial_usd(self, trial: Trial) -> float: ...

    def estimate_judging_usd(self) -> float:
        """A rough price for judging one trial."""

    def estimate_question_usd(self, question: Question) -> float:
        """A rough price for a piece of writing by the judge's model."""

    def idle_connection(self) -> Connection:
        """What `connect` would give, with nothing started. It serves only to work out keys in the store."""

    def connect(self, say: Callable[[str], None]) -> AbstractContextManager[Connection]:
        """Finds or starts the model. `say` prints a line of progress."""
