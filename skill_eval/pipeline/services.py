"""Starts, and always stops, what a run talks to."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from skill_eval.model.errors import UsageError
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.pipeline.budget import Budget
from skill_eval.pipeline.dispatch import Dispatcher
from skill_eval.pipeline.fences import answer_places
from skill_eval.pipeline.slots import MAX_DEFAULT_JOBS, Slots, default_jobs
from skill_eval.running.access import Access
from skill_eval.running.asking import Asker
from skill_eval.running.executor import Executor, LocalExecutor
from skill_eval.running.health import why_enclosed
from skill_eval.store import cache_folder

LOCAL_JOBS = 2


@contextmanager
def model_access(settings: Settings, say: Callable[[str], None]) -> Iterator[Access]:
    if enclosed := why_enclosed():
        raise UsageError(enclosed)
    if settings.local is None:
        yield Access.from_environment()
        return
    from skill_eval.running import local

    model = settings.local or local.DEFAULT_MODEL
    with local.serve(model, cache_folder() / "local", say) as server:
        yield Access.local(server.base_url, server.model)


@asynccontextmanager
async def dispatching(suite: Suite, settings: Settings, access: Access) -> AsyncIterator[Dispatcher]:
    async with AsyncExitStack() as stack:
        local = LocalExecutor(access, lambda: answer_places(suite, settings))
        asker = Asker(access, settings.judge_model, local)
        stack.push_async_callback(asker.close)
        stack.push_async_callback(local.close)
        executor: Executor = local
        jobs = LOCAL_JOBS if access.local_model else default_jobs()
        # A question that goes straight to the API needs no process.
        judge_jobs = MAX_DEFAULT_JOBS if asker.is_direct else jobs if settings.cluster else None
        if settings.cluster:
            from skill_eval.running.cluster import ClusterExecutor

            executor = cluster = await ClusterExecutor.connect(settings.cluster)
            stack.push_async_callback(cluster.close)
            jobs = cluster.threads
        slots = Slots(settings.jobs or jobs)
        judge_slots = Slots(judge_jobs) if judge_jobs and not settings.jobs else slots
        # A change in a watched file counts against every trial that is open, so none stays open outside its slot.
        yield Dispatcher(executor, asker, Budget(settings.max_cost_usd), slots, judge_slots, not suite.watched)
