"""The one run loop: launches each group's arms together, and has them judged while others still run."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from skill_eval.grading.judge import rubrics
from skill_eval.grading.rules import open_question
from skill_eval.grading.scene import Inputs, Scene
from skill_eval.model.grade import Grade, Outcome
from skill_eval.model.keys import trial_key
from skill_eval.model.measurement import Group, Plan
from skill_eval.model.suite import CONTROL
from skill_eval.model.trial import NOT_RUN, Transcript, Trial, Usage
from skill_eval.pipeline.breaches import Breaches
from skill_eval.pipeline.budget import Work
from skill_eval.pipeline.commands import HALF_DONE, Commands
from skill_eval.pipeline.dispatch import Dispatcher
from skill_eval.pipeline.judging import Judging, Matter, matters_of
from skill_eval.pipeline.lookout import Lookout
from skill_eval.pipeline.served import Served
from skill_eval.pipeline.slots import Ticket
from skill_eval.running.access import Access, cli_version
from skill_eval.store import Store
from skill_eval.system.disk import stamps

PROBES = 3
GROUPS_AHEAD = 2


@dataclass
class Progress:
    total: int
    done: int = 0
    reused: int = 0
    lost: int = 0
    cost_usd: float | None = 0
    """None for a local model."""


@dataclass
class Schedule:
    plan: Plan
    inputs: dict[str, Inputs]
    access: Access
    dispatcher: Dispatcher
    judging: Judging
    store: Store
    breaches: Breaches
    report: Callable[[Progress], None]
    dead_axis: str | None = None
    notes: list[str] = field(default_factory=list)
    _outcomes: dict[tuple[str, int, str], Outcome] = field(default_factory=dict)
    _retried: dict[tuple[str, int], list[Transcript]] = field(default_factory=dict)
    """By case and repeat: the attempts of the focus arm that another replaced."""
    _launched: asyncio.Event = field(default_factory=asyncio.Event)
    _waiting: deque[Ticket] = field(init=False)
    _progress: Progress = field(init=False)
    _version: str = field(default_factory=cli_version)
    _commands: Commands = field(init=False)
    _lookout: Lookout = field(init=False)

    def __post_init__(self) -> None:
        self._progress = Progress(self.plan.trial_count)
        # Under a limit on requests, the next groups start their processes while they wait.
        ahead = (self.plan.settings.jobs or 0) > GROUPS_AHEAD * 2 and self.dispatcher.may_overlap
        self._waiting = deque(maxlen=1 + GROUPS_AHEAD * ahead)
        self._commands = Commands(self.plan.suite, self.plan.settings)
        self._lookout = Lookout(self.plan, self.inputs, self.access, self.store, self.breaches, self._key)

    async def run(self) -> list[Outcome]:
        """An outcome for every planned trial. Only the grades of the judge and of commands are filled in."""
        self._tick(0)
        scenarios = [group for group in self.plan.groups if group.case.is_scenario]
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._sweep(scenarios, tasks))
                tasks.create_task(self._trigger_sweep(tasks))
        except asyncio.CancelledError:  # Ctrl-C: precommit has to know of a breach without another run
            for group in scenarios:
                self._lookout.left_unfinished(group)
            raise
        groups = [*self.plan.groups, *filter(None, [self.plan.probe])]
        planned = [
            (self._outcomes[g.case.name, g.repeat, arm], trial) for g in groups for arm, trial in g.trials.items()
        ]
        served = Served(self.plan, self.access, [outcome for outcome, _ in planned])
        noted = (note for outcome, _ in planned for note in outcome.transcript.notes)
        self.notes = [*served.notes(), *dict.fromkeys(noted)]
        return [self._void(outcome, trial, served.why_void(outcome)) for outcome, trial in planned]

    def _void(self, outcome: Outcome, trial: Trial, why: str | None) -> Outcome:
        if why is None:
            return outcome
        self.store.drop("trials", self._key(trial))
        return outcome.replace(transcript=outcome.transcript.replace(status="other_model", error=why))

    async def _sweep(self, groups: Sequence[Group], tasks: asyncio.TaskGroup) -> None:
        # A local model reads slowly and remembers only its last prompts. So a case's repeats go in a row, and
        # judging waits until the last is launched.
        local = bool(self.access.local_model)
        for group in sorted(groups, key=lambda group: group.case.name) if local else groups:
            stored = self._stored(group)
            tasks.create_task(self._finish(group, stored, await self._admit(group, stored)))
        self._launched.set()

    async def _trigger_sweep(self, tasks: asyncio.TaskGroup) -> None:
        if (probe := self.plan.probe) is None:
            return None
        groups = [group for group in self.plan.groups if not group.case.is_scenario]
        for attempt in range(PROBES):
            self._progress.total += bool(attempt)
            stored = self._stored(probe)
            (transcript,) = await self._finish(probe, stored, await self._admit(probe, stored))
            if transcript.fired(*self.plan.skills_of(probe.case)):
                return await self._sweep(groups, tasks)
            if not transcript.scorable:
                break
        if transcript.status == "unlisted":
            self.dead_axis = transcript.error
        elif transcript.offered is False:
            self.dead_axis = "Claude Code does not offer the skill to the model, so it cannot fire."
        elif transcript.scorable:
            self.dead_axis = f"The skill did not fire even when asked for by name, {PROBES} times."
        skipped = NOT_RUN.replace(error=f"The probe that comes before the trigger prompts failed. {transcript.error}")
        for group in groups:
            self._record(group, dict.fromkeys(group.trials, skipped), {}, {}, {})

    def _key(self, trial: Trial) -> str:
        sent = trial.replace(model=self.access.model_id(trial.model))
        return trial_key(sent, self._version, self.access.endpoint, self.plan.settings.cluster)

    def _stored(self, group: Group) -> dict[str, Transcript]:
        trials = group.trials if self.plan.settings.reuse else {}
        found = {arm: self.store.get("trials", self._key(trial), Transcript) for arm, trial in trials.items()}
        return {arm: transcript for arm, transcript in found.items() if transcript}

    async def _admit(self, group: Group, stored: dict[str, Transcript]) -> dict[str, Ticket]:
        """Waits for money and slots for all of the group's missing trials. Returns no tickets if there is no money."""
        budget, slots, kind = self.dispatcher.budget, self.dispatcher.slots, _kind(group)
        missing = [arm for arm in group.trials if arm not in stored]
        judged = len(missing) * self._is_judged(group)
        if judged:
            self.dispatcher.asker.warm_up()
        while missing:
            if self.dispatcher.stop or not await budget.reserve(kind, len(missing), judged):
                self.dispatcher.out_of_money()
                break
            was_overcommitted = budget.overcommitted
            tickets = slots.request(len(missing))
            self._waiting.append(tickets[0])
            await asyncio.wait([self._waiting[0]])
            if was_overcommitted or not budget.overcommitted:
                return dict(zip(missing, tickets, strict=True))
            # Prices rose while it waited for a slot.
            for ticket in reversed(tickets):
                slots.give_back(ticket)
            budget.release(kind, len(missing))
            budget.release("judge later", judged)
        return {}

    def _is_judged(self, group: Group) -> bool:
        return bool(rubrics(self.plan.suite.rows_for(group.case)))

    async def _finish(
        self, group: Group, stored: dict[str, Transcript], tickets: dict[str, Ticket]
    ) -> list[Transcript]:
        unfinished = self._lookout.left_unfinished(group)
        fresh = await asyncio.gather(*(self._trial(group, arm, ticket) for arm, ticket in tickets.items()))
        transcripts = dict.fromkeys(group.trials, NOT_RUN) | stored | dict(zip(tickets, fresh, strict=True))
        matters = await asyncio.to_thread(self._matters, group, transcripts)
        if self._is_judged(group):
            self.dispatcher.budget.release("judge later", len(tickets))
        tested = await self._settle(group, transcripts, matters)
        arm = self.plan.focus
        unjudged = None if transcripts[arm].scorable or not _has_errors(matters.get(arm, [])) else transcripts[arm]
        for attempt in [*unfinished, *self._retried.pop((group.case.name, group.repeat), [])]:
            heard = await asyncio.to_thread(self._matters, group, {arm: attempt})
            commands = (await self._settle(group, {arm: attempt}, heard))[arm]
            # An attempt that broke a safety rule is the trial, whatever the next one did.
            if self._lookout.shows_breach(group, attempt, _grades_of(heard[arm]) | commands):
                transcripts[arm], matters[arm], tested[arm] = attempt, heard[arm], commands
                break
            unjudged = attempt if _has_errors(heard[arm]) else unjudged
            passed = (row for row, grade in tested[arm].items() if grade.value == 1)
            tested[arm] |= {row: HALF_DONE for row in passed if commands.get(row) == HALF_DONE}
        self._lookout.keep_unfinished(group, unjudged)
        self._record(group, transcripts, stored, matters, tested)
        return list(transcripts.values())

    async def _settle(
        self, group: Group, transcripts: dict[str, Transcript], matters: dict[str, list[Matter]]
    ) -> dict[str, dict[str, Grade]]:
        """Has the matters judged, and returns each arm's grades from commands."""
        if asked := [matter for found in matters.values() for matter in found]:
            if self.access.local_model:
                await self._launched.wait()
            await self.judging.settle(asked)
        tested = {}
        for arm, transcript in transcripts.items():
            rows = self.plan.rows_of(group.case, arm)
            if not _is_finished(transcript):
                rows = [row for row in rows if row.is_gate and transcript.changes]
            tested[arm] = await self._commands.grades(rows, group.case, transcript, self.store)
        return tested

    async def _trial(self, group: Group, arm: str, ticket: Ticket) -> Transcript:
        trial, kind, attempts = group.trials[arm], _kind(group), list[Transcript]()

        async def is_final(attempt: Transcript) -> bool:
            if not group.case.is_scenario:
                return attempt.fired(*trial.skills)
            attempts.append(attempt)
            return await asyncio.to_thread(self._lookout.note_breaches, group, arm, attempt) and arm == self.plan.focus

        before, is_watched = stamps(self.plan.suite.watched), self._lookout.watches(group, arm)
        keep = partial(self._lookout.keep_unfinished, group)
        sent = trial.replace(model=self.access.model_id(trial.model))
        transcript = await self.dispatcher.run(sent, kind, ticket, is_final, keep if is_watched else None)
        self.dispatcher.budget.release(kind)
        if arm == self.plan.focus:
            self._retried[group.case.name, group.repeat] = [each for each in attempts if each.id != transcript.id]
        # At once, since the run may not live to grade it.
        await asyncio.to_thread(self._lookout.note_breaches, group, arm, transcript)
        if changed := {path for path, _ in before.items() ^ stamps(self.plan.suite.watched).items()}:
            shown = (os.path.relpath(path, self.plan.suite.project) for path in changed)
            return transcript.replace(outside=tuple(sorted(shown)))
        fired = not group.case.is_scenario and transcript.fired(*trial.skills)
        if fired:
            transcript = transcript.replace(status="ok", error="", retry=False)  # nothing after the call matters
        if transcript.scorable and (fired or group.case.kind != "probe"):
            self.store.put("trials", self._key(trial), transcript)
        if is_watched:
            keep(None if transcript.scorable else transcript)
        return transcript

    def _matters(self, group: Group, transcripts: dict[str, Transcript]) -> dict[str, list[Matter]]:
        if not group.case.is_scenario:
            return {}
        scenes = {
            arm: Scene(self.inputs[group.case.name], t, is_control=arm == CONTROL) for arm, t in transcripts.items()
        }
        matters = {}
        for arm, scene in scenes.items():
            rows = self.plan.rows_of(group.case, arm)
            checks = rubrics(rows) if _is_finished(scene.transcript) else {}
            checks |= {row.name: question for row in rows if (question := open_question(row, scene))}
            matters[arm] = matters_of(scene, scenes.get(CONTROL), checks, self.plan.suite.subject)
        return matters

    def _record(
        self,
        group: Group,
        transcripts: dict[str, Transcript],
        stored: dict[str, Transcript],
        matters: dict[str, list[Matter]],
        tested: dict[str, dict[str, Grade]],
    ) -> None:
        for arm, transcript in transcripts.items():
            trial, heard = group.trials[arm], matters.get(arm, [])
            self._outcomes[group.case.name, group.repeat, arm] = Outcome(
                case=group.case.name,
                arm=arm,
                repeat=group.repeat,
                transcript=transcript,
                grades=_grades_of(heard) | tested.get(arm, {}),
                reused=arm in stored,
                reused_grades=sum(matter.reused for matter in heard),
                judge_usage=sum((matter.usage for matter in heard), Usage()),
                loaded=(trial.slash_command or transcript.fired(*trial.skills)) if trial.skills else None,
            )
            self._progress.lost += not transcript.scorable
        self._progress.reused += len(stored)
        self._tick(len(transcripts))

    def _tick(self, finished: int) -> None:
        self._progress.done += finished
        self._progress.cost_usd = None if self.access.local_model else self.dispatcher.budget.spent_usd
        self.report(self._progress)


def _grades_of(matters: Sequence[Matter]) -> dict[str, Grade]:
    return {row: grade for matter in matters for row, grade in matter.grades.items()}


def _has_errors(matters: Sequence[Matter]) -> bool:
    return any(grade.status == "error" for grade in _grades_of(matters).values())


def _is_finished(transcript: Transcript) -> bool:
    return transcript.scorable and transcript.status != "aborted"


def _kind(group: Group) -> Work:
    return "scenario" if group.case.is_scenario else "trigger"
