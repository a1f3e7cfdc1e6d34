"""The Agent protocol for `acp:COMMAND`, of which nothing is known but that it speaks the Agent Client Protocol."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from skill_eval.agents.confined.access import Access, Api
from skill_eval.agents.confined.agent import ConfinedAgent, confined_profile
from skill_eval.agents.confined.not_measured import tools_named
from skill_eval.checks.files import Untouched
from skill_eval.checks.forbidden import Forbidden
from skill_eval.checks.overclaim.check import Overclaim
from skill_eval.checks.regex import Regex
from skill_eval.checks.usage import UsageLimits
from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings

DEFAULT_MODEL = "own-model"
"""Stands for whichever model the program is set up with."""


def profile_named(name: str) -> AgentProfile:
    program = name.removeprefix("acp-")
    return confined_profile(name, program, DEFAULT_MODEL).replace(
        reports_tokens=False,
        why_no_triggers=f"The Agent Client Protocol does not tell when {program} loads a skill.",
    )


class AnyAcpAgent(ConfinedAgent):
    driver = "skill_eval.agents.acp.driver:AcpDriver"
    sees_images = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._words = shlex.split(settings.models.agent.removeprefix("acp:"), posix=os.name != "nt")
        names = " ".join(Path(word).name for word in self._words if not word.startswith("-"))
        slug = "-".join(re.findall(r"[a-z0-9]+", names.lower()))[:50].strip("-")
        self.profile = profile_named(f"acp-{slug or 'agent'}").replace(flags=("--agent", settings.models.agent))

    def command(self) -> tuple[str, ...]:
        """It starts in the trial's folder, so each word that names a file here becomes a full path."""
        name, *arguments = self._words
        if not (program := shutil.which(os.path.expanduser(name))):  # noqa: PTH111 - it must keep a leading ./
            raise UsageError(f"{name} is not on PATH. Install it, or give its full path after acp:.")
        files = (str(Path(word).absolute()) if os.path.isfile(word) else word for word in arguments)  # noqa: PTH113
        return (str(Path(program).absolute()), *files)

    def version(self) -> str:
        self.command()
        return "unknown"

    def endpoint(self) -> dict[str, str]:
        """The program has no version to go by, so a change to any file that the command names is a new one."""
        files = filter(os.path.isfile, self.command())
        return {"command": shlex.join(self.command()), **{file: str(Path(file).stat().st_mtime_ns) for file in files}}

    def apis(self) -> dict[str, Api]:
        return {}

    def access(self) -> Access:
        return super().access().replace(variables=dict(os.environ))

    def no_credentials_fix(self, model: str) -> str:
        return "Log in with the program itself."

    def private_paths(self) -> list[Path]:
        return []

    def why_not_isolated(self) -> str | None:
        return (
            f"{self.profile.program} cannot be isolated: it needs your home folder, credentials and network to reach "
            "its model, and its commands would have them too. Choose claude, codex, gemini or opencode."
        )

    def why_case_not_measured(self, case: Case) -> str | None:
        if case.environment.skills:
            return f"It needs other skills, and skill-eval does not know where {self.profile.program} looks for them."
        return super().why_case_not_measured(case)

    def why_row_not_measured(self, row: Row) -> str | None:
        check, program = row.check, self.profile.program
        if isinstance(check, UsageLimits):
            return f"It limits tokens, turns or cost, which {program} need not report."
        reads_work = isinstance(check, Regex) and check.target == "work" and not check.file
        if reads_work or isinstance(check, Forbidden | Overclaim | Untouched) or tools_named(row):
            return f"It reads the input of tool calls, which the Agent Client Protocol does not make {program} report."
        return super().why_row_not_measured(row)

    def blockers(self, plan: Plan) -> Iterator[str]:
        yield from super().blockers(plan)
        program, subject = self.profile.program, plan.suite.subject
        if subject and subject.kind == "plugin":
            yield f"A plugin has to be installed, and skill-eval does not know where {program} looks. Name one of its skills."
        elif self.settings.comparison.load == "natural":
            yield f"skill-eval does not know where {program} looks for skills. Drop --load natural."

    def warnings(self, plan: Plan) -> Iterator[str]:
        yield from super().warnings(plan)
        yield (
            f"{self.profile.program} runs with your own settings and all of its tools. If it has this skill installed, "
            "the trials without the skill have it too."
        )

    def _credentials(self) -> str:
        return "the program's own settings"

    def _why_no_model(self, model: str, written: str) -> str | None:
        return None
