"""An organisation's managed settings, which Claude Code always loads, and what they do to a trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from skill_eval.agents.claude_code.tools import HARMLESS_TOOLS, WRITE_TOOLS
from skill_eval.core.trial import Trial

Report = Mapping[str, Any]


@dataclass(frozen=True)
class ManagedSettings:
    settings: Report = field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> Self:
        """The managed settings in Claude Code's answer to get_settings."""
        managed = (source["settings"] for source in report.get("sources", []) if source["source"] == "policySettings")
        return cls(next(managed, {}))

    def problems(self, trial: Trial, allowed: Sequence[str]) -> Iterator[str]:
        """How they would change the trial. `allowed` holds the permission rules that it was given."""
        needed = [rule for rule in allowed if rule not in HARMLESS_TOOLS]
        if self.settings.get("allowManagedPermissionRulesOnly") and needed:
            yield f"the managed setting allowManagedPermissionRulesOnly discards the permission for {needed[0]}"
        for rule in self._rules("deny"):
            if rule in trial.tools:
                yield f"a managed permission rule denies {rule}"
        narrowed = {grant.partition("(")[0] for grant in trial.grants}
        for rule in self._rules("allow"):
            if rule.partition("(")[0] in narrowed and rule not in trial.grants:
                yield f"the managed permission rule {rule} allows more than --allow-tools does"

    def problem_with_call(self, tool: str, refused_by: str | None) -> str | None:
        """The message for a call that they refused. `refused_by` is Claude Code's word for what denied it."""
        asking = {rule.partition("(")[0] for rule in self._rules("ask")}
        if (refused_by == "rule" and self._rules("deny")) or (
            refused_by == "dont_ask" and ("Edit" if tool in WRITE_TOOLS else tool) in asking
        ):
            return f"a managed permission rule refused a call of {tool}"
        return None

    def notes(self, context: Report) -> Iterator[str]:
        """Notes on what reaches every arm alike. `context` is Claude Code's report of what it loaded."""
        files = [memory for memory in context.get("memoryFiles", []) if memory.get("type") == "Managed"]
        if files:
            size = sum(memory.get("tokens", 0) for memory in files)
            yield f"Your organisation's managed instructions (about {size:,} tokens) were loaded in every trial."
        if self.settings.get("hooks"):
            yield "Your organisation's managed hooks were on in every trial."

    def _rules(self, kind: str) -> list[str]:
        return list((self.settings.get("permissions") or {}).get(kind, []))
