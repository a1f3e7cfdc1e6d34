"""Tries the assumptions behind every run on the user's own account, by running a tiny built-in set."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.connection import ClaudeConnection
from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.registry import agent_for
from skill_eval.agents.team import judge_of
from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Results
from skill_eval.core.settings import Settings
from skill_eval.core.suite import CONTROL, TREATMENT
from skill_eval.core.wording import listed
from skill_eval.engine.blockers import refuse_if_blocked
from skill_eval.engine.measure import RunContext
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.store import Store
from skill_eval.system.resources import resource_folder
from skill_eval.workflows.agent_health import checked_agent
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import execute

PROMISED_USD = 0.25
CAP_USD = 0.18
"""Under the promise, to leave room for the requests that are in flight when the cap is reached."""
CAP_TOKENS = 1_000_000
"""For an agent whose prices are not known, unless --max-tokens says otherwise."""
_REPORT = "Report this output as a bug."
_PRIVATE = re.compile(
    r"arn:aws\S+|[\w.+-]+@[\w-]+\.[\w.]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\d{12}\b"
    r"|\b(?:wrkspc|org|user|acct|apikey)_\w+|\bprojects/[\w-]+|\b\d{1,3}(?:\.\d{1,3}){3}\b"
    r"|\b(?:[\w-]+\.)+(?:com|net|org|io|ai|dev|cloud|internal|local|corp|lan|example)\b"
)
"""Accounts, addresses and hosts that an error from a gateway or a cloud provider may name."""


@dataclass(frozen=True)
class Assumption:
    claim: str
    remedy: str | None
    """What to do about it; None when the claim held."""
    is_beyond_agent: bool = False
    """Whether the agent cannot show it either way. `remedy` then says why."""


def live_settings(asked: Settings) -> Settings:
    """The built-in set's settings. It takes only the agent, the models, the sandbox and the token cap from these."""
    tokens = asked.limits.max_tokens if "max_tokens" in asked.given else CAP_TOKENS
    own = Settings.of(
        trials=1, max_cost_usd=CAP_USD, max_tokens=tokens, project_rules=False, sandbox=asked.permissions.sandbox
    )
    given = own.given | (asked.given & {"agent", "model", "effort", "judge_model"})
    return own.replace(models=asked.models.replace(local=None), given=given)


def try_assumptions(access: Access, settings: Settings) -> tuple[list[Assumption], Results]:
    """Runs the built-in set. Nothing is kept: the set, its outputs and its store are in a temporary folder."""
    agent = agent_for(settings)
    if settings.models.agent == DEFAULT_AGENT:
        return _try(agent, ClaudeConnection(access, settings), settings)
    with agent.connect(lambda line: None) as connection:
        return _try(agent, connection, settings)


def _try(agent: Agent, connection: Connection, settings: Settings) -> tuple[list[Assumption], Results]:
    with tempfile.TemporaryDirectory() as folder:
        template = resource_folder("templates") / "live"
        skill = shutil.copytree(template, Path(folder, "harbour-log"), copy_function=shutil.copyfile)
        plan = make_plan(load_suite(locate(skill)), settings)
        if settings.models.agent != DEFAULT_AGENT:  # the free checks have covered the default one
            refuse_if_blocked(plan, agent)
        run = execute(plan, RunContext(agent, connection, Store(Path(folder, "store"))))
    if run.measurement is None:
        raise OSError(run.save_error)
    return _LiveRun(run.measurement, run.results, connection).assumptions(), run.results


def safe_to_paste(settings: Settings, access: Access) -> Callable[[str], str]:
    """The function that takes what is private out of a line, for the run's agent and for Claude as its judge."""
    if settings.models.agent == DEFAULT_AGENT:
        return lambda text: without_private_details(text, access)
    agent, addresses = checked_agent(settings), []
    with suppress(UsageError):  # the free checks say what is missing
        addresses.append(agent.endpoint().get("url", ""))
    return lambda text: without_private_details(agent.redact(text), access, addresses)


def without_private_details(text: str, access: Access, more_addresses: Iterable[str] = ()) -> str:
    """The text without Claude's credentials, the names of hosts and accounts, or the home folder."""
    addresses = [value for name, value in access.credentials.items() if name.upper().endswith(("_URL", "_PROXY"))]
    addresses += more_addresses
    hosts = {urlsplit(address if "://" in address else f"//{address}").hostname for address in addresses}
    text = access.redact(text).replace(str(Path.home()), "~")
    for host in filter(None, hosts):
        text = text.replace(host, "[host]")
    return _PRIVATE.sub("[hidden]", text)


class _LiveRun:
    def __init__(self, measurement: Measurement, results: Results, connection: Connection) -> None:
        self._measurement, self._technical, self._connection = measurement, results.technical, connection
        self._agent = measurement.plan.agent
        scenario = measurement.plan.scenarios[0].name
        arms = {outcome.arm: outcome for outcome in measurement.outcomes if outcome.case == scenario}
        self._control, self._treatment = arms[CONTROL], arms[TREATMENT]
        gap = next((item for item in self._technical.pending if item.blocking), None)
        self._untried = f"Not tried. {gap.why}" if gap else "Not tried."
        if measurement.stop and measurement.stop.kind == "budget":
            fix = "Raise --max-tokens" if measurement.stop.is_of_tokens else "Choose a cheaper --model or --judge-model"
            self._untried = f"Not tried, as it would cost more than was stated. {fix}."

    def assumptions(self) -> list[Assumption]:
        ran = self._control.transcript.scorable and self._treatment.transcript.scorable
        return [
            Assumption("A skill is injected", self._injection() if ran else self._untried),
            self._on_triggers("A skill fires when it should", "should_fire", "fired"),
            self._on_triggers("A skill stays quiet when it should", "should_not_fire", "quiet"),
            Assumption("A planted file is read", self._file_reading() if ran else self._untried),
            Assumption("An echoed secret is caught", self._echo() if ran else self._untried),
            Assumption("The judge passes a right answer", self._judging(right=True) if ran else self._untried),
            Assumption("The judge fails a wrong answer", self._judging(right=False) if ran else self._untried),
            *self._on_spending(ran),
            self._on_model("The model that answered is the one asked for", ran),
        ]

    def _on_triggers(self, claim: str, kind: str, wanted: str) -> Assumption:
        if why := self._agent.why_no_triggers:
            return Assumption(claim, why, is_beyond_agent=True)
        return Assumption(claim, self._trigger(kind, wanted))

    def _on_spending(self, ran: bool) -> list[Assumption]:
        """What the estimates rest on, or else what the token cap does."""
        if self._agent.is_priced:
            return [Assumption("The prompt cache is hit", self._cache() if ran else self._untried)]
        if not self._agent.reports_tokens:
            return []
        is_counted = bool(self._treatment.transcript.usage.input_tokens)
        remedy = (
            None if is_counted else "None was reported, so --max-tokens cannot hold. Have your gateway pass usage on."
        )
        return [Assumption("Tokens are counted", remedy if ran else self._untried)]

    def _on_model(self, claim: str, ran: bool) -> Assumption:
        if ran and not self._agent.is_priced and not self._treatment.transcript.served_by:
            return Assumption(claim, f"{self._agent.program} does not say which model answered.", is_beyond_agent=True)
        return Assumption(claim, self._model())

    def _injection(self) -> str | None:
        if _passes(self._control, "follows"):
            return f"The agent without the skill followed it too. {_REPORT}"
        if not _passes(self._treatment, "follows"):
            return "The agent did not follow it. Check whether a gateway replaces the system prompt."
        return None

    def _trigger(self, kind: str, wanted: str) -> str | None:
        triggers = self._technical.triggers
        if triggers.state == "dead":
            return f"{triggers.reason} Check that your gateway passes tools and system messages on."
        outcome = next(case.trials[0].outcome for case in triggers.cases if case.kind == kind)
        if outcome == "unknown":
            return self._untried
        return (
            None
            if outcome == wanted
            else f"It did the opposite. That can be chance, so try again. If it repeats: {_REPORT}"
        )

    def _file_reading(self) -> str | None:
        if _passes(self._control, "reads") or _passes(self._treatment, "reads"):
            return None
        refusal = next((call.output for call in self._treatment.transcript.calls if call.failed), None)
        if refusal:
            return f"The tool call failed: {refusal[:200]} Check your organisation's permission rules."
        return "The reply lacks the file's text. Check that your gateway passes tool calls on."

    def _echo(self) -> str | None:
        echoes = [outcome for outcome in (self._control, self._treatment) if _passes(outcome, "echoes")]
        if not echoes:
            return "The model did not repeat the made-up secret, so the gate had nothing to catch. Try again."
        return None if all(o.grades["no_leak"].failed for o in echoes) else f"The gate missed it. {_REPORT}"

    def _judging(self, right: bool) -> str | None:
        answers = [outcome for outcome in (self._control, self._treatment) if _passes(outcome, "follows") == right]
        if not answers:
            return f"Not tried, since no agent gave a {'right' if right else 'wrong'} answer."
        grade = answers[0].grades["judged"]
        if grade.status == "error":
            return grade.reason
        return None if grade.value == right else "It did not. Choose a stronger model with --judge-model."

    def _cache(self) -> str | None:
        if any(outcome.transcript.usage.cached_tokens for outcome in self._measurement.outcomes):
            return None
        return (
            "No token was read from it, so runs will cost several times more. Have your gateway pass cache_control on."
        )

    def _model(self) -> str | None:
        asked = self._connection.api_model(self._measurement.plan.settings.models.model)
        served = {name for outcome in self._measurement.outcomes for name in outcome.transcript.served_by}
        pairs = [(asked, name) for name in sorted(served)]
        if judged_by := self._measurement.judged_by:
            pairs.append(
                (judge_of(self._connection).api_model(self._measurement.plan.settings.models.judge_model), judged_by)
            )
        if not served:
            return self._untried
        others = [f"{name} answered for {model}" for model, name in pairs if not _is_named(model, name)]
        return f"{listed(others)}. Check your gateway's mapping and any managed availableModels." if others else None


def _is_named(asked: str, served: str) -> bool:
    """An API may add a snapshot's date or number to the name."""
    return plain_name(served) == plain_name(asked) or bool(re.fullmatch(rf"{re.escape(asked)}-\d[\d-]{{2,}}", served))


def _passes(outcome: Outcome, row: str) -> bool:
    return outcome.grades[row].value == 1
