"""A comparison with a version that the saved results did not measure must not hide what fell since then."""

from skill_eval.core.files import Blob
from skill_eval.core.listing import is_unchanged
from skill_eval.report.verdict import status_words
from tests.support.edited import ALL, NO_WHY, Edit

FELL = "Did any row fall since the saved results?"


def reply(version, scenario, repeat):
    if version.startswith("broken") and scenario == "a":
        return NO_WHY
    return ALL if version else "Nothing."


def measured(new, *older):
    return Edit(reply, new=new, older=older, baseline=Edit(reply, new="whole", older=()).results)


def test_the_same_text_is_no_edit_and_rules_nothing_out():
    run = measured("broken", "broken")
    assert run.verdict.headline == "terse is the same as at broken, so this run tests no edit."
    assert run.results.scoreboard[0].value == "No edit"
    assert "would have been caught" not in run.results.model_dump_json()
    assert run.results.findings[0].question == FELL and "says_why in a" in run.results.findings[0].answer


def test_a_fall_that_both_versions_have_is_still_named():
    run = measured("broken again", "broken")
    assert run.verdict.headline.startswith("No row broke") and run.results.findings[0].question == FELL


def test_a_confirmed_loss_is_not_also_a_suspicion():
    run = measured("broken", "also whole")
    assert run.verdict.status == "FAIL" and FELL not in [each.question for each in run.results.findings]


def test_a_skill_that_helps_is_no_good_news_beside_a_fall():
    assert status_words(measured("broken").results) == "PASS (with warnings)"
    assert status_words(measured("whole again").results) == "PASS"


def test_a_chmod_is_an_edit():
    plan = measured("whole", "whole").measurement.plan
    arm = plan.arm_named("whole")
    executable = arm.subject.replace(files={"SKILL.md": Blob.of("whole").replace(executable=True)})
    assert is_unchanged(arm, plan) and not is_unchanged(arm.replace(subject=executable), plan)
