"""The engine's entry point: runs a plan round by round, and grades what comes back."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.checks.judged import Judged
from skill_eval.content.inputs import Inputs
from skill_eval.core.evidence import Evidence
from skill_eval.core.grade import Outcome
from skill_eval.core.measurement import Measurement
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan, Round
from skill_eval.core.results import Calibration
from skill_eval.engine.breach_monitor import BreachMonitor
from skill_eval.engine.command_checks import CommandChecks
from skill_eval.engine.dispatch import Dispatcher, dispatching
from skill_eval.engine.estimate import estimate
from skill_eval.engine.evidence import evidence_of
from skill_eval.engine.grading import grade_all
from skill_eval.engine.group_runner import GroupRunner
from skill_eval.engine.judging import Judging
from skill_eval.engine.masking import suite_secrets
from skill_eval.engine.obstacles import Obstacles, Obstructions
from skill_eval.engine.progress import ShowProgress
from skill_eval.engine.rounds import MoreRepeats, first_round, further_round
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


def measure(
    plan: Plan,
    context: RunContext,
    calibration: Calibration,
    more_repeats: MoreRepeats | None = None,
    obstacles: Obstacles | None = None,
) -> tuple[Measurement, Evidence]:
    """Runs and grades the plan. The measurement's own plan includes the repeats that `more_repeats` added."""
    return _Run(plan, context, calibration, obstacles).measure(more_repeats)


class _Run:
    def __init__(self, plan: Plan, context: RunContext, calibration: Calibration, obstacles: Obstacles | None) -> None:
        self._plan, self._context, self._calibration, self._obstacles = plan, context, calibration, obstacles
        self._inputs = {case.name: Inputs(case) for case in plan.cases}
        self._breaches = Breaches(plan.suite, context.store, plan.agent.name)
        self._rounds: list[Round] = []

    def measure(self, more_repeats: MoreRepeats | None) -> tuple[Measurement, Evidence]:
        started, context, connection = time.monotonic(), self._context, self._context.connection
        schedule, dispatcher = asyncio.run(self._run_rounds(more_repeats))
        plan = self._plan
        collected, notes = schedule.results()
        obstructions = self._obstructions(grade_all(plan, self._inputs, collected))
        schedule.forget(obstructions.not_to_reuse)
        outcomes = obstructions.outcomes
        evidence = evidence_of(plan, self._inputs, outcomes)
        models = self._models()
        self._record_breaches(outcomes, models)
        judge_model = connection.model_id(plan.settings.models.judge_model)
        estimate_usd = sum(sum(estimate(plan, each, context.agent).values()) for each in self._rounds)
        measurement = Measurement(
            plan=plan,
            outcomes=tuple(outcomes),
            shown_prompts={case.name: case.prompts[0] for case in evidence.cases},
            secrets=suite_secrets(plan.suite, self._inputs),
            cannot_trigger=schedule.cannot_trigger,
            stop=dispatcher.stop,
            calibration=self._calibration,
            spent_usd=dispatcher.budget.spent_usd - context.spent_usd,
            wall_s=time.monotonic() - started,
            jobs=dispatcher.limit.ceiling,
            cli_version=connection.version,
            model=connection.model_id(plan.settings.models.model),
            case_models=tuple(sorted({model for (_, arm), model in models.items() if arm == plan.focus})),
            notes=(*notes, *_judge_notes(connection.api_model(judge_model), dispatcher.judged_by)),
            judged_by=dispatcher.judged_by,
            breaches=tuple(self._breaches.current()),
            obstacles=obstructions.obstacles,
            obstacle_remedy=obstructions.remedy,
            estimate_usd=round(estimate_usd, 6),
            judge_model=judge_model if rubrics(plan.suite.rows) else None,
        )
        return measurement, evidence

    def _obstructions(self, outcomes: Sequence[Outcome]) -> Obstructions:
        if self._obstacles is None:
            return Obstructions(outcomes)
        context = self._context
        commands = CommandChecks(self._plan.suite, self._plan.settings, context.agent, context.store)
        return self._obstacles.applied_to(outcomes, commands.passes_at_start)

    async def _run_rounds(self, more_repeats: MoreRepeats | None) -> tuple[Schedule, Dispatcher]:
        context = self._context
        async with dispatching(self._plan.suite, self._plan.settings, context.connection) as dispatcher:
            dispatcher.budget.pay(context.spent_usd)
            schedule = Schedule(self._group_runner(dispatcher), context.show_progress, self._obstacles)
            canceller = asyncio.create_task(dispatcher.cancel_when(context.is_outdated))
            planned = first_round(self._plan, context.agent)
            while True:
                self._rounds.append(planned)
                await schedule.run(planned)
                if more_repeats is None:
                    break
                outcomes = await asyncio.to_thread(grade_all, self._plan, self._inputs, schedule.results()[0])
                more = more_repeats(self._plan, outcomes)
                if not any(more.values()):
                    break
                self._plan, planned = further_round(self._plan, context.agent, more)
                if dispatcher.stop:
                    more_repeats = None  # this round is recorded as not run, and another would not run either
            canceller.cancel()
            return schedule, dispatcher

    def _group_runner(self, dispatcher: Dispatcher) -> GroupRunner:
        plan, context, connection = self._plan, self._context, self._context.connection
        stored = StoredTrials(context.store, connection, context.agent.describe_call, plan.settings.execution.cluster)
        return GroupRunner(
            plan=plan,
            inputs=self._inputs,
            connection=connection,
            dispatcher=dispatcher,
            judging=Judging(dispatcher, context.store, connection.endpoint, plan.settings.execution.reuse),
            commands=CommandChecks(plan.suite, plan.settings, context.agent, context.store),
            stored=stored,
            monitor=BreachMonitor(plan, self._inputs, connection, stored, self._breaches),
        )

    def _models(self) -> dict[tuple[str, str], str]:
        """The model that each case ran on, by case and arm."""
        return {
            (group.case.name, arm): self._context.connection.model_id(trial.model)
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
