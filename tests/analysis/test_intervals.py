import pytest

from skill_eval.analysis.intervals import detectable, difference, kappa, pass_k, t_quantile, wilson

TREATMENT = dict(enumerate([[1, 0.75, 1], [0.75, 0.75, 0.5], [1, 1, 1], [0.5, 0.75, 0.75], [1, 0.75, 0.75]]))
CONTROL = dict(enumerate([[0.5, 0.5, 0.75], [0.5, 0.25, 0.5], [1, 0.75, 1], [0.5, 0.5, 0.25], [0.25, 0.5, 0.5]]))


def test_the_reference_vector():
    found = difference(TREATMENT, CONTROL)
    assert found.mean == pytest.approx(0.2667, abs=1e-4)
    assert found.interval == pytest.approx((0.108, 0.426), abs=1e-3)
    assert found.similar_interval == pytest.approx((0.055, 0.478), abs=1e-3)
    assert (found.effect, difference(CONTROL, TREATMENT).effect) == ("better", "worse")


@pytest.mark.parametrize(
    ("degrees", "t"), [(1, 12.706), (2, 4.303), (3, 3.182), (20, 2.086), (500, 1.965), (1000, 1.962)]
)
def test_t_agrees_with_the_printed_tables(degrees, t):
    assert t_quantile(degrees) == pytest.approx(t, abs=1e-3)


def test_ties_are_the_same_only_with_enough_of_them():
    few, many = ({n: [1, 1, 1] for n in range(size)} for size in (3, 12))
    assert (difference(few, few).effect, difference(many, many).effect) == ("inconclusive", "same")


def test_one_trial_gives_no_interval_and_no_shared_scenario_no_delta():
    assert difference({"a": [1]}, {"a": [0]}).interval is None
    assert difference({"a": [1, 1]}, {"b": [0, 0], "a": []}) is None


def test_a_missing_trial_widens_the_interval():
    whole, short = difference(TREATMENT, CONTROL), difference(TREATMENT | {2: [1]}, CONTROL)
    assert short.mean == whole.mean and short.interval[0] < whole.interval[0]


def test_the_forecast_is_the_interval_that_such_trials_would_get():
    cells = {n: [0.25, 0.5, 0.75] for n in range(5)}
    assert detectable(5, 3, 0.25) == pytest.approx(difference(cells, cells).interval[1])


def test_rates():
    assert (round(wilson(2, 2).low), round(wilson(20, 20).low), round(wilson(0, 9).high)) == (34, 84, 30)
    assert wilson(0, 0).pct is None
    assert pass_k({"a": [1, 1, 0], "b": [1, 1, 1]}, 2) == pytest.approx((1 / 3 + 1) / 2)
    pairs = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert (kappa(pairs), kappa([(True, True)])) == (pytest.approx(0.4), None)
