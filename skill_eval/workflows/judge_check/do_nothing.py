"""Grades an agent that does nothing on every scenario, with the code that grades a run."""

import asyncio
from collections.abc import Collection, Mapping

from skill_eval.agents.protocol import Agent
from skill_eval.checks.base import NO_ANSWER
from skill_eval.checks.command import Command
from skill_eval.checks.context import GradingContext
from skill_eval.checks.judged import Judged, is_pairwise
from skill_eval.content.inputs import Inputs
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.keys import case_digest
from skill_eval.core.plan import Plan, SharedInputs
from skill_eval.core.row import Row
from skill_eval.core.settings import Permissions, Settings
from skill_eval.core.suite import TREATMENT, Arm, Suite
from skill_eval.engine.command_checks import CommandChecks
from skill_eval.engine.grading import grade_all
from skill_eval.engine.judging import JudgeRequest
from skill_eval.engine.plan import build_plan, choose_cases
from skill_eval.engine.trial_requests import judged_grades, trial_requests
from skill_eval.execution.sandbox import why_no_sandbox
from skill_eval.judge.made_up_trials import silent_trial
from skill_eval.workflows.judge_check.requests import SharedRequests

NOT_GRADED = Grade(status="unknown", reason="It needs a command, a script or an input that was not at hand.")
NO_CONTROL = Grade(status="unknown", reason="It depends on the answer without the skill, which only a run has.")


def may_run_commands(permissions: Permissions) -> bool:
    return permissions.trust and not (permissions.sandbox and why_no_sandbox())


class DoNothingAgent:
    """One silent trial of each scenario. Gates are Unknown on such a trial, so nothing is asked or run for them."""

    def __init__(
        self,
        suite: Suite,
        settings: Settings,
        agent: Agent,
        inputs: Mapping[str, Inputs],
        unprepared: Collection[str],
        shared: SharedRequests,
    ) -> None:
        self.plan = _plan(suite, settings, agent)
        self._inputs, self._unprepared, self._permissions = inputs, unprepared, settings.permissions
        # A command's stored grade is found by the transcript's id, so that has to change with the scenario.
        self._trials = {
            case.name: silent_trial(case).replace(id=f"nothing done in {case_digest(case)}") for case in self.plan.cases
        }
        self._requests = {
            case.name: [shared.add(each) for each in self._requests_for(case)] for case in self.plan.cases
        }

    async def outcomes(self, commands: CommandChecks) -> list[Outcome]:
        """The graded trials, once the shared requests have been sent."""
        outcomes = await asyncio.gather(*(self._outcome(case, commands) for case in self.plan.cases))
        graded = grade_all(self.plan, self._inputs, outcomes)
        return [self._without_files(each) if each.case in self._unprepared else each for each in graded]

    def _quality_rows(self, case: Case) -> list[Row]:
        return [row for row in self.plan.rows_of(case, TREATMENT) if row.is_quality]

    def _requests_for(self, case: Case) -> list[JudgeRequest]:
        context = GradingContext(self._inputs[case.name], self._trials[case.name])
        wanted = {row.name for row in self._quality_rows(case)}
        requests = trial_requests(self.plan.rows_of(case, TREATMENT), context, None, self.plan.suite.subject)
        return [request for request in requests if not wanted.isdisjoint(request.checks)]

    async def _outcome(self, case: Case, commands: CommandChecks) -> Outcome:
        trial, rows = self._trials[case.name], self._quality_rows(case)
        grades = judged_grades(self._requests[case.name])
        if case.name in self.plan.compared:
            grades |= {row.name: NO_CONTROL for row in rows if is_pairwise(row)}
        if command_rows := [row for row in rows if isinstance(row.check, Command)]:
            if may_run_commands(self._permissions) and case.name not in self._unprepared:
                grades |= await commands.grades(command_rows, case, trial)
            else:
                grades |= {row.name: NOT_GRADED for row in command_rows}
        return Outcome(case=case.name, arm=TREATMENT, repeat=0, transcript=trial, grades=grades)

    def _without_files(self, outcome: Outcome) -> Outcome:
        """The outcome without the grades that the files which its workspace lacks could change."""
        unsure = [
            row.name
            for row in self._quality_rows(self._inputs[outcome.case].case)
            if _may_read_files(row) and not outcome.grades[row.name].reason.endswith(NO_ANSWER.reason)
        ]
        return outcome.replace(grades=outcome.grades | dict.fromkeys(unsure, NOT_GRADED))


def rows_not_graded(outcomes: Collection[Outcome]) -> set[str]:
    grades = (item for outcome in outcomes for item in outcome.grades.items())
    return {row for row, grade in grades if grade.reason.endswith(NOT_GRADED.reason)}


def _may_read_files(row: Row) -> bool:
    return not isinstance(row.check, Judged) or row.check.file is not None


def _plan(suite: Suite, settings: Settings, agent: Agent) -> Plan:
    """The plan of a run of every scenario, with only the arm under test."""
    whole = Settings.of(only="scenarios", trials=1, ablation=settings.comparison.ablation)
    arms = [Arm(name=TREATMENT, subject=suite.subject)]
    return build_plan(suite, whole, agent, choose_cases(suite, whole, agent), arms, SharedInputs())
