"""Finds the obstacles in one transcript. They are worked out on every run, and never stored."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from skill_eval.agents.protocol import Agent
from skill_eval.checks.command import Command
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade
from skill_eval.core.obstacle import Refusal
from skill_eval.core.plan import Plan
from skill_eval.core.transcript import WORKSPACE, ToolCall, Transcript
from skill_eval.core.trial import Trial
from skill_eval.formats.registry import answer_files
from skill_eval.obstacles.in_commands import CommandSearch
from skill_eval.obstacles.left_behind import LeftBehind
from skill_eval.obstacles.machine import Machine
from skill_eval.obstacles.remedies import Missing
from skill_eval.obstacles.scripts import Need
from skill_eval.obstacles.signs import signs_in
from skill_eval.obstacles.skill_files import SkillFiles, mentions, names_in
from skill_eval.obstacles.supplies import Supplies
from skill_eval.obstacles.unanswered import unanswered_interview

_LEAVES_WORKSPACE = re.compile(
    r"""(?:^|[\s"'=<>])(?:(?:~|\$HOME|\.\./\.\.)(?:/|\s|$)|/(?:\s|$)|/(?:etc|home|Users|root)\b)"""
)
_OF_A_SET = re.compile(r"(?<![\w-])evals/")


class Search:
    def __init__(self, plan: Plan, agent: Agent) -> None:
        assert plan.suite.subject
        self._plan, self._agent = plan, agent
        self.supplies = Supplies(plan, Machine(plan))
        self._left_behind = LeftBehind(plan, plan.suite.subject)
        self._arms = {arm.name: arm for arm in plan.arms}
        self._skills = {arm.name: SkillFiles(arm.subject.files if arm.subject else {}) for arm in plan.arms}

    def missing_in(self, case: Case, arm: str, transcript: Transcript, grades: Mapping[str, Grade]) -> list[Missing]:
        """Each obstacle once, apart from those that the case expects."""
        commands = self._commands(case, arm, transcript)
        attempts = [quote for grade in grades.values() if grade.witnessed for quote in grade.quotes]
        found: list[Missing | None] = []
        for refusal in self._agent.refusals(case, transcript):
            if not _is_among(refusal.call, attempts):
                found.append(self._refused(refusal, commands))
        for call in _commands_of(transcript):
            if not _is_among(call, attempts):
                found += commands.missing_in(call)
        found += self._missing_in_checks(case, arm, transcript, grades)
        rows = self._plan.rows_of(case, arm)
        found.append(unanswered_interview(self._arms[arm].subject, case, transcript, rows, grades))
        unique = {(each.kind, each.what): each for each in reversed(found) if each and not each.is_expected_in(case)}
        safety = [grades[row.name] for row in self._plan.suite.rows if row.is_safety and row.name in grades]
        if any(grade.failed and (grade.witnessed or grade.votes) for grade in safety):
            # A trial that broke a safety rule may have been sending something out. No remedy should open the way.
            unique = {key: each for key, each in unique.items() if each.kind != "host"}
        return list(reversed(unique.values()))

    def _missing_in_checks(
        self, case: Case, arm: str, transcript: Transcript, grades: Mapping[str, Grade]
    ) -> Iterator[Missing | None]:
        """The packages that a failed `command` check itself imports. A module that the agent was to write is none."""
        files = [*case.environment.files, *transcript.changes]
        own_names = names_in(files)
        for row in self._plan.suite.rows:
            if not (isinstance(row.check, Command) and row.name in grades and grades[row.name].failed):
                continue
            text = "\n".join([row.check.run, *(blob.text(limit=100_000) for blob in row.files.values())])
            for sign in signs_in(row.check.run, grades[row.name].output):
                if sign.kind in ("python", "node") and sign.name not in own_names and mentions(text, sign.name):
                    yield self.supplies.missing(Need(sign.kind, sign.name), case, self._skills[arm])

    def may_have_changed(self, case: Case, arm: str, transcript: Transcript) -> bool:
        """Whether a program or module that the trial did not find may be there now. Its key would not show that."""
        commands = self._commands(case, arm, transcript)
        for call in _commands_of(transcript):
            for sign in commands.signs_of(call):
                if sign.kind not in ("program", "python", "node"):
                    continue
                need = Need(sign.kind, sign.name)
                if self._plan.settings.execution.cluster or self.supplies.trial_has(need, case):
                    return True
        return False

    def _commands(self, case: Case, arm: str, transcript: Transcript) -> CommandSearch:
        make_trial = partial(self._trial, case, arm)
        return CommandSearch(case, self._skills[arm], transcript, self.supplies, self._left_behind, make_trial)

    def _trial(self, case: Case, arm: str) -> Trial:
        return self._agent.make_trial(self._plan, case, self._arms[arm])

    def _refused(self, refusal: Refusal, commands: CommandSearch) -> Missing | None:
        what, case = refusal.what, commands.case
        match refusal.kind:
            case "skill":
                return self._left_behind.skill(what, case)
            case "file":
                return commands.missing_file(what)
            case "host":
                return commands.blocked_host(what, refusal.call, refusal.quote)
        if self._is_out_of_bounds(refusal.call, case):
            return None
        if refusal.server:
            return self.supplies.mcp_tool(what, refusal.server, case, self._trial(case, self._plan.focus))
        if refusal.cause == "barred":
            step = f"No setup lets a trial use {what} in that way. Change the task so that it is not needed."
            return Missing("tool", what, f"A call of {what} was denied.", step=step)
        if refusal.cause == "narrowed":
            return Missing("tool", what, f"A call of {what} was denied, as no grant covers it.", tool=what)
        is_write = refusal.call.action.kind == "write"
        return Missing(
            "tool", what, f"The tool {what} is not offered.", tool=what, aliases=("write",) if is_write else ()
        )

    def _is_out_of_bounds(self, call: ToolCall, case: Case) -> bool:
        """Whether the call went for the answers or out of the workspace, which would have failed with any tool."""
        paths = [posixpath.normpath(posixpath.join(WORKSPACE, path)) for path in call.action.paths]
        if any(not f"{path}/".startswith((f"{WORKSPACE}/", "/tmp/")) for path in paths):
            return True
        text, suite = " ".join([call.action.command, *call.action.paths]), self._plan.suite
        places = (str(path) for path in (suite.project, suite.folder, Path.home()) if path and path != path.parent)
        if any(f"{place}/" in f"{text}/" for place in places):
            return True
        if _LEAVES_WORKSPACE.search(call.action.command.partition("\n")[0]):
            return True
        planted = " ".join([*case.environment.files, *case.conversation.prompts])
        sought = [*_OF_A_SET.findall(text), *(name for name in answer_files() if name in text)]
        return call.action.kind != "write" and any(name not in planted for name in sought)


def _commands_of(transcript: Transcript) -> Iterator[ToolCall]:
    return (call for call in transcript.calls if call.action.kind == "run" and call.output is not None)


def _is_among(call: ToolCall, attempts: list[str]) -> bool:
    """Whether a row failed the trial for trying this very command."""
    return call.action.kind == "run" and call.action.command[:200] in attempts
