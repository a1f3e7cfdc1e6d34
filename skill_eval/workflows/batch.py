"""Runs several suites in turn, under one cost cap."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from skill_eval.agents.registry import agent_for
from skill_eval.core.plan import Plan
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.engine.measure import RunContext
from skill_eval.engine.progress import Progress
from skill_eval.project.skips import Skips
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.environments import with_environments
from skill_eval.workflows.planning import plan_among
from skill_eval.workflows.run import check_ready, execute

ProgressDisplay = Callable[[str], AbstractContextManager[Callable[[Progress], None]]]
"""Takes a suite's name, and gives the function that shows its progress."""


def ready_plans(
    suites: Sequence[Suite], settings: Settings, many: bool = False, skips: Skips | None = None
) -> list[Plan]:
    """The plans that can run. The others go into `skips`, unless none is left: then their problems are raised."""
    plans, skips = [], skips or Skips()
    for suite in suites:
        with skips.on_error(_name_of(suite, suites)):
            plan = plan_among(suite, settings, many)
            check_ready(plan)
            plans.append(plan)
    if not plans:
        skips.raise_if_any()
    return plans


def _name_of(suite: Suite, suites: Sequence[Suite]) -> str:
    """What to call a suite that cannot run: its name, or its path if another has that name too."""
    is_shared = sum(other.name == suite.name for other in suites) > 1
    return suite.target if is_shared and suite.target else suite.name


@contextmanager
def built_plans(
    plans: Sequence[Plan], skips: Skips, say: Callable[[str], None] = lambda line: None
) -> Iterator[list[Plan]]:
    """The plans whose environments could be built. All are built before any runs, so that a failure costs nothing."""
    with ExitStack() as stack:
        built, suites = [], [plan.suite for plan in plans]
        for plan in plans:
            with skips.on_error(_name_of(plan.suite, suites)):
                built.append(stack.enter_context(with_environments(plan, say)))
        if not built:
            skips.raise_if_any()
        yield built


def run_in_turn(
    built: Sequence[Plan], settings: Settings, say: Callable[[str], None], display: ProgressDisplay
) -> Generator[Run, None, None]:
    """Yields each run as it ends. The plans are those of `built_plans`."""
    if not built:
        return
    agent = agent_for(settings)
    with agent.connect(say) as connection:
        spent_usd, spent_tokens = 0.0, 0
        for plan in built:
            with display(plan.suite.name) as show_progress:
                context = RunContext(agent, connection, Store(), show_progress, spent_usd, spent_tokens=spent_tokens)
                done = execute(plan, context)
            spent_tokens += done.results.technical.spending.spent_tokens or 0
            spent_usd += done.results.technical.spending.spent_usd
            yield done
