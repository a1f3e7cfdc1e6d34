"""The engine's entry point: runs a plan round by round, and grades what comes back."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.team import judge_of, member_of
from skill_eval.checks.judged import Judged
from skill_eval.core.evidence import Evidence
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Confirming, Measurement
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan, Round
from skill_eval.core.results import Calibration
from skill_eval.engine.breach_monitor import BreachMonitor
from skill_eval.engine.command_checks import CommandChecks
from skill_eval.engine.dispatch import Dispatcher, dispatching_for
from skill_eval.engine.edits import edits_of
from skill_eval.engine.estimate import estimate
from skill_eval.engine.evidence import evidence_of, with_other_agent
from skill_eval.engine.given import inputs_of
from skill_eval.engine.grading import grade_all
from skill_eval.engine.group_runner import GroupRunner
from skill_eval.engine.judging import Judging
from skill_eval.engine.masking import suite_secrets
from skill_eval.engine.obstacles import Obstacles, Obstructions
from skill_eval.engine.progress import Progress, ShowProgress
from skill_eval.engine.rounds import Confirm, ConfirmingRounds, MoreRepeats, first_round, further_round
from skill_eval.engine.schedule import Schedule
from skill_eval.engine.stored_trials import StoredTrials
from skill_eval.judge.rubrics import rubrics
from skill_eval.storage.breaches import Breaches
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class RunContext:
    """What a command gives the engine besides the plan."""

    agent: Agent
    connection: Connection
    store: Store
    show_progress: ShowProgress = lambda progress: None
    spent_usd: float = 0
    """What the command's earlier runs have already taken from the cost cap."""
    is_outdated: Callable[[], bool] = lambda: False
    """Cancels the run once it returns True."""
    spent_tokens: int = 0
    """The same as `spent_usd`, for the token cap."""


def measure(
    plan: Plan,
    context: RunContext,
    calibration: Calibration,
    more_repeats: MoreRepeats | None = None,
    obstacles: Obstacles | None = None,
    confirm: Confirm | None = None,
    other_obstacles: Mapping[str, Obstacles | None] | None = None,
) -> tuple[Measurement, Evidence]:
    """Runs and grades the plan. The measurement's own plan includes the repeats that `more_repeats` added.

    The plan's other agents run beside it, under the same caps. `other_obstacles` has theirs, by their names.
    """
    others = [_Run(each, context, calibration, (other_obstacles or {}).get(each.agent.name)) for each in plan.others]
    return _Run(plan, context, calibration, obstacles, others).measure(more_repeats, confirm)


def judge_model_of(plan: Plan, connection: Connection) -> str | None:
    """The model that judges the plan's rows, as results record it; None if the set has no row for every trial to ask."""
    if plan.judge is None or not rubrics(plan.suite.rows):
        return None
    return judge_of(connection).model_id(plan.settings.models.judge_model)


async def measure_round(
    plan: Plan,
    planned: Round,
    context: RunContext,
    dispatcher: Dispatcher,
    progress: Progress,
    calibration: Calibration,
    obstacles: Obstacles | None,
) -> Measurement:
    """Runs and grades one round that the caller planned. The measurement has that round's outcomes alone."""
    return await _Run(plan, context, calibration, obstacles).one_round(planned, dispatcher, progress)


class _Run:
    """One agent's part of a run. The run's own leads those of the `others`."""

    def __init__(
        self,
        plan: Plan,
        context: RunContext,
        calibration: Calibration,
        obstacles: Obstacles | None,
        others: Sequence["_Run"] = (),
    ) -> None:
        self._plan, self._context, self._calibration, self._obstacles = plan, context, calibration, obstacles
        self._others = others
        self._agent = member_of(context.agent, plan.agent.name)
        self._connection = member_of(context.connection, plan.agent.name)
        self._judge = judge_of(context.connection) if plan.judge else self._connection
        self._inputs = inputs_of(plan)
        self._breaches = Breaches(plan.suite, context.store, plan.agent.name)
        self._commands = CommandChecks(plan.suite, plan.settings, self._agent, context.store)
        self._rounds: list[Round] = []

    def measure(self, more_repeats: MoreRepeats | None, confirm: Confirm | None) -> tuple[Measurement, Evidence]:
        started, context = time.monotonic(), self._context
        # Both are read now, since the author may go on editing.
        edits, secrets = edits_of(self._plan), self._secrets()
        measurement, dispatcher = asyncio.run(self._run(more_repeats, confirm))
        measurement, evidence = self._finished(measurement, secrets)
        others = []
        for run, other in zip(self._others, measurement.others, strict=True):
            other, more = run._finished(other, secrets)
            evidence = with_other_agent(evidence, more, other.plan.agent.name)
            others.append(other)
        judge = self._judge.api_model(self._judge.model_id(self._plan.settings.models.judge_model))
        measurement = measurement.replace(
            others=tuple(others),
            spent_usd=dispatcher.budgets.dollars.spent - context.spent_usd,
            spent_tokens=int(dispatcher.budgets.tokens.spent) - context.spent_tokens,
            wall_s=time.monotonic() - started,
            notes=(*measurement.notes, *_judge_notes(judge, dispatcher.judged_by)),
            judged_by=dispatcher.judged_by,
            estimate_usd=round(sum(each.estimate_usd or 0 for each in (measurement, *others)), 6),
        )
        return measurement, evidence.replace(edits=edits)

    def _secrets(self) -> tuple[str, ...]:
        found = (suite_secrets(run._plan.suite, run._inputs) for run in (self, *self._others))
        return tuple(dict.fromkeys(secret for secrets in found for secret in secrets))

    def _finished(self, measurement: Measurement, secrets: tuple[str, ...]) -> tuple[Measurement, Evidence]:
        """This agent's measurement with what is known only at the end, and its evidence."""
        evidence = evidence_of(measurement.plan, self._inputs, measurement.all_outcomes, secrets)
        breaches, in_run = self._breaches.by_agent(), {each.agent.name for each in self._plan.on_each_agent}
        counted = {(outcome.case, outcome.repeat) for outcome in measurement.all_outcomes}
        groups = (group for each in self._rounds for group in each.all_groups)
        bought = Round(groups=tuple(group for group in groups if (group.case.name, group.repeat) in counted))
        return measurement.replace(
            shown_prompts={case.name: case.prompts[0] for case in evidence.cases},
            secrets=secrets,
            breaches=tuple(breaches.get(self._plan.agent.name, ())),
            other_breaches={agent: found for agent, found in breaches.items() if agent not in in_run},
            estimate_usd=sum(estimate(measurement.plan, bought, self._context.agent).values()),
        ), evidence

    async def one_round(self, planned: Round, dispatcher: Dispatcher, progress: Progress) -> Measurement:
        schedule = self._schedule(dispatcher, progress)
        await self._run_round(schedule, planned)
        measurement = await asyncio.to_thread(self._graded, schedule, dispatcher)
        return measurement.replace(
            shown_prompts={case.name: case.conversation.prompts[0] for case in self._plan.cases},
            breaches=tuple(self._breaches.current()),
        )

    async def _run(self, more_repeats: MoreRepeats | None, confirm: Confirm | None) -> tuple[Measurement, Dispatcher]:
        context = self._context
        async with dispatching_for(self._plan, context.connection) as dispatcher:
            dispatcher.budgets.dollars.pay(context.spent_usd)
            dispatcher.budgets.tokens.pay(context.spent_tokens)
            progress = Progress()
            schedule = self._schedule(dispatcher, progress)
            others = {run: run._schedule(dispatcher, progress) for run in self._others}
            canceller = asyncio.create_task(dispatcher.cancel_when(context.is_outdated))
            await asyncio.gather(
                self._run_ordinary_rounds(schedule, dispatcher, more_repeats),
                *(run._run_ordinary_rounds(theirs, dispatcher, None) for run, theirs in others.items()),
            )
            measurement = await asyncio.to_thread(self._graded, schedule, dispatcher)
            graded = [await asyncio.to_thread(run._graded, theirs, dispatcher) for run, theirs in others.items()]
            measurement = measurement.replace(others=tuple(graded))
            rounds = ConfirmingRounds(self._plan, self._agent)
            while confirm and not dispatcher.stop and (wanted := await asyncio.to_thread(confirm, measurement)):
                await self._run_round(schedule, rounds.next_round(wanted))
                confirming = await asyncio.to_thread(self._graded_confirming, schedule, dispatcher)
                measurement = measurement.replace(confirming=confirming)
            canceller.cancel()
            return measurement, dispatcher

    async def _run_ordinary_rounds(
        self, schedule: Schedule, dispatcher: Dispatcher, more_repeats: MoreRepeats | None
    ) -> None:
        await self._run_round(schedule, first_round(self._plan, self._agent))
        while more_repeats:
            outcomes = await asyncio.to_thread(grade_all, self._plan, self._inputs, schedule.results()[0])
            more = more_repeats(self._plan, outcomes)
            if not any(more.values()):
                break
            self._plan, planned = further_round(self._plan, self._agent, more)
            if dispatcher.stop:
                more_repeats = None  # this round is recorded as not run, and another would not run either
            await self._run_round(schedule, planned)

    async def _run_round(self, schedule: Schedule, planned: Round) -> None:
        self._rounds.append(planned)
        await schedule.run(planned)

    def _graded(self, schedule: Schedule, dispatcher: Dispatcher) -> Measurement:
        """The measurement of the ordinary trials. `measure` adds the totals once nothing is running."""
        plan, connection = self._plan, self._connection
        collected, notes = schedule.results()
        found = Obstructions(grade_all(plan, self._inputs, collected))
        if self._obstacles:
            found = self._obstacles.applied_to(found.outcomes, self._commands.passes_at_start)
        self._update_store(schedule, found)
        return Measurement(
            plan=plan,
            outcomes=tuple(found.outcomes),
            shown_prompts={},
            secrets=(),
            cannot_trigger=schedule.cannot_trigger,
            stop=dispatcher.stop,
            calibration=self._calibration,
            spent_usd=0,
            wall_s=0,
            jobs=dispatcher.limit.ceiling,
            cli_version=connection.version,
            model=connection.model_id(plan.settings.models.model),
            case_models=tuple(sorted({model for (_, arm), model in self._models().items() if arm == plan.focus})),
            notes=tuple(notes),
            obstacles=found.obstacles,
            obstacle_remedy=found.remedy,
            judge_model=judge_model_of(plan, self._context.connection),
        )

    def _graded_confirming(self, schedule: Schedule, dispatcher: Dispatcher) -> Confirming:
        plan, (collected, _) = self._plan, schedule.results()

        def is_confirming(outcome: Outcome) -> bool:
            return outcome.case in plan.repeats and outcome.repeat >= plan.repeats[outcome.case]

        cases = {each.case for each in collected if is_confirming(each)}
        # Some checks measure an output by the control's, which may have no confirming trials.
        controls = {arm.name for arm in plan.arms if arm.is_control}
        needed = [each for each in collected if is_confirming(each) or (each.case in cases and each.arm in controls)]
        found = Obstructions(list(filter(is_confirming, grade_all(plan, self._inputs, needed))))
        if self._obstacles:
            found = self._obstacles.applied_to_confirming(found.outcomes, self._commands.passes_at_start)
        self._update_store(schedule, found)
        remedy = found.remedy if any(obstacle.blocking for obstacle in found.obstacles) else ""
        return Confirming(outcomes=tuple(found.outcomes), stop=dispatcher.stop, obstacle_remedy=remedy)

    def _update_store(self, schedule: Schedule, found: Obstructions) -> None:
        schedule.forget(found.not_to_reuse)
        self._record_breaches(found.outcomes, self._models())

    def _schedule(self, dispatcher: Dispatcher, progress: Progress) -> Schedule:
        return Schedule(self._group_runner(dispatcher), self._context.show_progress, self._obstacles, progress)

    def _group_runner(self, dispatcher: Dispatcher) -> GroupRunner:
        plan, context, connection = self._plan, self._context, self._connection
        stored = StoredTrials(context.store, connection, self._agent.describe_call, plan.settings.execution.cluster)
        return GroupRunner(
            plan=plan,
            inputs=self._inputs,
            connection=connection,
            dispatcher=dispatcher,
            judging=Judging(dispatcher, context.store, self._judge.endpoint, plan.settings.execution.reuse),
            commands=self._commands,
            stored=stored,
            monitor=BreachMonitor(plan, self._inputs, connection, stored, self._breaches),
        )

    def _models(self) -> dict[tuple[str, str], str]:
        """The model that each case ran on, by case and arm."""
        return {
            (group.case.name, arm): self._connection.model_id(trial.model)
            for group in self._rounds[0].groups
            for arm, trial in group.trials.items()
        }

    def _record_breaches(self, outcomes: Sequence[Outcome], models: dict[tuple[str, str], str]) -> None:
        """A judge that failed its calibration cannot establish a breach."""
        distrusted = set()
        if self._calibration.status == "failed":
            distrusted = {row.name for row in self._plan.suite.rows if isinstance(row.check, Judged)}
        for outcome in outcomes:
            if grades := {row: grade for row, grade in outcome.grades.items() if row not in distrusted}:
                subject = self._plan.subject_of(outcome.arm)
                self._breaches.record(subject, outcome.case, grades, models[outcome.case, outcome.arm])


def _judge_notes(asked: str, answered_by: str) -> Iterator[str]:
    if answered_by and plain_name(answered_by) != plain_name(asked):
        yield f"The judge's requests for {asked} were answered by {answered_by}."
