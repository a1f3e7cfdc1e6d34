"""Trials start their processes while the first pair runs alone. None may spend or act before it is admitted."""

import asyncio
import sys

import pytest

from skill_eval.core.trial import Trial
from skill_eval.engine.schedule import TRIALS_AHEAD
from skill_eval.execution.early_starts import EarlyStartingExecutor
from tests.support.processes import claude_codes_beside, has_ended
from tests.support.project import SHORT, scenarios, until
from tests.support.server import say
from tests.support.trials import with_executor

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it reads other processes' folders")]


def hold_first_pair(server, count, then=lambda started: None):
    """Answers nothing until `count` Claude Codes are running. Returns a dict that is then filled with them."""
    started = {}

    def agent(request):
        if server.requests.index(request) == 0:
            until(lambda: len(server.requests) >= 2 and len(claude_codes_beside(request)) >= count)
            found = claude_codes_beside(request)
            then(found)
            started.update(found)
        until(lambda: started)
        return say(SHORT, tokens_in=50_000, tokens_out=0)  # $0.10

    server.agent = agent
    return started


def noting_trials(executor, sent):
    """An EarlyStartingExecutor that adds to `sent` the prompt of each trial that it starts."""
    run_trial = executor.run

    async def noting(trial, *arguments):
        sent.append(trial.prompts[0])
        return await run_trial(trial, *arguments)

    executor.run = noting
    return EarlyStartingExecutor(executor)


@pytest.mark.parametrize(("jobs", "count"), [(12, 2 + TRIALS_AHEAD), (4, 4)])
def test_the_next_trials_run_in_the_processes_that_started_early(project, server, jobs, count):
    project.make(scenarios("a", "b"))
    started = hold_first_pair(server, count)
    done = project.run("-j", jobs)
    assert len(started) == count and set(started) <= {request.cwd for request in server.requests}
    assert len(server.requests) == 12 and done.technical["overall_pct"] == 100
    assert done.technical["spending"]["spent_usd"] == pytest.approx(1.2)


def test_a_trial_that_the_cap_leaves_out_makes_no_request_and_leaves_nothing(project, server):
    project.make(scenarios("a", "b"))
    project.log_in()
    started = hold_first_pair(server, 2 + TRIALS_AHEAD)
    done = project.run("-j", 12, "--max-cost-usd", "0.25")
    assert (done.code, len(server.requests), len(started)) == (3, 2, 2 + TRIALS_AHEAD)
    until(lambda: all(map(has_ended, started.values())))
    assert not list(project.tmp.iterdir()) and not list((project.home / ".claude/sessions").iterdir())


def test_a_process_that_dies_while_it_waits_loses_no_trial(project, server):
    def kill_the_waiting(found):
        for folder in found.keys() - {request.cwd for request in server.requests}:
            found[folder].kill()

    project.make(scenarios("a"))
    hold_first_pair(server, 6, then=kill_the_waiting)
    done = project.run("-j", 12)
    assert (len(server.requests), done.technical["overall_pct"]) == (6, 100)


def test_a_trial_with_hooks_does_not_start_early(project, server):
    first, plain, hooked = (Trial(prompts=(prompt,), model="sonnet") for prompt in ("First.", "Plain.", "Hooked."))
    sent = []

    async def run(access, executor):
        early = noting_trials(executor, sent)
        early.expect([hooked.replace(hooks=True), plain])
        turn = asyncio.Future()
        turn.set_result(None)
        await early.run(first, lambda event, value: True, turn)
        await early.close()

    server.agent = lambda request: SHORT
    with_executor(project, run)
    assert sent == ["First.", "Plain."] and [request.prompt for request in server.requests] == ["First."]


def test_no_trial_starts_early_until_both_arms_of_the_first_pair_have_begun(project, server):
    quick, slow, later = (Trial(prompts=(prompt,), model="sonnet") for prompt in ("Quick.", "Slow.", "Later."))
    sent = []

    async def run(access, executor):
        early = noting_trials(executor, sent)
        now, held = asyncio.Future(), asyncio.Future()
        now.set_result(None)
        early.expect([later])
        slower_arm = asyncio.create_task(early.run(slow, lambda event, value: True, held))
        await early.run(quick, lambda event, value: True, now)
        assert sorted(sent) == ["Quick.", "Slow."]
        held.set_result(None)
        await slower_arm
        await early.close()

    server.agent = lambda request: SHORT
    with_executor(project, run)
    assert sent[2:] == ["Later."] and [request.prompt for request in server.requests] == ["Quick.", "Slow."]
