"""The Agent protocol, as far as it is the same for every confined agent."""

import os
import re
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from skill_eval.agents.claude_code import lacking_tools, readiness, server_choice, tools
from skill_eval.agents.confined import not_measured, refusals
from skill_eval.agents.confined.access import Access, Api, api_for, network_variables, redacted
from skill_eval.agents.confined.trials import ConfinedTrialMaker
from skill_eval.agents.protocol import Connection
from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import alias_of
from skill_eval.core.obstacle import Activities, LackingTool, Refusal, ToolSetup
from skill_eval.core.plan import Plan
from skill_eval.core.question import Question
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Arm
from skill_eval.core.transcript import ToolAction, Transcript
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.execution.sandbox import why_no_program_sandbox
from skill_eval.execution.variables import system_variables

VERSION_LIMIT_S = 60


def confined_profile(name: str, program: str, default_model: str, has_effort: bool = False) -> AgentProfile:
    return AgentProfile(
        name=name,
        program=program,
        flags=("--agent", name),
        default_model=default_model,
        tool_names=tools.CALLED_NAMES,
        is_priced=False,
        runs_hooks=False,
        has_effort=has_effort,
    )


class ConfinedAgent(ABC):
    profile: AgentProfile
    driver: str
    """The import path of its Driver, which runs in the worker process."""
    rules_file = "AGENTS.md"
    """The file of rules that the program loads from a project."""
    built_in_skills: tuple[str, ...] = ()
    sees_images = True

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def command(self) -> tuple[str, ...]:
        """The words that start the program. Raises UsageError, with the way to install it."""

    @abstractmethod
    def apis(self) -> dict[str, Api]:
        """The APIs that the user has credentials for, as in Access."""

    @abstractmethod
    def no_credentials_fix(self, model: str) -> str: ...

    @abstractmethod
    def private_paths(self) -> list[Path]: ...

    def version(self) -> str:
        return _version_of(self.command()[0], self.profile.program)

    def access(self) -> Access:
        return Access(name=self.profile.program, command=self.command(), apis=self.apis(), network=network_variables())

    def endpoint(self) -> dict[str, str]:
        api = self.apis().get("")
        return {"url": api.url if api else ""}

    def api_model(self, model: str) -> str:
        return model

    @property
    def model(self) -> str:
        """The run's model."""
        return self.settings.models.model if "model" in self.settings.given else self.profile.default_model

    def redact(self, text: str) -> str:
        return redacted(text, self.apis())

    def make_trial(self, plan: Plan, case: Case, arm: Arm) -> Trial:
        return ConfinedTrialMaker(plan, self.profile, self.model, self.rules_file).trial(case, arm)

    def probe_prompt(self, skill: str) -> str:
        return f'Use the "{skill}" skill now: load its instructions before you answer.'

    def describe_call(self, name: str, arguments: Mapping[str, Any]) -> ToolAction:
        """Its own calls are described as they are recorded. So only a set's samples get here, in the set's terms."""
        return tools.describe_call(name, arguments)

    def why_no_arm(self, against: str, arm: Arm) -> str | None:
        if arm.style:
            return f"--against {against} does not go with {self.profile.program}, which has no output styles."
        if arm.effort and not self.profile.has_effort:
            return f"--against {against} does not go with {self.profile.program}, whose effort cannot be set."
        return self._why_no_model(arm.model, f"--against {against}") if arm.model else None

    def why_case_not_measured(self, case: Case) -> str | None:
        return not_measured.why_not_case(case, self.settings.permissions, self.profile.program)

    def why_row_not_measured(self, row: Row) -> str | None:
        return not_measured.why_not_row(row, self.profile.program)

    def blockers(self, plan: Plan) -> Iterator[str]:
        program, subject = self.profile.program, plan.suite.subject
        try:
            self.command()
        except UsageError as error:
            yield str(error)
        if why := self._why_no_model(self.model, f"--model {self.model}"):
            yield why
        if self.settings.permissions.sandbox and (why := self.why_not_isolated()):
            yield f"{why}\nOr pass --no-sandbox, which lets the agent reach your files, credentials and network."
        if self.settings.execution.cluster:
            yield f"--cluster runs only Claude Code, and not {program}. Drop --cluster."
        if subject and subject.kind not in ("skill", "plugin"):
            yield f"{program} can load a skill, and {subject.name} is none. Measure it on Claude Code."
        yield from readiness.grant_blockers(plan)
        yield from server_choice.server_blockers(plan)
        yield from readiness.planted_skill_blockers(plan, (".claude", ".agents", f".{self.profile.name}"))

    def why_not_isolated(self) -> str | None:
        why = why_no_program_sandbox()
        return why and f"{self.profile.program} runs in a sandbox of skill-eval's: {why}"

    def warnings(self, plan: Plan) -> Iterator[str]:
        program, project = self.profile.program, plan.suite.project
        yield from readiness.warnings(plan)
        yield from server_choice.server_warnings(plan)
        if self.settings.models.effort and not self.profile.has_effort:
            yield f"--effort has no effect on {program}."
        if names := [case.name for case in plan.cases if case.model]:
            yield f"On {program}, {self.model} stands in for the Claude model that is named in {listed(names)}."
        if plan.suite.subject:
            yield from self._warnings_about(plan.suite.subject)
        has_rules = self.settings.comparison.project_rules and plan.suite.project_rules
        if has_rules and project and (project / self.rules_file).is_file() and self.rules_file not in plan.shared.rules:
            yield f"No trial gets the project's {self.rules_file}. To give it to every agent, add @{self.rules_file} to CLAUDE.md."

    def refusals(self, case: Case, transcript: Transcript) -> Iterator[Refusal]:
        return refusals.refusals(case, transcript, self.settings.permissions)

    def lacking_tools(self, case: Case, activities: Activities) -> Iterator[LackingTool]:
        lacking = lacking_tools.lacking_tools(case, activities, self.settings.permissions)
        return (tool for tool in lacking if tool.name not in not_measured.TOOLS_NOT_OFFERED)

    def tool_setup(self, case: Case, tools: Sequence[str]) -> ToolSetup:
        return lacking_tools.tool_setup(case, tools, self.settings.permissions)

    def estimate_trial_usd(self, trial: Trial) -> float:
        return 0

    def estimate_judging_usd(self) -> float:
        return 0

    def estimate_question_usd(self, question: Question) -> float:
        return 0

    def health(self) -> Iterator[tuple[str, bool, str]]:
        """For `doctor`: each thing that a run needs, whether it works, and what was found or how to mend it."""
        try:
            yield self.profile.program, True, self.version()
        except UsageError as error:
            yield self.profile.program, False, str(error)
        try:
            yield "Credentials", True, f"From {self._credentials()}. They were not tried, since that takes a request."
        except UsageError as error:
            yield "Credentials", False, str(error)
        why = self.why_not_isolated()
        yield "Sandbox", not why, why or "It works."

    def idle_connection(self) -> Connection:
        # Imported here, so that a plain `check` does not wait for the code that runs trials.
        from skill_eval.agents.confined.connection import ConfinedConnection

        return ConfinedConnection(self)

    @contextmanager
    def connect(self, say: Callable[[str], None]) -> Iterator[Connection]:
        from skill_eval.agents.claude_code.health import refuse_inside_sandbox

        refuse_inside_sandbox()
        self._credentials()
        yield self.idle_connection()

    def _warnings_about(self, subject: Subject) -> Iterator[str]:
        program = self.profile.program
        if parts := not_measured.parts_left_out(subject):
            yield f"{program} does not use {listed(parts, 8)}. It is measured without them, as its users would have it."
        if same := [name for name in subject.skill_names if name in self.built_in_skills]:
            yield f"{program} has a {listed(same)} of its own, also in the trials without yours. The effect is against that one."
        if subject.kind == "skill" and subject.no_trigger:
            yield (
                f"{program} does not go by `disable-model-invocation` or `paths`, so it may load the skill by itself. "
                "To measure when it does, run a copy of the skill without them."
            )

    def _credentials(self) -> str:
        """Where the credentials are from. Raises UsageError if there are none."""
        if api := api_for(self.model, self.apis()):
            return api.source
        raise UsageError(f"{self.profile.program} has no credentials. {self.no_credentials_fix(self.model)}")

    def _why_no_model(self, model: str, written: str) -> str | None:
        if alias_of(model):
            example = self.profile.default_model
            return f"{written} names a model of Claude Code's. Name one of {self.profile.program}'s, such as {example}."
        return None


@cache
def _version_of(program: str, name: str) -> str:
    said = ""
    with tempfile.TemporaryDirectory() as home, suppress(OSError, subprocess.TimeoutExpired):
        variables = system_variables() | {"HOME": home, "USERPROFILE": home, "GEMINI_CLI_NO_RELAUNCH": "1"}
        done = subprocess.run(
            [program, "--version"],
            env=variables,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=VERSION_LIMIT_S,
        )
        if not done.returncode and (found := re.search(r"\d+\.\d+\S*", os.fsdecode(done.stdout))):
            return found[0]
        said = os.fsdecode(done.stderr).strip()[:300]
    raise UsageError(f"{name} does not start. Install it again. {said}".strip())
