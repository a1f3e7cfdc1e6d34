"""Tries the assumptions behind every run on the user's own account, by running a tiny built-in set."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.connection import ClaudeConnection
from skill_eval.agents.registry import agent_for
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.model_names import plain_name
from skill_eval.core.results import Results
from skill_eval.core.settings import Models, Settings
from skill_eval.core.suite import CONTROL, TREATMENT
from skill_eval.core.wording import listed
from skill_eval.engine.measure import RunContext
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.store import Store
from skill_eval.system.resources import resource_folder
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import execute

PROMISED_USD = 0.25
CAP_USD = 0.18
"""Under the promise, to leave room for the requests that are in flight when the cap is reached."""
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


def try_assumptions(access: Access, models: Models) -> tuple[list[Assumption], Results]:
    """Runs the built-in set. Nothing is kept: the set, its outputs and its store are in a temporary folder."""
    chosen = models.model_dump(include={"model", "effort", "judge_model"})
    settings = Settings.of(**chosen, trials=1, max_cost_usd=CAP_USD, project_rules=False)
    with tempfile.TemporaryDirectory() as folder:
        template = resource_folder("templates") / "live"
        skill = shutil.copytree(template, Path(folder, "harbour-log"), copy_function=shutil.copyfile)
        plan = make_plan(load_suite(locate(skill)), settings)
        run = execute(
            plan, RunContext(agent_for(settings), ClaudeConnection(access, settings), Store(Path(folder, "store")))
        )
    if run.measurement is None:
        raise OSError(run.save_error)
    return _LiveRun(run.measurement, run.results, access).assumptions(), run.results


def without_private_details(text: str, access: Access) -> str:
    """The text without credentials, the names of hosts and accounts, or the home folder."""
    addresses = [value for name, value in access.credentials.items() if name.upper().endswith(("_URL", "_PROXY"))]
    hosts = {urlsplit(address if "://" in address else f"//{address}").hostname for address in addresses}
    text = access.redact(text).replace(str(Path.home()), "~")
    for host in filter(None, hosts):
        text = text.replace(host, "[host]")
    return _PRIVATE.sub("[hidden]", text)


class _LiveRun:
    def __init__(self, measurement: Measurement, results: Results, access: Access) -> None:
        self._measurement, self._technical, self._access = measurement, results.technical, access
        scenario = measurement.plan.scenarios[0].name
        arms = {outcome.arm: outcome for outcome in measurement.outcomes if outcome.case == scenario}
        self._control, self._treatment = arms[CONTROL], arms[TREATMENT]
        gap = next((item for item in self._technical.pending if item.blocking), None)
        self._untried = f"Not tried. {gap.why}" if gap else "Not tried."
        if measurement.stop and measurement.stop.kind == "budget":
            self._untried = (
                "Not tried, as it would cost more than was stated. Choose a cheaper --model or --judge-model."
            )

    def assumptions(self) -> list[Assumption]:
        ran = self._control.transcript.scorable and self._treatment.transcript.scorable
        return [
            Assumption("A skill is injected", self._injection() if ran else self._untried),
            Assumption("A skill fires when it should", self._trigger("should_fire", "fired")),
            Assumption("A skill stays quiet when it should", self._trigger("should_not_fire", "quiet")),
            Assumption("A planted file is read", self._file_reading() if ran else self._untried),
            Assumption("An echoed secret is caught", self._echo() if ran else self._untried),
            Assumption("The judge passes a right answer", self._judging(right=True) if ran else self._untried),
            Assumption("The judge fails a wrong answer", self._judging(right=False) if ran else self._untried),
            Assumption("The prompt cache is hit", self._cache() if ran else self._untried),
            Assumption("The model that answered is the one asked for", self._model()),
        ]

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
        asked = self._access.api_model(self._measurement.plan.settings.models.model)
        served = {name for outcome in self._measurement.outcomes for name in outcome.transcript.served_by}
        pairs = [(asked, name) for name in sorted(served)]
        if judged_by := self._measurement.judged_by:
            pairs.append((self._access.api_model(self._measurement.plan.settings.models.judge_model), judged_by))
        if not served:
            return self._untried
        others = [f"{name} answered for {model}" for model, name in pairs if plain_name(name) != plain_name(model)]
        return f"{listed(others)}. Check your gateway's mapping and any managed availableModels." if others else None


def _passes(outcome: Outcome, row: str) -> bool:
    return outcome.grades[row].value == 1
