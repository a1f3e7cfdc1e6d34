"""A whole run: from a plan to saved results."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from skill_eval.grading.judge import rubrics
from skill_eval.grading.masking import masked, suite_secrets
from skill_eval.grading.scene import Inputs
from skill_eval.model.checks import Judged
from skill_eval.model.errors import UsageError
from skill_eval.model.evidence import Evidence
from skill_eval.model.grade import Outcome
from skill_eval.model.measurement import Measurement, Plan, Stop
from skill_eval.model.pricing import plain_name
from skill_eval.model.results import Results
from skill_eval.pipeline.breaches import Breaches
from skill_eval.pipeline.calibrate import standing
from skill_eval.pipeline.commands import try_samples, with_scaffolds
from skill_eval.pipeline.dispatch import Dispatcher
from skill_eval.pipeline.estimate import estimate
from skill_eval.pipeline.grade import grade_all
from skill_eval.pipeline.judging import Judging, cut_notes
from skill_eval.pipeline.keeping import keep_trials
from skill_eval.pipeline.obstacles import cautions, obstacles
from skill_eval.pipeline.schedule import Progress, Schedule
from skill_eval.pipeline.services import dispatching
from skill_eval.report.folders import check_writable, output_folder
from skill_eval.report.history import read_history
from skill_eval.report.save import save
from skill_eval.report.saved import read_baseline, read_calibrations
from skill_eval.running.access import Access, cli_version
from skill_eval.store import Store
from skill_eval.summary.verdict import summarise


@dataclass(frozen=True)
class Run:
    """A finished run."""

    results: Results
    report: Path | None
    """The page; None when the outputs could not be written."""
    save_error: str | None = None
    stop: Stop | None = None
    measurement: Measurement | None = None
    kept: Path | None = None
    """The folder that --keep-temp filled."""


@dataclass
class Cancelled(Exception):
    """The run was out of date before it ended, so it has no results."""

    spent_usd: float


def check_ready(plan: Plan) -> None:
    """Raises what would otherwise come to light after money was spent."""
    if found := list(obstacles(plan)):
        raise UsageError("\n".join(dict.fromkeys(found)))
    try_samples(plan.suite, plan.settings)
    folder = output_folder(plan.suite.folder, plan.settings.local is not None)
    check_writable(plan.suite.folder)
    read_baseline(folder)
    read_calibrations(folder)


def execute(
    plan: Plan,
    access: Access,
    report: Callable[[Progress], None],
    spent_usd: float = 0,
    is_outdated: Callable[[], bool] = bool,
    store: Store | None = None,
) -> Run:
    """`spent_usd` is what earlier runs have already taken from the cost cap."""
    store = store or Store()
    with with_scaffolds(plan) as built:
        measurement, evidence = _measure(built, access, store, report, spent_usd, is_outdated)
        kept, traces = keep_trials(measurement) if plan.settings.keep_temp else (None, {})
    if is_outdated():
        raise Cancelled(measurement.spent_usd)
    run = conclude(
        measurement.replace(notes=(*measurement.notes, *cautions(plan), *cut_notes(measurement.outcomes))),
        evidence,
        store,
    )
    return run if run.save_error else replace(run, measurement=measurement.replace(traces=traces), kept=kept)


def conclude(measurement: Measurement, evidence: Evidence, store: Store) -> Run:
    """Compares, dates and saves under one lock, so that runs which end together follow each other in the history."""
    evals = measurement.plan.suite.folder
    home = output_folder(evals, measurement.plan.settings.local is not None)
    unsaved = [f"Trials could not be stored ({store.failure}), so --reuse will not find them."] * bool(store.failure)
    with store.lock(evals):
        baseline, trouble = read_baseline(home)
        history = read_history(home)
        notes = (*measurement.notes, *trouble, *history.warnings, *unsaved)
        results = summarise(measurement.replace(notes=notes), baseline, history.lines)
        results, evidence = masked(results, measurement.secrets), masked(evidence, measurement.secrets)
        store.put("evidence", results.technical.run_id, evidence)
        try:
            return Run(results, save(results, evidence, evals, history.lines), stop=measurement.stop)
        except OSError as error:
            advice = f"The results could not be saved: {error.strerror}. Mend that, then run again with --reuse."
            return Run(results, None, advice)


def _measure(
    plan: Plan,
    access: Access,
    store: Store,
    report: Callable[[Progress], None],
    spent_usd: float,
    is_outdated: Callable[[], bool],
) -> tuple[Measurement, Evidence]:
    started = time.monotonic()
    inputs = {case.name: Inputs(case) for case in plan.cases}
    judge_model = access.model_id(plan.settings.judge_model)
    calibration = standing(plan.suite, plan.settings, judge_model)

    breaches = Breaches(plan.suite, store, plan.settings.local is not None)

    async def collect() -> tuple[list[Outcome], Schedule, Dispatcher]:
        async with dispatching(plan.suite, plan.settings, access) as dispatcher:
            dispatcher.budget.pay(spent_usd)
            judging = Judging(dispatcher, store, access.endpoint, plan.settings.reuse)
            schedule = Schedule(plan, inputs, access, dispatcher, judging, store, breaches, report)
            guard = asyncio.create_task(dispatcher.cancel_when(is_outdated))
            outcomes = await schedule.run()
            guard.cancel()
            return outcomes, schedule, dispatcher

    collected, schedule, dispatcher = asyncio.run(collect())
    outcomes, evidence = grade_all(plan, inputs, collected)
    models = {(g.case.name, arm): access.model_id(trial.model) for g in plan.groups for arm, trial in g.trials.items()}
    distrusted = {
        row.name for row in plan.suite.rows if isinstance(row.check, Judged) and calibration.status == "failed"
    }
    for outcome in outcomes:
        if grades := {row: grade for row, grade in outcome.grades.items() if row not in distrusted}:
            breaches.record(plan.subject_of(outcome.arm), outcome.case, grades, models[outcome.case, outcome.arm])
    measurement = Measurement(
        plan=plan,
        outcomes=tuple(outcomes),
        shown_prompts={case.name: case.prompts[0] for case in evidence.cases},
        secrets=suite_secrets(plan.suite, inputs),
        dead_axis=schedule.dead_axis,
        stop=dispatcher.stop,
        calibration=calibration,
        spent_usd=dispatcher.budget.spent_usd - spent_usd,
        wall_s=time.monotonic() - started,
        jobs=dispatcher.slots.ceiling,
        cli_version=cli_version(),
        model=access.model_id(plan.settings.model),
        case_models=tuple(sorted({model for (_, arm), model in models.items() if arm == plan.focus})),
        notes=(*schedule.notes, *_judge_notes(access.api_model(judge_model), dispatcher.judged_by)),
        judged_by=dispatcher.judged_by,
        breaches=tuple(breaches.standing()),
        estimate_usd=round(sum(estimate(plan).values()), 6),
        judge_model=judge_model if rubrics(plan.suite.rows) else None,
    )
    return measurement, evidence


def _judge_notes(asked: str, answered_by: str) -> list[str]:
    differs = bool(answered_by) and plain_name(answered_by) != plain_name(asked)
    return [f"The judge's requests for {asked} were answered by {answered_by}."] * differs
