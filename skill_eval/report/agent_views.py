"""Words for what the subject does on each agent. The finding and the page's table both use them."""

from dataclasses import dataclass

from skill_eval.core.results import AgentEffect, Rate, Technical
from skill_eval.core.wording import listed
from skill_eval.report.effect_words import effect_words, outcome_of
from skill_eval.report.wording import percent


@dataclass(frozen=True)
class AgentView:
    of: AgentEffect
    has_lost_prompts: bool

    @property
    def failed_gates(self) -> list[str]:
        return [gate.criterion for gate in self.of.gates if gate.status == "FAIL" or gate.broken_before]

    @property
    def outcome(self) -> str:
        return outcome_of(self.of.delta, self.failed_gates)

    @property
    def effect(self) -> str:
        return effect_words(self.of.delta, self.of.no_delta)

    @property
    def gates(self) -> str:
        """Empty if the set has none."""
        failed = self.failed_gates
        open_ = [gate.criterion for gate in self.of.gates if gate.status != "PASS" and gate.criterion not in failed]
        parts = [
            f"{did} {listed(names, 8)}" for did, names in (("failed", failed), ("could not check", open_)) if names
        ]
        return "; ".join(parts) or ("all held" if self.of.gates else "")

    @property
    def recall(self) -> str:
        return self._rate(self.of.triggers.recall)

    @property
    def precision(self) -> str:
        return self._rate(self.of.triggers.precision)

    @property
    def tokens(self) -> str:
        """Those of a trial."""
        ours, theirs = self.of.with_subject, self.of.without_subject
        if not (ours and theirs) or ours.tokens is None or theirs.tokens is None:
            return "not measured"
        return f"{ours.tokens:,.0f}, against {theirs.tokens:,.0f} without"

    @property
    def not_measured(self) -> list[str]:
        """A sentence for each thing."""
        found = [f"{item.what}. {item.why}" for item in self.of.not_measured]
        triggers = self.of.triggers
        if triggers.reason and not any(item.why == triggers.reason for item in self.of.not_measured):
            found.append(f"The trigger prompts. {triggers.reason}")
        return found

    def _rate(self, rate: Rate | None) -> str:
        if rate is None or self.has_lost_prompts:
            return "not measured"
        return f"{percent(rate.pct)} ({rate.hits} of {rate.total})" if rate.total else "not known"


def agent_views(technical: Technical) -> list[AgentView]:
    views = []
    for effect in technical.agents:
        prompts = technical.triggers.cases if effect.agent == technical.scope.agent else effect.triggers.cases
        views.append(AgentView(effect, any(trial.outcome == "unknown" for case in prompts for trial in case.trials)))
    return views


def has_trigger_prompts(technical: Technical) -> bool:
    return any(effect.triggers.state != "absent" for effect in technical.agents)
