"""What a run is going to do, and the rounds of trials in which it does it."""

from pathlib import Path
from typing import Literal

from skill_eval.core.agent import AgentProfile
from skill_eval.core.case import Case
from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Companion, Subject
from skill_eval.core.suite import TREATMENT, Arm, Suite
from skill_eval.core.trial import Trial


class SharedInputs(Record):
    """What every arm gets from the project, besides its case."""

    rules: Tree = {}
    rule_paths: frozenset[Path] = frozenset()
    """The files that decide the project's rules, whether or not they exist."""
    other_skills: tuple[Subject, ...] = ()
    listed_skills: dict[str, tuple[Companion, ...]] = {}
    """By case, the skills that its setup lists, and what those call."""
    prompted_files: dict[str, Tree] = {}
    """By case, those of the subject's shared files that its prompts name too."""
    warnings: tuple[str, ...] = ()
    """About what was taken out, since it holds the subject's text or the answers."""


class Unmeasured(Record):
    """A case that the plan's agent cannot run, or a row on what that agent does not report."""

    kind: Literal["scenario", "trigger prompt", "row"]
    name: str
    why: str


class Plan(Record):
    """What one agent runs. Arms of different agents are never in one plan, so nothing can compare them."""

    suite: Suite
    settings: Settings
    agent: AgentProfile
    arms: tuple[Arm, ...]
    cases: tuple[Case, ...]
    """The suite's cases that the filters left, and that the agent can run."""
    repeats: dict[str, int]
    """The number of trials in each arm, by case. A further round raises it."""
    compared: frozenset[str]
    """The names of the cases that have a control."""
    trigger_arms: frozenset[str] = frozenset({TREATMENT})
    """The names of the arms that get the trigger prompts."""
    shared: SharedInputs
    probe: Case | None
    """A prompt that must load the skill before the trigger prompts are worth running."""
    no_triggers: str | None
    """Why the set's trigger prompts give no score. They run all the same if another version can fire."""
    partial: str | None
    """Why the results will not replace the saved ones; None for a full run."""
    unscored_rows: frozenset[str] = frozenset()
    """Rows that are shown but part of no score: only the subject could pass them, and there is a control."""
    unmeasured: tuple[Unmeasured, ...] = ()
    judge: AgentProfile | None = None
    """The agent that carries questions to the judge; None when no row is judged."""
    others: tuple["Plan", ...] = ()
    """For each --against agent:NAME, the plan that a run on that agent alone would have."""

    @property
    def on_each_agent(self) -> tuple["Plan", ...]:
        return (self, *self.others)

    @property
    def working_agents(self) -> list[AgentProfile]:
        """Every agent that runs trials or judges them."""
        agents = [*(each.agent for each in self.on_each_agent), *([self.judge] if self.judge else [])]
        return list({agent.name: agent for agent in agents}.values())

    @property
    def has_own_judge(self) -> bool:
        """Whether the agent under test judges, for want of the default agent's judge."""
        return self.judge is not None and self.judge.has_unknown_prices

    def why_row_unmeasured(self, row: Row) -> str | None:
        return next((each.why for each in self.unmeasured if (each.kind, each.name) == ("row", row.name)), None)

    @property
    def why_triggers_unmeasured(self) -> str | None:
        """Why the agent can run no trigger prompt, if some were asked for. A free agent has a caveat that says more."""
        is_wanted = self.settings.selection.only != "scenarios" and not self.agent.is_free
        return self.no_triggers if is_wanted and self.no_triggers == self.agent.why_no_triggers else None

    @property
    def unmeasured_scenarios(self) -> list[Case]:
        names = {each.name for each in self.unmeasured if each.kind == "scenario"}
        return [case for case in self.suite.scenarios if case.name in names]

    @property
    def scenarios(self) -> list[Case]:
        return [case for case in self.cases if case.is_scenario]

    @property
    def leaves_out_scenarios(self) -> bool:
        """Whether a filter keeps any of the suite's scenarios from running."""
        return len(self.scenarios) + len(self.unmeasured_scenarios) < len(self.suite.scenarios)

    @property
    def trials(self) -> int:
        """The most repeats that any case has."""
        return max(self.repeats.values())

    @property
    def focus(self) -> str:
        """The name of the arm under test, on which rows and gates are read."""
        return TREATMENT if any(arm.name == TREATMENT for arm in self.arms) else self.arms[-1].name

    @property
    def settled_arms(self) -> list[str]:
        """The names of the arms against which fresh trials confirm a suspected change."""
        comparison, focus = self.settings.comparison, self.arm_named(self.focus)
        if comparison.settle is False or comparison.noise:
            return []
        others = (arm for arm in self.arms if arm.name != focus.name)
        return [arm.name for arm in others if not arm.is_control or (comparison.settle and arm.name == focus.control)]

    @property
    def threshold(self) -> float | None:
        given = self.settings.reporting.threshold
        return self.suite.threshold if given is None else given

    def arms_of(self, case: Case) -> list[Arm]:
        if case.kind == "probe":
            return [self.arm_named(self.focus)]
        if not case.is_scenario:
            return [arm for arm in self.arms if arm.name in self.trigger_arms]
        return [arm for arm in self.arms if not arm.is_control or case.name in self.compared]

    def arm_named(self, name: str) -> Arm:
        return next(arm for arm in self.arms if arm.name == name)

    def subject_of(self, arm: str) -> Subject | None:
        return next((other.subject for other in self.arms if other.name == arm), None)

    def rows_for(self, case: Case) -> list[Row]:
        """The case's rows that the agent can be graded on."""
        rows = self.suite.rows_for(case)
        return [row for row in rows if not self.why_row_unmeasured(row)] if self.unmeasured else rows

    def rows_of(self, case: Case, arm: str) -> list[Row]:
        has_subject = self.subject_of(arm) is not None
        return [row for row in self.rows_for(case) if has_subject or not row.with_only]

    def skills_of(self, case: Case) -> tuple[str, ...]:
        """The skills whose loading counts as the case firing."""
        if case.skill:
            return (case.skill,)
        return self.names_of(self.suite.subject, case) if self.suite.subject else ()

    def names_of(self, subject: Subject, case: Case) -> tuple[str, ...]:
        """The names that load the subject's skills. An alias does not, if another skill's folder has that name."""
        taken = {other.name for other in self.shared.other_skills}
        taken |= {other.name for other in (*subject.companions, *self.shared.listed_skills.get(case.name, ()))}
        return (subject.name,) if subject.alias in taken else subject.skill_names


class Group(Record):
    """One repeat of one case. Its arms are launched together, or not at all."""

    case: Case
    repeat: int
    trials: dict[str, Trial]
    """By arm."""


class Round(Record):
    """Trials that are planned together. The results so far may lead to another round."""

    groups: tuple[Group, ...]
    probe: Group | None = None
    """Runs before the trigger prompts. Only the first round has it."""
    is_confirming: bool = False

    @property
    def all_groups(self) -> tuple[Group, ...]:
        return (*self.groups, self.probe) if self.probe else self.groups

    @property
    def trial_count(self) -> int:
        return sum(len(group.trials) for group in self.all_groups)
