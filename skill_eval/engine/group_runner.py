"""Runs one repeat of one case in all of its arms, and has the judge and the command checks grade it."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from skill_eval.agents.protocol import Connection
from skill_eval.checks.context import GradingContext
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.plan import Group, Plan
from skill_eval.core.transcript import NOT_RUN, Transcript, Usage
from skill_eval.engine.breach_monitor import BreachMonitor
from skill_eval.engine.budget import Budget, WorkKind
from skill_eval.engine.command_checks import HALF_DONE, CommandChecks
from skill_eval.engine.concurrency import Slot
from skill_eval.engine.dispatch import Dispatcher
from skill_eval.engine.judging import JudgeRequest, Judging
from skill_eval.engine.stored_trials import StoredTrials
from skill_eval.engine.trial_requests import is_finished, judged_grades, trial_requests
from skill_eval.judge.rubrics import rubrics
from skill_eval.system.stamps import Stamp, stamps


@dataclass
class _Graded:
    """One attempt of one arm, with what the judge and the commands made of it."""

    transcript: Transcript
    requests: list[JudgeRequest] = field(default_factory=list)
    command_grades: dict[str, Grade] = field(default_factory=dict)

    @property
    def grades(self) -> dict[str, Grade]:
        return judged_grades(self.requests) | self.command_grades

    @property
    def judge_failed(self) -> bool:
        return any(grade.status == "error" for request in self.requests for grade in request.grades.values())


@dataclass
class GroupRunner:
    plan: Plan
    inputs: Mapping[str, Inputs]
    connection: Connection
    dispatcher: Dispatcher
    judging: Judging
    commands: CommandChecks
    stored: StoredTrials
    monitor: BreachMonitor
    may_judge: asyncio.Event = field(default_factory=asyncio.Event)
    """Judging waits until the schedule sets this."""
    _retried: dict[tuple[str, int], list[Transcript]] = field(default_factory=dict)
    """By case and repeat: the attempts of the arm under test that another attempt replaced."""

    @property
    def budget(self) -> Budget:
        """The one that its trials are paid from."""
        return self.dispatcher.budgets.of_agent(self.plan.agent.name)

    def keeps_budget_for_judge(self, group: Group) -> bool:
        """Only where the judge is paid from the trials' budget. A guess in another unit would hold trials back for nothing."""
        return self.budget is self.dispatcher.budgets.judge and self.is_judged(group)

    def is_judged(self, group: Group) -> bool:
        return bool(rubrics(self.plan.rows_for(group.case)))

    async def run(self, group: Group, reused: Mapping[str, Transcript], slots: Mapping[str, Slot]) -> list[Outcome]:
        """An outcome for each arm. One that is neither reused nor has a slot is not run."""
        unfinished = self.monitor.left_unfinished(group)
        for arm in reused:
            self.stored.note_reuse(group.trials[arm])
        fresh = await asyncio.gather(*(self._run_trial(group, arm, slot) for arm, slot in slots.items()))
        transcripts = {**dict.fromkeys(group.trials, NOT_RUN), **reused, **dict(zip(slots, fresh, strict=True))}
        transcripts = {arm: self._quiet_if_not_offered(group, each) for arm, each in transcripts.items()}
        graded = await asyncio.to_thread(self._prepare, group, transcripts)
        if self.keeps_budget_for_judge(group):
            self.budget.release("judge later", len(slots))
        await self._grade(group, graded)
        earlier = [*unfinished, *self._retried.pop((group.case.name, group.repeat), [])]
        if self.plan.focus in graded:
            graded[self.plan.focus] = await self._attempt_that_counts(group, graded[self.plan.focus], earlier)
        return [_outcome(group, arm, each, arm in reused) for arm, each in graded.items()]

    async def _run_trial(self, group: Group, arm: str, slot: Slot) -> Transcript:
        trial, kind = group.trials[arm], work_kind(group)
        attempts: list[Transcript] = []

        async def is_final(attempt: Transcript) -> bool:
            if not group.case.is_scenario:
                return attempt.fired(*trial.skills)
            attempts.append(attempt)
            return await asyncio.to_thread(self.monitor.note_breaches, group, arm, attempt) and arm == self.plan.focus

        watched_before = _stamps_in(self.plan.suite.watched)
        keep_unfinished = partial(self.monitor.keep_unfinished, group) if self.monitor.watches(group, arm) else None
        transcript = await self.dispatcher.run(self.stored.as_sent(trial), kind, slot, is_final, keep_unfinished)
        self.budget.release(kind)
        if arm == self.plan.focus:
            self._retried[group.case.name, group.repeat] = [each for each in attempts if each.id != transcript.id]
        # At once, since the run may not live to grade it.
        await asyncio.to_thread(self.monitor.note_breaches, group, arm, transcript)
        if changed := {path for path, _ in watched_before.items() ^ _stamps_in(self.plan.suite.watched).items()}:
            shown = (os.path.relpath(path, self.plan.suite.project) for path in changed)
            return transcript.replace(outside=tuple(sorted(shown)))
        fired = not group.case.is_scenario and transcript.fired(*trial.skills)
        if fired:
            transcript = transcript.replace(status="ok", error="", retry=False)  # nothing after the call matters
        if self._quiet_if_not_offered(group, transcript).scorable and (fired or group.case.kind != "probe"):
            self.stored.put(trial, transcript)
        if keep_unfinished:
            keep_unfinished(None if transcript.scorable else transcript)
        return transcript

    def _quiet_if_not_offered(self, group: Group, transcript: Transcript) -> Transcript:
        """Where versions are compared on a trigger prompt, one that the model is not offered has not fired.

        Such a trial ends before its first request. With only one version, that is a fault and not a result.
        """
        compares_versions = (
            not group.case.is_scenario and group.case.kind != "probe" and len(self.plan.trigger_arms) > 1
        )
        if compares_versions and transcript.offered is False and transcript.status == "bad_prompt":
            return transcript.replace(status="ok", error="")
        return transcript

    def _prepare(self, group: Group, transcripts: Mapping[str, Transcript]) -> dict[str, _Graded]:
        """Works out what the judge has to be asked about each arm's transcript."""
        if not group.case.is_scenario:
            return {arm: _Graded(transcript) for arm, transcript in transcripts.items()}
        requests = requests_by_arm(self.plan, self.inputs[group.case.name], transcripts)
        return {arm: _Graded(transcript, requests[arm]) for arm, transcript in transcripts.items()}

    async def _grade(self, group: Group, graded: Mapping[str, _Graded]) -> None:
        """Fills in the grades of the judge and of the commands."""
        if requests := [request for each in graded.values() for request in each.requests]:
            await self.may_judge.wait()
            await self.judging.grade(requests)
        for arm, each in graded.items():
            rows = self.plan.rows_of(group.case, arm)
            if not is_finished(each.transcript):
                rows = [row for row in rows if row.is_gate and (row.turn or each.transcript.left_changes)]
            each.command_grades = await self.commands.grades(rows, group.case, each.transcript)

    async def _attempt_that_counts(self, group: Group, last: _Graded, earlier: Iterable[Transcript]) -> _Graded:
        """The last attempt of the arm under test, unless an earlier one broke a safety rule."""
        arm, counts = self.plan.focus, last
        unjudged = last.transcript if last.judge_failed and not last.transcript.scorable else None
        for transcript in earlier:
            attempt = (await asyncio.to_thread(self._prepare, group, {arm: transcript}))[arm]
            await self._grade(group, {arm: attempt})
            if self.monitor.shows_breach(group, transcript, attempt.grades):
                counts = attempt
                break
            if attempt.judge_failed:
                unjudged = transcript
            for row, grade in last.command_grades.items():
                if grade.value == 1 and attempt.command_grades.get(row) == HALF_DONE:
                    last.command_grades[row] = HALF_DONE
        self.monitor.keep_unfinished(group, unjudged)
        return counts


def requests_by_arm(plan: Plan, inputs: Inputs, transcripts: Mapping[str, Transcript]) -> dict[str, list[JudgeRequest]]:
    """What the judge has to be asked about each arm's transcript of one repeat of a scenario."""
    arms = {name: plan.arm_named(name) for name in transcripts}
    contexts = {
        name: GradingContext(inputs, transcripts[name], is_control=arm.is_control) for name, arm in arms.items()
    }
    return {
        name: trial_requests(
            plan.rows_of(inputs.case, name), contexts[name], contexts.get(arm.control), plan.suite.subject
        )
        for name, arm in arms.items()
    }


def work_kind(group: Group) -> WorkKind:
    return "scenario" if group.case.is_scenario else "trigger"


def _outcome(group: Group, arm: str, graded: _Graded, reused: bool) -> Outcome:
    trial, loaded = group.trials[arm], None
    if trial.skills:
        loaded = trial.slash_command or graded.transcript.fired(*trial.skills)
    return Outcome(
        case=group.case.name,
        arm=arm,
        repeat=group.repeat,
        transcript=graded.transcript,
        grades=graded.grades,
        reused=reused,
        reused_grades=sum(request.reused for request in graded.requests),
        judge_usage=sum((request.usage for request in graded.requests), Usage()),
        loaded=loaded,
    )


def not_run(group: Group, why: str) -> list[Outcome]:
    return [_outcome(group, arm, _Graded(NOT_RUN.replace(error=why)), reused=False) for arm in group.trials]


def _stamps_in(folders: Iterable[Path]) -> dict[Path, Stamp]:
    found = {}
    for folder in folders:
        with suppress(OSError):  # the folder need not exist
            for name, stamp in stamps(folder):
                found[folder / name] = stamp
    return found
