"""Runs several suites in turn, under one cost cap."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack

from skill_eval.agents.registry import agent_for
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.engine.measure import RunContext
from skill_eval.engine.progress import Progress
from skill_eval.project.against import NotThereYet
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import check_ready, execute
from skill_eval.workflows.scaffolds import with_scaffolds

ProgressDisplay = Callable[[str], AbstractContextManager[Callable[[Progress], None]]]
"""Takes a suite's name, and gives the function that shows its progress."""


def ready_plans(suites: Sequence[Suite], settings: Settings, many: bool = False) -> list[Plan]:
    plans = [_plan(suite, settings, many) for suite in suites]
    for plan in plans:
        check_ready(plan)
    return plans


def _plan(suite: Suite, settings: Settings, many: bool) -> Plan:
    """Among many skills, one that is too new for an --against runs without that arm, so as not to stop the rest."""
    try:
        return make_plan(suite, settings)
    except NotThereYet as error:
        if not many:
            raise
        rest = tuple(against for against in settings.comparison.against if against != error.against)
        settings = settings.replace(comparison=settings.comparison.replace(against=rest))
        return _plan(suite.replace(warnings=(*suite.warnings, str(error))), settings, many)


def run_in_turn(
    plans: Sequence[Plan], settings: Settings, say: Callable[[str], None], display: ProgressDisplay
) -> Generator[Run, None, None]:
    """Yields each run as it ends. Every scaffold script runs before the first trial, so that one which fails costs nothing."""
    if not plans:
        return
    with ExitStack() as stack:
        built = [stack.enter_context(with_scaffolds(plan, say)) for plan in plans]
        agent = agent_for(settings)
        connection = stack.enter_context(agent.connect(say))
        spent_usd = 0.0
        for plan in built:
            with display(plan.suite.name) as show_progress:
                done = execute(plan, RunContext(agent, connection, Store(), show_progress, spent_usd))
            spent_usd += done.results.technical.spending.spent_usd
            yield done
