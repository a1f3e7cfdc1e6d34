"""A whole run: from a plan to saved results."""

import threading
from dataclasses import dataclass, replace

from skill_eval.agents.protocol import Connection
from skill_eval.agents.registry import agent_for
from skill_eval.agents.team import judge_of, member_of
from skill_eval.core.plan import Plan
from skill_eval.core.results import Calibration
from skill_eval.engine.blockers import refuse_if_blocked
from skill_eval.engine.command_checks import try_samples
from skill_eval.engine.judging import cut_notes
from skill_eval.engine.measure import RunContext, measure
from skill_eval.kinds.registry import kind_of
from skill_eval.obstacles.foresight import setup_warnings
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.report.page import compile_templates
from skill_eval.storage.agent_folders import check_own_folder
from skill_eval.storage.folders import check_writable, output_folder
from skill_eval.storage.results import baseline_folders, read_baseline, read_calibrations
from skill_eval.workflows.calibrate import calibration_status
from skill_eval.workflows.conclude import Run, conclude
from skill_eval.workflows.kept_trials import keep_trials
from skill_eval.workflows.merging import check_merge
from skill_eval.workflows.past_versions import record_version


@dataclass
class Cancelled(Exception):
    """The run was out of date before it ended, so it has no results."""

    spent_usd: float
    spent_tokens: int = 0


def check_ready(plan: Plan) -> None:
    """Raises what would otherwise come to light after money was spent."""
    check_merge(plan)
    agent = agent_for(plan.settings)
    refuse_if_blocked(plan, agent)
    if plan.others:
        from skill_eval.agents.credentials import refuse_without_credentials  # slow to import

        refuse_without_credentials(plan, agent)
    try_samples(plan.suite, plan.settings, agent)
    check_writable(plan.suite.folder)
    check_own_folder(plan.suite, plan.agent.name)
    folder = output_folder(plan.suite.folder, plan.agent.name)
    for each in baseline_folders(folder):
        read_baseline(each)
    read_calibrations(output_folder(plan.suite.folder, (plan.judge or plan.agent).name))


def calibration_for(plan: Plan, connection: Connection) -> Calibration:
    """That of the plan's judge. It is kept with the results of the agent that judges, whichever ran the trials."""
    if plan.judge is None:
        return calibration_status(plan.suite.replace(rows=()), plan.agent.name, "")
    model = judge_of(connection).model_id(plan.settings.models.judge_model)
    return calibration_status(plan.suite, plan.judge.name, model)


def execute(plan: Plan, context: RunContext) -> Run:
    """Runs, grades, analyses and saves. The plan's scaffolds must have been built."""
    calibration = calibration_for(plan, context.connection)
    kind, obstacles = kind_of(plan.suite), obstacles_of(plan, context.agent)
    of_others = {each.agent.name: obstacles_of(each, member_of(context.agent, each.agent.name)) for each in plan.others}
    confirm = kind.pairs_to_confirm if plan.settled_arms else None
    # After a second, the first trials are under way and this process has nothing to do.
    compiling = threading.Timer(1, compile_templates)
    compiling.start()
    try:
        measurement, evidence = measure(
            plan, context, calibration, kind.more_repeats(plan), obstacles, confirm, of_others
        )
    finally:
        compiling.cancel()
    kept, traces = keep_trials(measurement) if plan.settings.execution.keep_temp else (None, {})
    if context.is_outdated():
        raise Cancelled(measurement.spent_usd, measurement.spent_tokens)
    outcomes = [outcome for each in (measurement, *measurement.others) for outcome in each.outcomes]
    notes = (*measurement.notes, *setup_warnings(plan, context.agent), *cut_notes(outcomes))
    checkout = record_version(measurement, context.store)
    run = conclude(measurement.replace(notes=notes), evidence, context.store, checkout)
    if run.save_error:
        return run
    return replace(run, measurement=measurement.replace(traces=traces), kept=kept)
