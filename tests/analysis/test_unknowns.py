"""An effect is claimed only if it holds with the Unknown grades counted either way."""

from hypothesis import given
from hypothesis import strategies as st

from skill_eval.core.results import Calibration
from tests.support.measured import measured


def test_unknowns_in_one_arm_make_no_effect():
    results = measured(
        lambda arm, s, r: {"concise": 1, "substance": "unknown" if arm == "treatment" else 0}, scenarios=4
    )
    delta = results.technical.deltas[0]
    assert (delta.effect, delta.bounds, results.verdict.status) == ("inconclusive", (0, 75), "WARN")
    assert delta.low < 0 and results.scoreboard[0].value == "Not known"
    assert "12 grades on substance came back Unknown" in results.findings[0].answer
    assert results.scoreboard[1].value == "25% to 100%" and "It earns 25% to 100%" in results.verdict.summary
    assert [action.label for action in results.actions] == ["Make the rows answerable"]
    assert all(case.deltas[0].effect == "inconclusive" for case in results.technical.cases)


def test_a_control_with_nothing_but_unknowns_is_no_pass():
    results = measured(lambda arm, s, r: {"substance": "unknown" if arm == "control" else 1}, scenarios=4)
    assert (results.verdict.status, results.technical.deltas[0].bounds) == ("WARN", (0, 100))
    assert "in s0, without the skill: Why not." in results.actions[0].detail


def test_an_effect_that_holds_either_way_is_claimed_and_the_unknowns_are_named():
    def grade(arm, scenario, repeat):
        return {"substance": "unknown" if (arm, scenario, repeat) == ("control", 0, 0) else arm == "treatment"}

    results = measured(grade, scenarios=4)
    assert (results.technical.deltas[0].effect, results.verdict.status) == ("better", "PASS")
    assert any("1 grade on substance came back Unknown" in finding.answer for finding in results.findings)


def test_a_checklist_does_not_reach_its_floor_by_leaving_unknowns_out():
    def grade(arm, scenario, repeat):
        return {"concise": arm == "treatment", "substance": arm == "treatment" and ("unknown" if repeat else 1)}

    results = measured(grade, scenarios=4)
    assert (results.technical.deltas[0].effect, results.technical.overall_bounds) == ("better", (50, 100))
    assert results.verdict.status == "WARN" and "50% to 100%" in results.verdict.headline


def test_unknowns_in_either_run_make_no_movement():
    def run(substance, baseline=None):
        return measured(lambda arm, s, r: {"concise": 1, "substance": substance}, scenarios=4, baseline=baseline)

    for before, after in (("unknown", 0), (0, "unknown")):
        assert run(after, baseline=run(before)).technical.previous.changes[0].effect == "inconclusive"
    assert run(0, baseline=run(1)).technical.previous.changes[0].effect == "worse"


def test_the_rows_of_a_judge_that_failed_calibration_leave_the_others_effect_alone():
    failed = Calibration(status="failed", note="Poor.")
    results = measured(lambda arm, s, r: {"concise": arm == "treatment", "substance": 1}, 4, calibration=failed)
    assert (results.technical.deltas[0].effect, results.technical.deltas[0].delta) == ("better", 100)


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1]), st.sampled_from([0] * 7 + [1])), min_size=24, max_size=24))
def test_hiding_grades_never_makes_an_effect_that_the_true_grades_contradict(cells):
    def run(hide):
        def grade(arm, scenario, repeat):
            first = 12 if arm == "treatment" else 0
            flipped, hidden = cells[first + scenario * 3 + repeat]
            return {"concise": 1, "substance": "unknown" if hide and hidden else (arm == "treatment") != flipped}

        return measured(grade, scenarios=4).technical.deltas[0]

    truth, seen = run(hide=False), run(hide=True)
    low, high = seen.bounds or (seen.delta, seen.delta)
    assert low <= truth.delta <= high
    assert seen.effect != "better" or truth.delta > 0
