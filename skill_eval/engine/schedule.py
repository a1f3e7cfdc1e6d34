"""The one run loop: launches each group's arms together, as money and slots allow, while earlier ones are judged."""

import asyncio
from collections import deque
from collections.abc import Collection, Sequence

from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Group, Round
from skill_eval.core.transcript import Transcript
from skill_eval.core.trial import Trial
from skill_eval.engine.concurrency import Slot
from skill_eval.engine.group_runner import GroupRunner, not_run, work_kind
from skill_eval.engine.obstacles import Obstacles, TrialId
from skill_eval.engine.progress import Progress, ShowProgress
from skill_eval.engine.served_models import ServedModels

PROBE_ATTEMPTS = 3
GROUPS_AHEAD = 2
"""Under --jobs, this many groups start their processes while they wait for a slot."""
TRIALS_AHEAD = 8
"""This many trials start their processes while the first group runs alone, as far as the limit has room for them."""


class Schedule:
    def __init__(
        self,
        runner: GroupRunner,
        show_progress: ShowProgress,
        obstacles: Obstacles | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`progress` is that of another schedule: an earlier one, or one that runs on another agent."""
        self._obstacles = obstacles
        self._runner, self._plan, self._dispatcher = runner, runner.plan, runner.dispatcher
        self._show_progress, self._progress = show_progress, progress or Progress()
        self._groups: list[Group] = []
        self._outcomes: dict[TrialId, Outcome] = {}
        starts_ahead = (self._plan.settings.limits.jobs or 0) > GROUPS_AHEAD * 2 and self._dispatcher.may_overlap
        self._waiting: deque[Slot] = deque(maxlen=1 + GROUPS_AHEAD if starts_ahead else 1)
        self._failed_probe: Transcript | None = None

    async def run(self, planned: Round) -> None:
        """Runs one round to its end. Trials that the cap or a fault leaves out get an outcome too."""
        self._groups += planned.all_groups
        self._progress.total += planned.trial_count
        self._progress.is_confirming = planned.is_confirming
        await asyncio.sleep(0)  # the other agents' schedules add their trials to the total first
        self._report_progress()
        scenarios = [group for group in planned.groups if group.case.is_scenario]
        triggers = [group for group in planned.groups if not group.case.is_scenario]
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._launch_scenarios(scenarios, tasks))
                tasks.create_task(self._launch_triggers(planned.probe, triggers, tasks))
        except asyncio.CancelledError:  # Ctrl-C: precommit has to know of a breach without another run
            for group in scenarios:
                self._runner.monitor.left_unfinished(group)
            raise

    def results(self) -> tuple[list[Outcome], list[str]]:
        """The outcome of every trial so far, with the grades of the judge and of commands; and notes for the reader."""
        finished = [
            (trial, self._outcomes[group.case.name, group.repeat, arm])
            for group in self._groups
            for arm, trial in group.trials.items()
        ]
        served = ServedModels(self._plan, self._runner.connection, finished)
        notes = [*served.notes(), *dict.fromkeys(note for _, outcome in finished for note in outcome.transcript.notes)]
        return [self._unless_void(trial, outcome, served) for trial, outcome in finished], notes

    def forget(self, trials: Collection[TrialId]) -> None:
        """Takes these trials out of the store."""
        for group in self._groups:
            for arm, trial in group.trials.items():
                if (group.case.name, group.repeat, arm) in trials:
                    self._runner.stored.drop(trial)

    @property
    def cannot_trigger(self) -> str | None:
        """Why the skill did not load for the probe. None if it did, or if a fault got in the way."""
        if (probe := self._failed_probe) is None:
            return None
        if probe.status == "unlisted" or (probe.status == "bad_prompt" and probe.offered is False):
            return probe.error
        if probe.offered is False:
            return f"{self._plan.agent.program} does not offer the skill to the model, so it cannot fire."
        if probe.scorable:
            return f"The skill did not fire even when asked for by name, {PROBE_ATTEMPTS} times."
        return None

    async def _launch_scenarios(self, groups: Sequence[Group], tasks: asyncio.TaskGroup) -> None:
        if self._plan.agent.is_slow_to_read:
            # Such a model remembers only its last prompts, so nothing else may come between a case's repeats.
            groups = sorted(groups, key=lambda group: group.case.name)
            self._runner.may_judge.clear()
        else:
            self._runner.may_judge.set()
        await self._launch(groups, tasks)
        self._runner.may_judge.set()

    async def _launch_triggers(self, probe: Group | None, groups: Sequence[Group], tasks: asyncio.TaskGroup) -> None:
        if probe:
            self._failed_probe = await self._try_probe(probe)
        if self._failed_probe is None:
            await self._launch(groups, tasks)
            return
        why = f"The probe that comes before the trigger prompts failed. {self._failed_probe.error}"
        for group in groups:
            self._record(not_run(group, why))

    async def _try_probe(self, probe: Group) -> Transcript | None:
        """Returns None once the skill has loaded, and otherwise the last attempt."""
        for attempt in range(PROBE_ATTEMPTS):
            if attempt:
                self._progress.total += 1
            reused = self._reusable(probe)
            (outcome,) = await self._finish(probe, reused, await self._admit(probe, reused))
            if outcome.transcript.fired(*self._plan.skills_of(probe.case)):
                return None
            if not outcome.transcript.scorable:
                break
        return outcome.transcript

    async def _launch(self, groups: Sequence[Group], tasks: asyncio.TaskGroup) -> None:
        for number, group in enumerate(groups):
            reused = self._reusable(group)
            runs_alone = not self._runner.budget.has_admitted(work_kind(group))
            slots = await self._admit(group, reused)
            tasks.create_task(self._finish(group, reused, slots))
            if slots and runs_alone:
                self._expect(groups[number + 1 :], min(TRIALS_AHEAD, self._dispatcher.limit.ceiling - len(slots)))

    def _expect(self, groups: Sequence[Group], count: int) -> None:
        """Tells the executor of the next trials that have to be bought."""
        if not self._dispatcher.expect_trials or count <= 0:
            return
        missing: list[Trial] = []
        for group in groups[:count]:
            reused = self._reusable(group)
            missing += [self._runner.stored.as_sent(trial) for arm, trial in group.trials.items() if arm not in reused]
        self._dispatcher.expect_trials(missing[:count])

    def _reusable(self, group: Group) -> dict[str, Transcript]:
        if not self._plan.settings.execution.reuse:
            return {}
        return self._runner.stored.reusable(group, self._obstacles)

    async def _admit(self, group: Group, reused: dict[str, Transcript]) -> dict[str, Slot]:
        """Waits for money and slots for all of the group's missing trials. Returns no slots if there is no money."""
        budget, limit, kind = self._runner.budget, self._dispatcher.limit, work_kind(group)
        missing = [arm for arm in group.trials if arm not in reused]
        judged = len(missing) if self._runner.keeps_budget_for_judge(group) else 0
        if missing and self._runner.is_judged(group):
            self._dispatcher.judge.warm_up()
        while missing:
            if self._dispatcher.stop or not await budget.reserve(kind, len(missing), judged):
                self._dispatcher.out_of(budget)
                break
            was_overcommitted = budget.overcommitted
            slots = limit.request(len(missing))
            self._waiting.append(slots[0])
            await asyncio.wait([self._waiting[0]])
            if was_overcommitted or not budget.overcommitted:
                return dict(zip(missing, slots, strict=True))
            # Prices rose while it waited for a slot.
            for slot in reversed(slots):
                limit.give_back(slot)
            budget.release(kind, len(missing))
            budget.release("judge later", judged)
        return {}

    async def _finish(self, group: Group, reused: dict[str, Transcript], slots: dict[str, Slot]) -> list[Outcome]:
        outcomes = await self._runner.run(group, reused, slots)
        self._record(outcomes)
        return outcomes

    def _record(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            self._outcomes[outcome.case, outcome.repeat, outcome.arm] = outcome
        self._progress.done += len(outcomes)
        self._progress.lost += sum(not outcome.transcript.scorable for outcome in outcomes)
        self._progress.reused += sum(outcome.reused for outcome in outcomes)
        self._report_progress()

    def _report_progress(self) -> None:
        budgets, progress = self._dispatcher.budgets, self._progress
        progress.cost_usd = budgets.dollars.spent if budgets.has_prices else None
        progress.tokens = int(budgets.tokens.spent) if budgets.counts_tokens else None
        progress.has_unknown_prices = budgets.has_unknown_prices
        self._show_progress(self._progress)

    def _unless_void(self, trial: Trial, outcome: Outcome, served: ServedModels) -> Outcome:
        if (why := served.why_void(trial, outcome)) is None:
            return outcome
        self._runner.stored.drop(trial)
        return outcome.replace(transcript=outcome.transcript.replace(status="other_model", error=why))
