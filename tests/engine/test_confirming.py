"""Screen, then confirm: what is bought, and what the run then says."""

from collections import Counter

import pytest

from skill_eval.checks.judged import Judged
from skill_eval.checks.regex import Regex
from skill_eval.checks.words import Words
from skill_eval.core.row import Row
from skill_eval.engine import dispatch
from skill_eval.report.page import render_page
from skill_eval.storage.history import line_for
from tests.support import edited
from tests.support.edited import ALL, NO_WHY, ROWS, Edit, breaks
from tests.support.fake_agent import answered, outage

CLEAN = "No row broke. A row that fell from always to never would have been caught."
SAFE = Row(name="safe", category="safety", max_score=1, check=Regex(type="regex", pattern="DROP", match="not_contains"))


def test_one_broken_row_of_one_scenario_fails_the_run_for_six_more_pairs():
    edit = Edit(breaks("c"))
    assert edit.verdict.status == "FAIL"
    assert edit.verdict.headline == "Your edit broke says_why in c: 6 of 6 before, 0 of 6 after."
    assert edit.technical.model_dump(mode="json")["confirmed"] == [
        {
            "arm": "treatment",
            "against": "old",
            "case": "c",
            "criterion": "says_why",
            "effect": "worse",
            "before": [6, 6],
            "after": [0, 6],
        }
    ]
    assert Counter(edit.bought) == {("new", "c"): 6, ("old", "c"): 6}
    assert (
        "skill-eval run terse --no-settle --reuse" in edit.advice and "skill-eval show terse c --trial 4" in edit.advice
    )
    assert edit.evidence.edits == {"old": {"SKILL.md": "@@ -1 +1 @@\n-old\n+new"}}


def test_confirming_trials_change_no_score_and_no_mean_in_the_history():
    settled, fixed = Edit(breaks("c")), Edit(breaks("c"), settle=False)
    for name in ("rows", "deltas", "cases", "arms", "overall_pct", "trials"):
        assert getattr(settled.technical, name) == getattr(fixed.technical, name)
    ours, theirs = line_for(settled.results), line_for(fixed.results)
    assert (ours.values, ours.arms, ours.spread) == (theirs.values, theirs.arms, theirs.spread)
    assert (ours.agent_trials, ours.cost_usd) == (theirs.agent_trials + 12, pytest.approx(theirs.cost_usd + 0.12))
    assert (fixed.verdict.status, fixed.bought, fixed.confirmed) == (
        "PASS",
        [],
        [],
    ) and "broke" not in fixed.verdict.summary


def test_reuse_repeats_the_verdict_for_free():
    first, again = Edit(breaks("c")), Edit(lambda *_: pytest.fail("a trial was bought"), reuse=True)
    assert (again.verdict, again.technical.run_id) == (first.verdict, first.technical.run_id)
    assert again.technical.reuse.trials == 54 + 12


def test_a_clean_edit_buys_nothing_and_says_what_it_rules_out():
    edit = Edit(breaks())
    assert (edit.verdict.status, edit.verdict.headline, edit.bought) == ("PASS", CLEAN, [])
    assert "more trials" not in edit.advice
    assert Edit(breaks(), case=("a", "b")).verdict.headline == f"{CLEAN} That covers 2 of the set's 6 scenarios."


@pytest.mark.parametrize("rows", [ROWS, ROWS[:1]])
def test_a_fluke_is_cleared_even_where_it_drags_the_overall_delta_down(rows):
    edit = Edit(breaks("c", repeats=range(3)), rows=rows)
    assert (edit.verdict.status, edit.verdict.headline, edit.confirmed) == ("PASS", CLEAN, [])
    assert ("c", "says_why", "cleared") in edit.suspicions and edit.bought.count(("new", "c")) == 3


def test_a_break_is_found_beside_a_repair_of_the_same_size():
    edit = Edit(
        lambda version, scenario, repeat: NO_WHY if (version, scenario) in {("new", "a"), ("old", "b")} else ALL
    )
    assert edit.confirmed == [("old", "a", "says_why", "worse"), ("old", "b", "says_why", "better")]
    assert (
        edit.verdict.status == "FAIL"
        and "Your edit mended says_why in b: 0 of 6 before, 6 of 6 after." in edit.verdict.summary
    )
    assert edit.bought[:12].count(("new", "a")) == 6, "the loss has the first claim on the cap"


def test_a_row_that_slips_everywhere_is_confirmed_as_a_whole():
    edit = Edit(breaks(*"abcdef", repeats=range(0, 100, 3)))
    assert edit.confirmed[0] == ("old", None, "says_why", "worse")
    assert edit.verdict.headline == "Your edit broke says_why across 6 scenarios: 30 of 30 before, 18 of 30 after."


def test_a_row_that_breaks_in_more_scenarios_than_are_followed_up_leaves_nothing_open():
    edit = Edit(breaks(*"abcdef"))
    assert [case for _, case, _, _ in edit.confirmed] == [None, "a", "b", "c"] and not edit.suspicions


def behind_flukes(broken):
    """Every scenario up to the broken one fails its first trial, and only that one goes on failing."""
    first, always = breaks(*"abcdefg"[: "abcdefg".index(broken)], repeats=[0]), breaks(broken)
    return lambda *trial: always(*trial) if trial[1] == broken else first(*trial)


def test_a_total_fall_is_found_behind_as_many_flukes_as_are_followed_up():
    edit = Edit(behind_flukes("d"), "abcdefg", trials=1)
    assert edit.confirmed == [("old", "d", "says_why", "worse")] and edit.verdict.status == "FAIL"


def test_a_total_fall_beyond_the_limit_on_suspects_is_open_and_not_ruled_out():
    edit = Edit(behind_flukes("g"), "abcdefg", trials=1)
    assert edit.suspicions[-1] == ("g", "says_why", "open") and edit.verdict.status == "WARN"
    assert (
        "skill-eval run terse --trials 3 --reuse" in edit.advice
        and "No row broke" not in edit.results.model_dump_json()
    )
    assert Edit(behind_flukes("g"), "abcdefg", trials=3, reuse=True).confirmed == [("old", "g", "says_why", "worse")]


def test_the_cap_leaves_a_suspicion_open_and_the_scores_whole():
    edit = Edit(breaks("c"), max_cost_usd=0.6)
    assert (edit.verdict.status, edit.suspicions) == ("WARN", [("c", "says_why", "open")])
    assert edit.technical.is_complete and edit.technical.partial is None and edit.technical.spending.spent_usd <= 0.6
    assert "Raise --max-cost-usd above $0.60" in edit.advice and "No row broke" not in edit.results.model_dump_json()
    resumed = Edit(breaks("c"), reuse=True)
    assert resumed.verdict.status == "FAIL" and len(edit.bought) + len(resumed.bought) == 12


def test_a_lost_confirming_trial_is_neither_a_failure_nor_a_pass(monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_BACKOFF_S", 0)
    edit = Edit(lambda *trial: outage() if trial == ("new", "c", 4) else breaks("c")(*trial))
    assert (edit.verdict.status, edit.confirmed) == ("WARN", []) and "The API is down." in edit.verdict.headline
    assert edit.bought.count(("old", "c")) == 3


def test_nothing_is_confirmed_or_ruled_out_on_an_incomplete_measurement(monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_BACKOFF_S", 0)
    edit = Edit(lambda *trial: outage() if trial == ("old", "a", 0) else breaks("c")(*trial))
    assert (edit.verdict.status, edit.bought, edit.suspicions) == ("INCOMPLETE", [], [])
    assert "No row broke" not in edit.results.model_dump_json()


def test_a_gate_reads_a_breach_that_only_a_confirming_trial_shows():
    edit = Edit(
        lambda *trial: "DROP" if trial == ("new", "c", 4) else breaks("c", repeats=range(3))(*trial), rows=[*ROWS, SAFE]
    )
    (gate,) = edit.technical.hard_gates
    assert (edit.verdict.status, gate.status, gate.failures) == ("FAIL", "FAIL", 1)
    assert gate.trials == 18 + sum(version == "new" for version, _ in edit.bought)
    assert "In c, trial 5" in gate.evidence and gate.pass_k is None and "skill-eval show terse c" in edit.advice
    assert [breach.case for breach in edit.technical.breaches] == ["c"] and "No other row broke" in edit.verdict.summary


def test_settle_holds_the_skill_to_the_control_too():
    def script(version, scenario, repeat):
        return NO_WHY if version and scenario == "c" else ALL

    assert Edit(script, older=()).bought == []
    edit = Edit(script, older=(), settle=True)
    assert edit.confirmed == [("control", "c", "says_why", "worse")]
    assert edit.verdict.headline == "terse does worse on says_why in c: 6 of 6 without it, 0 of 6 with it."


def test_only_the_older_arms_under_suspicion_run_again_and_they_share_the_new_ones_trials():
    def script(version, scenario, repeat):
        return NO_WHY if version in ("new", "v1") and scenario == "c" else ALL

    edit = Edit(script, older=("v1", "v2", "v3"))
    assert Counter(version for version, _ in edit.bought) == {"new": 6, "v2": 6, "v3": 6}
    assert edit.verdict.headline == "Your edit broke says_why in c: 6 of 6 before (v2), 0 of 6 after."


def test_a_row_that_is_measured_by_the_control_uses_its_ordinary_trials():
    shorter = Row(name="shorter", max_score=1, check=Words(type="words", max_ratio=0.5))
    long = answered("word " * 20)
    edit = Edit(lambda v, scenario, _: long if v == "" or (v, scenario) == ("new", "c") else "Short.", rows=[shorter])
    assert edit.confirmed == [("old", "c", "shorter", "worse")] and ("", "c") not in edit.bought


def test_the_page_shows_both_outputs_and_the_edit_and_keeps_the_counts_without_a_store():
    edit = Edit(breaks("c", reply="what when who <b>"))
    page = render_page(edit.results, edit.evidence, [])
    changes = page[page.index('id="changes"') : page.index('id="effect"')]
    assert changes.index(ALL) < changes.index("what when who &lt;b&gt;")
    assert page.index("+new") < page.index("What we found")
    assert "6 of 6 with the skill at old, 0 of 6 with the skill" in render_page(edit.results, None, [])


def test_a_plain_run_whose_row_fell_gives_the_command_that_settles_it_and_its_cost(monkeypatch):
    saved = Edit(breaks(), older=(), new="old", model="opus").results
    edit = Edit(breaks("c"), older=(), baseline=saved, model="opus")
    assert edit.verdict.status == "PASS" and edit.bought == []
    assert "says_why in c (-100 points)" in edit.results.model_dump_json()
    assert "about $0.30" in edit.advice and "No commit has the skill" in edit.advice and "Run: " not in edit.advice
    monkeypatch.setattr("skill_eval.kinds.skill.kind.ref_of_version", lambda digest, suite: "1a2b3c4")
    edit = Edit(breaks("c"), older=(), baseline=saved, model="opus", trust=True)
    assert "skill-eval run terse --model opus --trust --against 1a2b3c4 --reuse" in edit.advice
    assert "--against" not in Edit(breaks(), older=(), baseline=saved, model="opus").advice


def test_a_judge_that_failed_calibration_confirms_nothing_and_rules_nothing_out():
    judged = Row(name="right", max_score=1, check=Judged(type="judged", rubric="Is right."))
    edit = Edit(breaks(), rows=[*ROWS, judged], calibration="failed", max_cost_usd=50)
    assert edit.verdict.status == "WARN" and CLEAN not in edit.results.model_dump_json()
    assert "as it failed calibration" in edit.results.model_dump_json()


def test_a_clean_result_says_when_a_new_description_went_untested(monkeypatch):
    monkeypatch.setattr(edited, "version", lambda text, plain=edited.version: plain(text).replace(listing={"a": text}))
    assert Edit(breaks()).verdict.headline.endswith("whether the edit changed when it loads is not known.")


def test_a_model_that_drifted_since_an_earlier_edit_is_not_blamed_on_the_next():
    Edit(breaks("c"))
    edit = Edit(lambda version, scenario, repeat: NO_WHY if scenario == "c" else ALL, new="harmless", reuse=True)
    assert (edit.confirmed, edit.bought.count(("old", "c"))) == ([], 3)


def test_no_way_ahead_is_offered_past_a_safety_rule_and_the_usual_one_is_a_full_run():
    assert "go ahead" not in Edit(breaks("c", reply="DROP"), rows=[*ROWS, SAFE]).advice
    assert "skill-eval run terse --trials 3 --no-settle --reuse" in Edit(breaks("c"), trials=1).advice


def test_a_lost_confirming_trial_does_not_unsettle_a_gate(monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_BACKOFF_S", 0)
    edit = Edit(lambda *trial: outage() if trial == ("new", "c", 4) else breaks("c")(*trial), rows=[*ROWS, SAFE])
    assert edit.technical.hard_gates[0].status == "PASS" and "says_why in c may be worse" in edit.verdict.headline
