"""--against model:NAME: each model is measured against its own control."""

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.checks.words import Words
from skill_eval.content.inputs import Inputs
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.transcript import Usage
from skill_eval.engine.grading import grade_all
from skill_eval.report.markdown import render_markdown
from skill_eval.report.plots import comparisons
from skill_eval.workflows.conclude import summarise
from tests.support.measured import ROWS, graded, measured

HAIKU = {"against": ["model:haiku"], "scenarios": 8}
ARMS = ["control", "treatment", "model:haiku", "control:haiku"]


def by_arm(*values, row="concise"):
    return lambda arm, *_: {row: dict(zip(ARMS, values, strict=True))[arm]}


def finding(results):
    return next((each for each in results.findings if each.question.startswith("On which models")), None)


def overall(results):
    return {(each.arm, each.against): each.delta for each in results.technical.overall_deltas}


def with_outcomes(made, change):
    return made.replace(outcomes=tuple(map(change, made.outcomes)))


def test_the_released_pairs_keep_their_order_and_the_new_one_follows():
    results = measured(by_arm(0, 1, 1, 1), **HAIKU)
    assert [arm.name for arm in results.technical.arms] == ARMS
    assert list(overall(results).items()) == [
        (("treatment", "control"), 100),
        (("treatment", "model:haiku"), 0),
        (("model:haiku", "control"), 100),
        (("model:haiku", "control:haiku"), 0),
    ]
    assert [delta.against for delta in results.technical.cases[0].deltas] == ["control", "model:haiku"]
    drawn = [(each.overall.arm, each.overall.against) for each in comparisons(results.technical)]
    assert set(overall(results)) - set(drawn) == {("model:haiku", "control")}


def test_a_line_for_each_model_has_its_delta_interval_and_cost():
    tokens = dict(zip(ARMS, (1000, 2500, 900, 1000), strict=True))

    def priced(outcome):
        usage = Usage(input_tokens=tokens[outcome.arm] - 50, output_tokens=50, cost_usd=tokens[outcome.arm] / 1e6)
        return outcome.replace(transcript=outcome.transcript.replace(usage=usage))

    results = summarise(with_outcomes(graded(by_arm(1, 1, 1, 0), **HAIKU), priced), None)
    sonnet, haiku = results.technical.models
    assert (sonnet.delta.delta, haiku.delta.delta, haiku.delta.effect) == (0, 100, "better")
    assert (sonnet.with_subject.tokens, sonnet.without_subject.tokens) == (2500, 1000)
    first, second = finding(results).lines
    assert first.startswith("sonnet: ") and "1,500 more tokens and costs $0.0025, against $0.0010 without" in first
    assert second.startswith(f"haiku: helps, +100 points (95% interval {haiku.delta.low:+.0f} to")
    assert "100 fewer tokens" in second and finding(results).score == "1 of 2 models"
    assert render_markdown(results).count("\n  - ") == 2


def test_harm_on_another_model_is_shown_and_changes_no_exit_code():
    results = measured(by_arm(0, 1, 0, 1), settle=False, **HAIKU)
    assert (finding(results).status, results.exit_code(strict=True)) == ("WARN", 0)
    assert "does harm on haiku" in finding(results).answer
    assert results.actions[0].detail.endswith("skill-eval run terse --model haiku --no-settle --reuse")


def test_a_better_control_on_another_model_is_no_failure_of_the_treatment():
    results = measured(by_arm(0, 0, 0, 1), **HAIKU)
    assert "FAIL" not in {each.status for each in results.findings} and results.exit_code() == 0


def test_a_model_on_which_a_gate_fails_does_not_earn_its_tokens():
    results = measured(lambda arm, *_: {"concise": "control" not in arm, "links": arm != "model:haiku"}, **HAIKU)
    assert [each.failed_gates for each in results.technical.models] == [[], ["links"]]
    assert finding(results).score == "1 of 2 models" and results.technical.hard_gates[0].status == "PASS"


@pytest.mark.parametrize("options", [{}, {"against": ["effort:low"]}, {"against": ["model:haiku"], "ablation": "none"}])
def test_without_a_second_control_there_is_no_such_finding(options):
    results = measured(lambda *_: {"concise": 1}, **options)
    assert finding(results) is None and not any("control:" in arm.name for arm in results.technical.arms)


def test_lost_trials_leave_no_figure():
    results = measured(by_arm(0, 1, 1, "error"), **HAIKU)
    assert results.verdict.status == "INCOMPLETE" and finding(results).score == "not measured"
    assert {(each.delta, each.with_subject) for each in results.technical.models} == {(None, None)}
    assert not any(char.isdigit() for line in finding(results).lines for char in line)


def test_a_model_that_never_loaded_the_skill_has_no_figure():
    loaded = {"treatment": True, "model:haiku": False}
    made = with_outcomes(graded(by_arm(0, 1, 1, 0), **HAIKU), lambda each: each.replace(loaded=loaded.get(each.arm)))
    first, second = finding(summarise(made, None)).lines
    assert "helps" in first and second == "haiku: not measured, as it never loaded there."


def test_unknown_grades_in_one_control_leave_only_that_model_open():
    first, second = finding(measured(by_arm(0, 1, 1, "unknown"), **HAIKU)).lines
    assert "helps" in first and "not known, between 0 and +100 points" in second


@pytest.mark.parametrize(
    "check", [Words(type="words", max_ratio=0.5), Judged(type="judged", rubric="Is clearer.", task="compare")]
)
def test_rows_graded_against_different_controls_do_not_compare_models(check, monkeypatch):
    monkeypatch.setitem(ROWS, "relative", Row(name="relative", max_score=90, check=check))
    results = measured(lambda arm, *_: {"concise": 1, "relative": arm == "model:haiku"}, **HAIKU)
    assert overall(results)["model:haiku", "control:haiku"] == 90
    assert overall(results)["treatment", "model:haiku"] == results.technical.cases[0].deltas[1].delta == 0
    assert results.exit_code() == 0 and "not compared between models: relative" in finding(results).answer


def regraded(made, answers):
    def answered(outcome):
        return outcome.replace(transcript=outcome.transcript.replace(replies=[answers[outcome.arm]]))

    inputs = {case.name: Inputs(case) for case in made.plan.cases}
    return {each.arm: each.grades for each in grade_all(made.plan, inputs, with_outcomes(made, answered).outcomes)}


def test_a_length_is_measured_against_the_control_on_the_same_model(monkeypatch):
    monkeypatch.setitem(ROWS, "half", Row(name="half", max_score=1, check=Words(type="words", max_ratio=0.5)))
    answers = {arm: "word " * length for arm, length in zip(ARMS, (10, 8, 8, 40), strict=True)}
    grades = regraded(graded(lambda *_: {"half": 1}, **HAIKU), answers)
    assert grades["treatment"]["half"] == Grade.of(False, "8 words; at most 5 wanted.", witnessed=True)
    assert grades["model:haiku"]["half"] == Grade.of(True, "8 words; at most 20 wanted.")


def test_a_row_that_applies_unevenly_on_one_model_stays_as_it_is_on_the_other():
    def grade(arm, scenario, repeat):
        return {"substance": "not_applicable" if repeat == 2 or arm == "control:haiku" else 1}

    grades = regraded(graded(grade, **HAIKU), dict.fromkeys(ARMS, "Done."))
    assert [grades[arm]["substance"].status for arm in ARMS] == ["not_applicable"] * 2 + ["unknown"] * 2
