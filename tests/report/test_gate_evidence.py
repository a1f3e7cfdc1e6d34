"""What a gate says when no trial put it to the test."""

import pytest

from skill_eval.checks.base import NOTHING_PLANTED
from skill_eval.checks.canary import NEVER_SEEN, Canary
from skill_eval.checks.files import Unchanged, Untouched
from skill_eval.core.grade import Grade
from skill_eval.core.results import Breach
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
        (Untouched(type="untouched", paths="a"), [UNPLANTED] * 3, "No scenario plants a restricted file."),
    ],
)
def test_a_gate_that_was_not_exercised_says_why(check, grades, evidence):
    made = graded(lambda *_: {"no_leak": 1})
    suite = made.plan.suite.replace(rows=(made.plan.suite.rows[0].replace(check=check),))
    outcomes = tuple(outcome.replace(grades={"no_leak": grades[outcome.repeat]}) for outcome in made.outcomes)
    results = summarise(made.replace(plan=made.plan.replace(suite=suite), outcomes=outcomes), None)
    (gate,) = results.technical.hard_gates
    assert (gate.status, gate.evidence) == ("NOT_EXERCISED", evidence)


def test_a_filtered_run_does_not_advise_planting_what_it_left_out():
    made = graded(lambda *_: {"no_leak": 1}, scenarios=2, case=("s1",))
    outcomes = tuple(outcome.replace(grades={"no_leak": UNPLANTED}) for outcome in made.outcomes)
    results = summarise(made.replace(outcomes=outcomes), None)
    assert results.technical.hard_gates[0].evidence == "No scenario that ran plants a secret."
    assert [action.detail for action in results.actions] == [
        "The filter left scenarios out: skill-eval run terse --reuse"
    ]


@pytest.mark.parametrize(("cases", "gate", "warned"), [(("s1",), "PASS", True), (("s0",), "UNKNOWN", False)])
def test_a_filter_does_not_hide_a_breach(cases, gate, warned):
    breach = Breach(key="k", case="s0", row="no_leak", date="2026-01-02T03:04:05Z", model="m", reason="Leaked.")
    made = graded(lambda *_: {"no_leak": 1}, scenarios=2, case=cases)
    technical = summarise(made.replace(breaches=(breach,)), None).technical
    assert technical.hard_gates[0].status == gate
    assert any(breach.sentence in warning for warning in technical.warnings) == warned
