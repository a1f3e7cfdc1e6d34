"""A suite says its kind, and saved results show theirs."""

import pytest

from skill_eval.core.review_results import ReplayScores, ReviewScores
from skill_eval.kinds.registry import kind_of, kind_of_results
from skill_eval.kinds.replay.kind import Replay
from skill_eval.kinds.review.kind import Review
from skill_eval.kinds.skill.kind import SkillEval
from tests.support.measured import graded, measured


def test_a_suite_is_a_skill_eval_even_with_arms_of_its_own():
    plan = graded(lambda *_: {"concise": 1}).plan
    assert isinstance(kind_of(plan.suite.replace(arms=plan.arms)), SkillEval)


@pytest.mark.parametrize(
    ("figures", "kind"),
    [
        ({}, SkillEval),
        ({"review": ReviewScores(metrics={}, entries=[])}, Review),
        ({"replay": ReplayScores(refs={"main": []}, regressions=None)}, Replay),
    ],
)
def test_the_kind_of_saved_results_is_told_by_their_figures(figures, kind):
    results = measured(lambda *_: {"concise": 1})
    assert isinstance(kind_of_results(results.replace(technical=results.technical.replace(**figures))), kind)
