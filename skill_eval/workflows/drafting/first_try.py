"""Runs each drafted scenario once in each arm, as far as the user has permitted what it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from skill_eval.agents.registry import agent_for
from skill_eval.analysis.first_try import tried_rows
from skill_eval.analysis.gaps import gaps_in
from skill_eval.core.advice_results import TriedRow
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.plan import Plan
from skill_eval.core.results import Calibration, Obstacle
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.engine.blockers import blockers
from skill_eval.engine.measure import RunContext
from skill_eval.engine.open_run import open_run
from skill_eval.engine.rounds import first_round
from skill_eval.obstacles.foresight import advance_warnings
from skill_eval.obstacles.scoring import obstacles_of
from skill_eval.report.not_measured import gap_item
from skill_eval.storage.store import Store
from skill_eval.workflows.advising import Reporter
from skill_eval.workflows.environments import with_environments
from skill_eval.workflows.planning import make_plan

_UNCALIBRATED = Calibration(status="absent", note="The judge is not calibrated for this rubric.")


@dataclass
class FirstTry:
    rows: list[TriedRow] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    not_tried: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What kept trials from finishing."""
    warnings: list[str] = field(default_factory=list)
    trials: int = 0
    reused: int = 0
    spent_usd: float = 0


def failed_setups(suite: Suite, settings: Settings, say: Callable[[str], None]) -> dict[str, str]:
    """Builds each scenario that may be run, and says by name how any of them failed."""
    if not (suite.scenarios and settings.permissions.trust):
        return {}
    plan, agent, failures = make_plan(suite, settings), agent_for(settings), {}
    for alone in (plan.replace(cases=(case,)) for case in plan.scenarios):
        name = alone.cases[0].name
        if not any(blockers(alone, agent)):
            try:
                with with_environments(alone, say):
                    pass
            except UsageError as error:
                cause = str(error).removeprefix(f"{short_path(suite.folder)}: ")
                failures[name] = " ".join(f"The setup of '{name}' fails: {cause}".split())
    return failures


def try_once(plan: Plan, unbuilt: Mapping[str, str], spent_usd: float, reporter: Reporter) -> FirstTry:
    """`unbuilt` is from `failed_setups`, and `spent_usd` is what the drafting has taken from the cap."""
    agent, found = agent_for(plan.settings), FirstTry()
    for case in plan.scenarios:
        if why := unbuilt.get(case.name) or " ".join(blockers(plan.replace(cases=(case,)), agent)):
            found.not_tried[case.name] = why
    plan = plan.replace(cases=tuple(case for case in plan.scenarios if case.name not in found.not_tried))
    if not plan.cases:
        return found
    found.warnings = advance_warnings(plan, agent)
    try:
        with (
            with_environments(plan, reporter.say) as built,
            agent.connect(reporter.say) as connection,
            reporter.display(plan.suite.name) as show_progress,
            open_run(built, RunContext(agent, connection, Store(), show_progress, spent_usd), _UNCALIBRATED) as run,
        ):
            measurement = run.run(built, first_round(built, agent), obstacles_of(built, agent))
    except UsageError as error:  # the draft has been paid for, and is kept
        found.problems.append(f"No scenario could be tried. {error}")
        return found
    found.rows, found.obstacles = tried_rows(measurement), list(measurement.obstacles)
    found.problems = [f"{item.what} could not be tried. {item.why}" for item in map(gap_item, gaps_in(measurement))]
    found.trials, found.reused, found.spent_usd = run.trials, run.reused, run.spent_usd - spent_usd
    return found
