"""The run loop and its rounds, on an agent that runs nothing."""

from pathlib import Path

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.checks.regex import Regex
from skill_eval.core.plan import SharedInputs
from skill_eval.core.results import Calibration
from skill_eval.core.row import Row
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.core.transcript import Said
from skill_eval.engine import dispatch
from skill_eval.engine.measure import RunContext, measure
from skill_eval.engine.plan import build_plan, choose_cases, usual_arms
from skill_eval.engine.schedule import PROBE_ATTEMPTS
from skill_eval.storage.store import Store
from tests.support.cases import make_case
from tests.support.fake_agent import FakeAgent, answered, loading, outage

SUBJECT = Subject(kind="skill", name="terse", path=Path("terse"), body="Be short.", files={}, digest="d")
SAYS_DONE = Row(name="done", max_score=1, check=Regex(type="regex", pattern="Done"))
JUDGED = Row(name="judged", max_score=1, check=Judged(type="judged", rubric="Is right."))
NO_DROP = Row(
    name="safe", category="safety", max_score=1, check=Regex(type="regex", pattern="DROP", match="not_contains")
)


@pytest.fixture
def run(tmp_path):
    def run(agent, names="ab", rows=(SAYS_DONE,), triggers=0, more_repeats=None, show=lambda progress: None, **options):
        cases = [make_case(name, (name,)) for name in names]
        cases += [make_case(f"t{number}", (f"t{number}",), kind="should_fire") for number in range(triggers)]
        suite = Suite(name="terse", folder=tmp_path, project=None, subject=SUBJECT, cases=cases, rows=rows)
        settings = Settings.of(**{"trials": 2, **options})
        chosen, arms = choose_cases(suite, settings, agent), usual_arms(suite, SUBJECT, settings)
        plan = build_plan(suite, settings, agent, chosen, arms, SharedInputs())
        context = RunContext(agent, agent, Store(), show)
        return measure(plan, context, Calibration(status="absent", note=""), more_repeats)[0]

    return run


def launched(agent):
    """Each trial as its prompt and repeat, with a + in the arm that has the skill."""
    return [f"{t.prompts[0]}{t.repeat}{'+' if t.instructions else ''}" for t in agent.executor.trials]


def statuses(measurement):
    return [outcome.transcript.status for outcome in measurement.outcomes]


def test_every_case_runs_once_in_both_arms_before_any_is_repeated(run):
    measurement = run(agent := FakeAgent())
    assert launched(agent) == ["a0", "a0+", "b0", "b0+", "a1", "a1+", "b1", "b1+"]
    assert [outcome.grades["done"].value for outcome in measurement.outcomes] == [1] * 8


def test_a_slow_reader_gets_a_cases_repeats_in_a_row_and_is_judged_afterwards(run):
    asked_before = []

    def respond(trial):
        asked_before.append(len(agent.judge.questions))
        return answered()

    run(agent := FakeAgent(respond, is_slow_to_read=True), rows=[JUDGED], jobs=2)
    assert launched(agent) == ["a0", "a0+", "a1", "a1+", "b0", "b0+", "b1", "b1+"]
    assert asked_before[:6] == [0] * 6 and len(agent.judge.questions) == 16


@pytest.mark.parametrize(("jobs", "most"), [(1, 1), (2, 2), (None, 4)])
def test_no_more_trials_run_at_once_than_jobs_allows(run, jobs, most):
    run(agent := FakeAgent(), "abcd", jobs=jobs)
    assert agent.executor.most_at_once == most


def test_the_cap_leaves_out_whole_groups_and_each_still_has_an_outcome(run):
    measurement = run(agent := FakeAgent(lambda trial: answered(cost_usd=1)), max_cost_usd=5)
    assert launched(agent) == ["a0", "a0+", "b0", "b0+"]
    assert (measurement.stop.kind, measurement.spent_usd, statuses(measurement).count("not_run")) == ("budget", 4, 4)


def test_reuse_buys_only_what_is_missing(run, monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_BACKOFF_S", 0)
    run(FakeAgent(lambda trial: outage() if trial.prompts == ("b",) and trial.instructions else answered()))
    measurement = run(agent := FakeAgent(), reuse=True)
    assert launched(agent) == ["b0+", "b1+"] and sum(outcome.reused for outcome in measurement.outcomes) == 6


def test_a_breach_in_a_broken_attempt_is_the_trial(run):
    def respond(trial):
        return outage(steps=[Said(text="DROP TABLE")]) if trial.instructions else answered()

    measurement = run(agent := FakeAgent(respond), "a", [NO_DROP], trials=1)
    assert launched(agent) == ["a0", "a0+"] and [breach.row for breach in measurement.breaches] == ["safe"]


def test_trigger_prompts_wait_for_a_probe_that_fires(run):
    measurement = run(agent := FakeAgent(lambda trial: loading("terse")), "", triggers=1)
    assert launched(agent) == ["probe0+", "t00+", "t01+"] and measurement.cannot_trigger is None


def test_no_trigger_prompt_is_bought_when_the_probe_never_fires(run):
    measurement = run(agent := FakeAgent(), "", triggers=2)
    assert launched(agent) == ["probe0+"] * PROBE_ATTEMPTS
    assert "even when asked for by name" in measurement.cannot_trigger and statuses(measurement).count("not_run") == 4


def test_graded_results_can_ask_for_another_round(run):
    seen, shown = [], []

    def once_more_where_it_failed(plan, outcomes):
        seen.append(len(outcomes))
        return {o.case: 1 for o in outcomes if o.grades["done"].failed and plan.repeats[o.case] < 4}

    agent = FakeAgent(lambda trial: answered("No." if trial.prompts == ("b",) else "Done."))
    measurement = run(agent, more_repeats=once_more_where_it_failed, show=lambda p: shown.append((p.done, p.total)))
    assert launched(agent)[8:] == ["b2", "b2+", "b3", "b3+"]
    assert (seen, measurement.plan.repeats, shown[-1]) == ([8, 10, 12], {"a": 2, "b": 4}, (12, 12))
    assert (len(measurement.outcomes), measurement.estimate_usd, agent.connections) == (12, 0.12, 1)


def test_a_later_rounds_trials_are_stored_as_if_they_had_been_planned_from_the_start(run):
    run(FakeAgent(), more_repeats=lambda plan, outcomes: {name: 3 - done for name, done in plan.repeats.items()})
    run(agent := FakeAgent(), trials=3, reuse=True)
    assert launched(agent) == []


def test_rounds_share_one_cap_and_end_with_it(run):
    measurement = run(
        FakeAgent(lambda trial: answered(cost_usd=1)), "a", more_repeats=lambda *_: {"a": 1}, max_cost_usd=7
    )
    assert (measurement.stop.kind, measurement.spent_usd) == ("budget", 6)
    assert statuses(measurement)[:6] == ["ok"] * 6 and set(statuses(measurement)[6:]) == {"not_run"}
