"""The obstacles that the skill's files foretell. A model seldom calls a tool that it lacks, so no trial may show them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import get_args

from skill_eval.agents.protocol import Agent
from skill_eval.agents.team import member_of
from skill_eval.content.shell import commands_in
from skill_eval.core.case import Case
from skill_eval.core.obstacle import Activities, LackingTool, ObstacleKind
from skill_eval.core.plan import Plan
from skill_eval.core.suite import DEFAULT_KIND
from skill_eval.core.trial import Trial
from skill_eval.core.wording import listed
from skill_eval.engine.blockers import plan_warnings
from skill_eval.engine.notices import agent_notices
from skill_eval.obstacles import known
from skill_eval.obstacles.instructions import Instructions, read_instructions
from skill_eval.obstacles.machine import Machine
from skill_eval.obstacles.remedies import Missing, remedy_for
from skill_eval.obstacles.scripts import Need, programs_in
from skill_eval.obstacles.skill_files import SkillFiles, mentions
from skill_eval.obstacles.supplies import Supplies

_SHOWN = 4
_BUILTINS = ("cd", "echo", "pwd", "export", "set", "test", "true")
_HAS_A_CHOICE = re.compile(r"\b(if|case) |\|\|| / ")


@dataclass(frozen=True)
class Foreseen:
    missing: Missing
    skill: str
    """The skill that needs it, which matters in a plugin."""
    used_by: tuple[str, ...] = ()
    """The scripts or programs that need it. Empty for a tool."""
    is_announced: bool = False
    """Whether the agent has its own warning about it."""


@dataclass
class _Skill:
    name: str
    files: SkillFiles
    main: str

    @cached_property
    def instructions(self) -> Instructions:
        return read_instructions(self.files.files[self.main].text())

    @cached_property
    def activities(self) -> Activities:
        scripts, found = self.files.scripts_to_run(self.main), self.instructions
        runs = f"has the script {scripts[0].path}" if scripts else ""
        if not runs and found.commands:
            programs = (name for script in found.commands for name in programs_in(script) if name not in _BUILTINS)
            runs = f"has the agent run {next(programs, 'commands')}"
        return Activities(
            runs=runs,
            writes=f"has the agent write {found.written_file}" if found.written_file else "",
            delegates="has the agent start subagents" if found.delegates else "",
            orders=tuple(found.orders),
            declared_tools=tuple(found.declared_tools),
        )

    @cached_property
    def needs(self) -> dict[Need, list[str]]:
        """What its scripts and commands need, with the names of those that do."""
        found = defaultdict(list)
        for script in self.files.scripts_to_run(self.main):
            # A script that declares its packages gets them with --trust, which has a warning of its own.
            if script.inline_dependencies is None and mentions(self.files.prose, script.stem):
                for need in self.files.needs_of(script):
                    found[need].append(script.name)
        certain = (command for command in self.instructions.commands if not _HAS_A_CHOICE.search(command))
        for name in (name for command in certain for name in programs_in(command)):
            if name not in ("uv", "uvx") or all(script.inline_dependencies is None for script in self.files.scripts):
                found[Need("program", name)].append(name)
        return found

    @cached_property
    def hosts(self) -> dict[str, str]:
        """The hosts that its commands download from, with the program that does."""
        commands = (words for script in self.instructions.commands for words in commands_in(script))
        return {
            url[1].lower(): words[0]
            for words in commands
            for word in words
            if words[0] in ("curl", "wget") and (url := re.match(r"https?://([\w.-]+\.[A-Za-z]+)(?:[:/?]|$)", word))
        }


def looks_for_obstacles(plan: Plan) -> bool:
    """Reviews and replays narrow their tools on purpose."""
    return plan.suite.kind == DEFAULT_KIND and plan.suite.subject is not None


class Foresight:
    def __init__(self, plan: Plan, agent: Agent, supplies: Supplies, arm: str = "") -> None:
        """It is about the arm under test, unless `arm` names another."""
        self._plan, self._agent, self._supplies = plan, agent, supplies
        self._arm = plan.arm_named(arm or plan.focus)
        subject = self._arm.subject
        files = SkillFiles(subject.files if subject else {})
        mains = [PurePosixPath(path) for path in files.files if PurePosixPath(path).name == "SKILL.md"]
        if subject and subject.kind == "skill":
            self.skills = [_Skill(subject.name, files, "SKILL.md")] if "SKILL.md" in files.files else []
        else:
            self.skills = [_Skill(main.parent.name or plan.suite.name, files, str(main)) for main in mains]

    def of(self, case: Case) -> list[Foreseen]:
        """What the arm is likely to lack in that scenario, apart from what the scenario expects."""
        if self._plan.agent.pastes_files:
            return []  # it has no tools, and no setup would give it any
        trial = cache(lambda: self._agent.make_trial(self._plan, case, self._arm))  # seldom needed
        found: list[Foreseen] = []
        for skill in self.skills:
            wants_shell = False
            for tool in self._agent.lacking_tools(case, skill.activities):
                foreseen = None if tool.name in trial().tools else self._tool(tool, skill, case, trial())
                if foreseen and not foreseen.missing.is_expected_in(case):
                    found.append(foreseen)
                    wants_shell = wants_shell or tool.is_shell
            if (skill.needs or skill.hosts) and (wants_shell or trial().runs_commands):
                found += [
                    each for each in self._needed_by_commands(skill, case) if not each.missing.is_expected_in(case)
                ]
        return found

    def _tool(self, tool: LackingTool, skill: _Skill, case: Case, trial: Trial) -> Foreseen | None:
        need = f"{skill.name} {tool.why}" if tool.why else "the set asks for it"
        missing: Missing | None = Missing("tool", tool.name, "", tool=tool.name)
        if tool.server:
            missing = self._supplies.mcp_tool(tool.name, tool.server, case, trial)
        if missing is None:
            return None
        problem = f"Trials lack {tool.name}, though {need}."
        return Foreseen(replace(missing, problem=problem), skill.name, is_announced=not tool.why)

    def _needed_by_commands(self, skill: _Skill, case: Case) -> Iterator[Foreseen]:
        settings = self._plan.settings
        for need, users in () if settings.execution.cluster else skill.needs.items():
            if self._supplies.was_own_module(need, skill.files):
                continue
            if self._is_lacking(need, case) and (missing := self._supplies.missing(need, case, skill.files)):
                user = skill.name if users[0] == need.name else users[0]
                problem = f"Trials lack the {missing.kind} {need.name}, which {user} needs."
                yield Foreseen(replace(missing, problem=problem), skill.name, tuple(users))
        for host, program in skill.hosts.items() if settings.permissions.sandbox else ():
            if not any(fnmatchcase(host, each) for each in case.environment.hosts):
                problem = f"{skill.name} has the agent contact {host}, which the sandbox blocks."
                yield Foreseen(Missing("host", host, problem, {"network": (host,)}), skill.name, (program,))

    def _is_lacking(self, need: Need, case: Case) -> bool:
        return self._is_real(need) and not self._supplies.trial_has(need, case)

    def _is_real(self, need: Need) -> bool:
        """A word in a command may be a placeholder, and python3 will do for python."""
        if need.kind != "program":
            return True
        if self._supplies.machine.trial_has_program(f"{need.name}3"):
            return False
        return need.name in known.PROGRAMS or self._supplies.author_has(need)


def advance_warnings(plan: Plan, agent: Agent) -> list[str]:
    """What the trials will go without, as far as that can be known before anything is spent."""
    return [*agent_notices(plan), *setup_warnings(plan, agent)]


def setup_warnings(plan: Plan, agent: Agent) -> list[str]:
    """Those of the advance warnings that no finding says again."""
    warnings = _warnings_on(plan, agent)
    for other in plan.others:
        found = _warnings_on(other, member_of(agent, other.agent.name))
        warnings += [f"On {other.agent.program}: {warning}" for warning in found if warning not in warnings]
    return warnings


def _warnings_on(plan: Plan, agent: Agent) -> list[str]:
    warnings = list(plan_warnings(plan, agent))
    if not looks_for_obstacles(plan) or not plan.scenarios:
        return warnings
    foresight = Foresight(plan, agent, Supplies(plan, Machine(plan)))
    if plan.agent.pastes_files:
        needy = [each for each in foresight.skills if each.activities.runs or each.activities.writes]
        for skill in needy[:1]:
            does = skill.activities.runs or skill.activities.writes
            warnings.append(
                f"{skill.name} {does}, but the {plan.agent.label} has no tools. Rows that need them will fail."
            )
    by_case = {case.name: [each for each in foresight.of(case) if not each.is_announced] for case in plan.scenarios}
    if things := {(each.missing.kind, each.missing.what): each for found in by_case.values() for each in found}:
        missing = {name: [each.missing for each in found] for name, found in by_case.items() if found}
        warnings.append(" ".join([*_problems(list(things.values())), remedy_for(plan, agent, missing)]))
    return [*warnings, *_unknown_kinds(plan)]


def _problems(things: Sequence[Foreseen]) -> list[str]:
    """A sentence for each tool, and one for all that the scripts and commands need."""
    sentences = [each.missing.problem for each in things if not each.used_by][:_SHOWN]
    others = [each for each in things if each.used_by]
    if len(others) > 1:
        names = listed([each.missing.what for each in others], most=2 * _SHOWN)
        return [*sentences, f"Trials lack {names}, which the skill's scripts or commands need."]
    return [*sentences, *(each.missing.problem for each in others)]


def _unknown_kinds(plan: Plan) -> Iterator[str]:
    kinds = get_args(ObstacleKind)
    for entry in dict.fromkeys(each for case in plan.scenarios for each in case.expected_obstacles):
        kind, colon, _ = entry.partition(":")
        if colon and kind.strip().casefold() not in kinds:
            yield f"'{entry}' in expect_obstacles has no effect. The kinds are {listed(kinds, len(kinds))}."
