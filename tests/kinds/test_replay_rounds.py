"""A flaky fixture gets two more trials, in a round of their own."""

from pathlib import Path

from skill_eval.agents.registry import agent_for
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.core.suite import TREATMENT, Arm, Suite
from skill_eval.engine.rounds import further_round
from skill_eval.kinds.registry import kind_of
from skill_eval.kinds.replay.loading import ReplayData
from skill_eval.workflows.planning import make_plan
from tests.support.cases import make_case, round_of
from tests.support.measured import graded


def replay_plan(flaky, **settings):
    subject = Subject(kind="prompt", name="prompts", path=Path(), body="", files={}, digest="d")
    suite = Suite(
        name="prompts",
        kind="replay",
        kind_data=ReplayData(flaky=flaky),
        folder=Path(),
        project=None,
        subject=subject,
        arms=[Arm(name=TREATMENT, subject=subject)],
        cases=[make_case(name=name, prompts=(name,), needs_control=False) for name in ("steady", "shaky")],
        rows=[],
    )
    return make_plan(suite, Settings.of(**settings))


def test_a_flaky_fixture_gets_two_more_trials_in_a_second_round_and_no_third():
    plan = replay_plan({"shaky"})
    assert [group.repeat for group in round_of(plan).groups if group.case.name == "shaky"] == [0, 1, 2]
    more_repeats = kind_of(plan.suite).more_repeats(plan)
    plan, second = further_round(plan, agent_for(plan.settings), more_repeats(plan, []))
    assert [(group.case.name, group.repeat) for group in second.groups] == [("shaky", 3), ("shaky", 4)]
    assert not any(more_repeats(plan, []).values())


def test_nothing_is_asked_unless_the_run_has_a_flaky_fixture():
    skill_eval = graded(lambda *_: {"concise": 1}).plan
    for plan in (skill_eval, replay_plan(set()), replay_plan({"shaky"}, case=["steady"])):
        assert kind_of(plan.suite).more_repeats(plan) is None
