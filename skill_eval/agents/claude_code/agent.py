"""The Agent protocol for Claude Code."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skill_eval.agents.claude_code import (
    effort,
    estimate,
    installing,
    lacking_tools,
    readiness,
    refusals,
    server_choice,
    tools,
    trials,
)
from skill_eval.agents.claude_code.access import Access, private_paths
from skill_eval.agents.protocol import Connection
from skill_eval.core.agent import DEFAULT_AGENT, AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Activities, LackingTool, Refusal, ToolSetup
from skill_eval.core.plan import Plan
from skill_eval.core.question import Question
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Arm
from skill_eval.core.transcript import ToolAction, Transcript
from skill_eval.core.trial import Trial


class ClaudeCode:
    profile = AgentProfile(name=DEFAULT_AGENT, program="Claude Code", tool_names=tools.CALLED_NAMES)

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def make_trial(self, plan: Plan, case: Case, arm: Arm) -> Trial:
        maker = trials.TrialMaker(plan)
        return maker.scenario(case, arm) if case.is_scenario else maker.trigger(case, arm)

    def probe_prompt(self, skill: str) -> str:
        return f'Use the "{skill}" skill now: call the Skill tool with skill "{skill}".'

    def describe_call(self, name: str, arguments: Mapping[str, Any]) -> ToolAction:
        return tools.describe_call(name, arguments)

    def why_no_arm(self, against: str, arm: Arm) -> str | None:
        return None

    def why_case_not_measured(self, case: Case) -> str | None:
        return None

    def why_row_not_measured(self, row: Row) -> str | None:
        return None

    def blockers(self, plan: Plan) -> Iterator[str]:
        yield from readiness.tool_blockers(plan)
        yield from effort.effort_blockers(plan)
        if self.settings.execution.cluster and find_spec("distributed") is None:
            yield "--cluster needs Dask. Install skill-eval with its `cluster` extra."
        yield from readiness.planted_skill_blockers(plan)
        yield from readiness.own_model_blockers(plan)
        yield from server_choice.server_blockers(plan)

    def warnings(self, plan: Plan) -> Iterator[str]:
        yield from readiness.warnings(plan)
        yield from effort.effort_warnings(plan)
        yield from server_choice.server_warnings(plan)
        yield from installing.warnings(plan)

    def refusals(self, case: Case, transcript: Transcript) -> Iterator[Refusal]:
        return refusals.refusals(case, transcript, self.settings.permissions)

    def lacking_tools(self, case: Case, activities: Activities) -> Iterator[LackingTool]:
        return lacking_tools.lacking_tools(case, activities, self.settings.permissions)

    def tool_setup(self, case: Case, tools: Sequence[str]) -> ToolSetup:
        return lacking_tools.tool_setup(case, tools, self.settings.permissions)

    def private_paths(self) -> list[Path]:
        return private_paths()

    def estimate_trial_usd(self, trial: Trial) -> float:
        return estimate.trial_usd(trial)

    def estimate_judging_usd(self) -> float:
        return estimate.judging_usd(self.settings.models.judge_model)

    def estimate_question_usd(self, question: Question) -> float:
        return estimate.question_usd(question, self.settings.models.judge_model)

    def idle_connection(self) -> Connection:
        # Imported here, so that a plain `check` does not wait for the code that runs trials.
        from skill_eval.agents.claude_code.connection import ClaudeConnection

        return ClaudeConnection(Access.from_environment(), self.settings)

    @contextmanager
    def connect(self, say: Callable[[str], None]) -> Iterator[Connection]:
        # Imported here, so that `check` does not wait for the code that runs trials.
        from skill_eval.agents.claude_code.health import refuse_inside_sandbox

        refuse_inside_sandbox()
        yield self.idle_connection()
