"""Puts a draft through what `check` does, in a temporary folder, and finds what is left to mend."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.checks.tool_calls import ToolUsed
from skill_eval.core.errors import InvalidInput, UsageError
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import count, listed
from skill_eval.formats.registry import format_named
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.project.lint import lint
from skill_eval.project.loading import load_suite
from skill_eval.project.target import Target
from skill_eval.system.disk import write_together
from skill_eval.workflows.drafting.answer import Draft, DraftRow, Sample, WordsCheck
from skill_eval.workflows.drafting.brief import Brief
from skill_eval.workflows.drafting.set_text import NewSet, new_set, plain_name
from skill_eval.workflows.planning import make_plan

_CONTEXT_LINE = re.compile(r'^#{3} (.+)|^ {6}"name": "(.+)"')
_ANY_ROW = DraftRow(
    name="any",
    description="",
    scenarios=[],
    weight=1,
    is_safety_rule=False,
    check=WordsCheck(type="words", max=1),
    passing_sample=Sample(reply="one", files=[], calls=[]),
    failing_sample=Sample(reply="one two", files=[], calls=[]),
)
"""A valid row, with which a scenario can be loaded by itself."""


@dataclass(frozen=True)
class Validation:
    """What `check` would say of a draft."""

    suite: Suite | None
    """None if it does not load, or adds nothing."""
    errors: list[str] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)
    """What makes a set that loads a poor one."""
    unbuilt: dict[str, str] = field(default_factory=dict)
    """By scenario, how its setup failed."""

    @property
    def problems(self) -> list[str]:
        return [*self.errors, *self.unbuilt.values(), *self.flaws]

    @property
    def badness(self) -> tuple[int, int, int]:
        return len(self.errors), len(self.unbuilt), len(self.flaws)


@dataclass(frozen=True)
class Validator:
    brief: Brief
    folder: Path
    """A temporary one."""

    def validate(self, draft: Draft) -> Validation:
        new = new_set(draft, self.brief)
        if not (new.scenarios or new.triggers):
            return Validation(None, ["There is no scenario."] if self.brief.fewest_scenarios else [])
        texts = new.texts()
        write_together(
            {self.folder / name: text.encode(errors="replace") for name, text in texts.items()}, durable=False
        )
        try:
            suite = load_suite(Target(self.brief.skill.path, self.folder))
            lacking = list(_lacking_setup(suite)) if suite.scenarios else []
        except InvalidInput as error:
            places = ((_owner(texts.get(each.file.name, ""), each.line), each.message) for each in error.problems)
            errors = (f"{owner}: {message}" if owner else message for owner, message in places)
            return Validation(None, list(dict.fromkeys(errors)))
        except UsageError as error:
            return Validation(None, str(error).splitlines())
        flaws = [*lint(suite, format_named(suite.format)), *self._gaps(suite, new), *lacking]
        return Validation(suite, [], flaws)

    def salvaged(self, draft: Draft) -> tuple[Draft, list[str]]:
        """The draft without each scenario and row that does not load, and their names."""
        bare = draft.replace(should_fire=[], should_not_fire=[], near_misses=[])
        rows, scenarios = [], []
        for scenario in draft.scenarios:
            alone = bare.replace(scenarios=[scenario], rows=[_ANY_ROW])
            if self.validate(alone).suite:
                scenarios.append(scenario)
        names = {plain_name(each.name) for each in scenarios}
        for row in draft.rows:
            narrowed = row.replace(scenarios=[name for name in row.scenarios if plain_name(name) in names])
            is_orphan = bool(row.scenarios) and not narrowed.scenarios
            if scenarios and not is_orphan and self.validate(bare.replace(scenarios=scenarios, rows=[narrowed])).suite:
                rows.append(narrowed)
        scored = {plain_name(name) for row in rows for name in row.scenarios or names}
        kept = draft.replace(scenarios=[each for each in scenarios if plain_name(each.name) in scored], rows=rows)
        lost = [f"the scenario '{each.name}'" for each in draft.scenarios if each not in kept.scenarios]
        kept_rows = {row.name for row in rows}
        for row in (row for row in draft.rows if row not in rows):
            lost.append(
                f"the row '{row.name}' in some of its scenarios" if row.name in kept_rows else f"the row '{row.name}'"
            )
        return kept, lost

    def _gaps(self, suite: Suite, new: NewSet) -> Iterator[str]:
        if len(suite.scenarios) < self.brief.fewest_scenarios:
            yield f"The draft has {count(len(suite.scenarios), 'scenario')}, and a set needs {self.brief.fewest_scenarios}."
        if unscored := [
            case.name for case in suite.scenarios if not any(row.is_quality for row in suite.rows_for(case))
        ]:
            yield f"Only gates apply to {listed(unscored)}. Add a row that tests what the skill adds."
        if self.brief.wants_triggers and not any(group.kind == "should_fire" for group in new.triggers):
            yield "There is no trigger prompt that should fire."


def _lacking_setup(suite: Suite) -> Iterator[str]:
    """What the scenarios' own setup should supply. Flags are left to the author."""
    plain = Settings.of(trust=True, only="scenarios", project_rules=False)
    plan, agent = make_plan(suite, plain), agent_for(plain)
    yield from (warning for warning in advance_warnings(plan, agent) if "`yaml setup`" in warning)
    for case in plan.scenarios:
        offered = agent.make_trial(plan, case, plan.arm_named(plan.focus)).tools
        for row in suite.rows_for(case):
            if isinstance(row.check, ToolUsed) and row.check.tool not in offered:
                yield f"'{row.name}' looks for {row.check.tool}, which is not among the `tools` of '{case.name}'."


def _owner(text: str, line: int | None) -> str:
    """The scenario or row that a line of a drafted file belongs to. The model never sees those files."""
    found = (_CONTEXT_LINE.match(each) for each in reversed(text.split("\n")[: line + 1 if line else 0]))
    return next((f"'{match[1] or match[2]}'" for match in found if match), "")
