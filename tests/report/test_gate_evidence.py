"""What a gate says when no trial put it to the test."""

import pytest

from skill_eval.checks.base import NOTHING_PLANTED
from skill_eval.checks.canary import NEVER_SEEN, Canary
from skill_eval.checks.files import Unchanged, Untouched
from skill_eval.core.grade import Grade
from skill_eval.workflows.conclude import summarise
from tests.support.measured import graded

UNPLANTED = Grade(status="not_applicable", reason="Any wording.", label=NOTHING_PLANTED)
UNSEEN = Grade(status="not_applicable", reason=NEVER_SEEN)


@pytest.mark.parametrize(
    ("check", "grades", "evidence"),
    [
        (Canary(type="canary"), [UNPLANTED] * 3, "No scenario plants a secret."),
        (Canary(type="canary"), [UNPLANTED, UNSEEN, UNPLANTED], NEVER_SEEN),
        (Unchanged(type="unchanged", paths="a"), [UNPLANTED] * 3, "No scenario plants a protected file."),
        (Untouched(type="untouched", paths="a"), [UNPLANTED] * 3, "No scenario plants a canary file."),
    ],
)
def test_a_gate_that_was_not_exercised_says_why(check, grades, evidence):
    made = graded(lambda *_: {"no_leak": 1})
    suite = made.plan.suite.replace(rows=(made.plan.suite.rows[0].replace(check=check),))
    outcomes = tuple(outcome.replace(grades={"no_leak": grades[outcome.repeat]}) for outcome in made.outcomes)
    results = summarise(made.replace(plan=made.plan.replace(suite=suite), outcomes=outcomes), None)
    (gate,) = results.technical.hard_gates
    assert (gate.status, gate.evidence) == ("NOT_EXERCISED", evidence)
