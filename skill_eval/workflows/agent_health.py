"""What `doctor` and `calibrate` ask of an agent besides the default one."""

from collections.abc import Iterator
from typing import Protocol, cast

from skill_eval.agents.registry import agent_for
from skill_eval.agents.team import judge_of
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings
from skill_eval.project.main_model import model_of


class CheckedAgent(Protocol):
    def health(self) -> Iterator[tuple[str, bool, str]]:
        """Each thing that a run needs, whether it works, and what was found or how to mend it."""

    def why_not_isolated(self) -> str | None: ...

    def redact(self, text: str) -> str:
        """The text without the agent's credentials."""

    def endpoint(self) -> dict[str, str]:
        """Has the address of its API under `url`, if that is known."""


def checked_agent(settings: Settings) -> CheckedAgent:
    return cast(CheckedAgent, agent_for(settings))


def refuse_unless_isolated(settings: Settings) -> None:
    if why := checked_agent(settings).why_not_isolated():
        raise UsageError(
            f"{why}\nOr pass --no-sandbox, which lets the agent reach your files, credentials and network."
        )


def who_judges(settings: Settings) -> tuple[str, str]:
    """A status, and a sentence on the judge that a set with judged rows would get."""
    agent, models = agent_for(settings), settings.models
    try:
        judge = judge_of(agent).profile
    except UsageError as error:
        return "FAIL", str(error)
    if judge.name == DEFAULT_AGENT:
        return "PASS", f"Claude, with {models.judge_model}."
    if "judge_model" in settings.given:
        return "NOTE", f"{judge.program} judges its own work, with {models.judge_model}."
    return "NOTE", (
        f"{judge.program} judges its own work, with {model_of(settings)}. For an outside judge, set ANTHROPIC_API_KEY. "
        "Checks in code need none."
    )
