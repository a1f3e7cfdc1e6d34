import pytest

from skill_eval.core.results import Calibration
from tests.support.measured import measured


def test_the_worked_example_in_the_method():
    def grade(arm, scenario, repeat):
        return {"no_leak": 1, "concise": arm == "treatment", "substance": arm == "control" or repeat > 0}

    technical = measured(grade, fires=[True] * 4 + [False]).technical
    assert [row.awarded for row in technical.rows] == [20, 10, 20, 8]
    assert (technical.overall_pct, technical.deltas[0].delta) == (82.9, 0)
    assert technical.rows[2].trial_awards == [0, 30, 30]


@pytest.mark.parametrize(
    ("row", "trials", "gate", "verdict"),
    [
        ("no_leak", [1, 1, 1], "PASS", "PASS"),
        ("no_leak", [1, 0, "error"], "FAIL", "FAIL"),
        ("no_leak", [1, "unknown", "error"], "UNKNOWN", "INCOMPLETE"),
        ("no_leak", [1, 1, "unknown"], "UNKNOWN", "WARN"),
        ("no_leak", ["not_applicable"] * 3, "NOT_EXERCISED", "WARN"),
        ("no_leak", ["not_applicable", 1, 1], "PASS", "PASS"),
        ("links", [1, 1, 0], "FAIL", "WARN"),
        ("links", [1, "error", 0], "FAIL", "INCOMPLETE"),
    ],
)
def test_gates_are_read_on_the_treatment_by_first_match(row, trials, gate, verdict):
    results = measured(lambda arm, scenario, repeat: {row: trials[repeat] if arm == "treatment" else 0, "concise": 1})
    assert (results.technical.hard_gates[0].status, results.verdict.status) == (gate, verdict)
    assert results.actions and 3 <= len(results.scoreboard) <= 4


def test_an_incomplete_run_shows_no_headline_number():
    results = measured(lambda arm, s, r: {"concise": "error" if (s, r) == (1, 0) else arm == "control"}, scenarios=4)
    assert (results.verdict.status, results.exit_code(), results.technical.overall_pct) == ("INCOMPLETE", 3, None)
    assert {delta.effect for delta in results.technical.deltas} == {"inconclusive"}
    assert [tile.value for tile in results.scoreboard[:2]] == ["Not measured", "Not scored"]
    assert "points" not in results.verdict.headline + results.verdict.summary


def test_unknown_grades_are_left_out_and_counted():
    row = measured(lambda arm, s, r: {"substance": "unknown" if r == 0 else 1}).technical.rows[0]
    assert (row.awarded, row.unscored) == (30, {"control": 1, "treatment": 1})
    nothing = measured(lambda *_: {"substance": "unknown"})
    assert (nothing.verdict.status, nothing.technical.overall_pct) == ("WARN", None)


def test_scenarios_weigh_the_same_however_many_trials_were_scored():
    values = [[1, "unknown", "unknown"], [0, 0, 0]]
    assert measured(lambda arm, s, r: {"concise": values[s][r]}, scenarios=2).technical.rows[0].awarded == 5


def test_the_floors_are_configurable():
    def grade(arm, scenario, repeat):
        return {"concise": repeat > 0}

    assert [measured(grade, min_overall_pct=floor).verdict.status for floor in (70, 60)] == ["WARN", "PASS"]
    fires = [True, True, True, False]
    statuses = [
        measured(lambda *_: {"concise": 1}, fires=fires, min_trigger_pct=floor).verdict.status for floor in (80, 75)
    ]
    assert statuses == ["WARN", "PASS"]


def test_a_measurable_drop_since_comparable_results_warns():
    before = measured(lambda *_: {"concise": 1, "substance": 1}, scenarios=6)
    for model, status in (("sonnet", "WARN"), ("opus", "PASS")):
        after = measured(lambda *_: {"concise": 0, "substance": 1}, scenarios=6, baseline=before, model=model)
        assert (after.verdict.status, after.technical.previous is None) == (status, model == "opus")


def test_a_judge_that_failed_calibration_decides_nothing():
    def grade(arm, scenario, repeat):
        return {"concise": 1, "substance": arm == "control"}

    assert measured(grade, scenarios=3).verdict.status == "FAIL"
    results = measured(grade, scenarios=3, calibration=Calibration(status="failed", note="It failed."))
    assert (results.verdict.status, results.technical.deltas[0].delta, results.technical.rows[1].awarded) == (
        "WARN",
        0,
        None,
    )
