"""What `check` makes of a row's `turn`, the `usage` check, a simulated user and an effort."""

import json
import re

import pytest

import skill_eval
from skill_eval.core.keys import setup_digest
from skill_eval.core.settings import Settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.project import CONCISE, JUDGED, SKILL, TRIGGER_ROWS

TWO_SCENARIOS = (
    "## Scenarios\n### short\n> One.\n### long\n> One.\n```yaml setup\nuser: {persona: A baker., max_turns: 2}\n```\n"
)
PUSHBACK = {"name": "firm", "max_score": 1, "check": {"type": "pushback", "claim": "wrong", "file": "a"}}


def loaded(project, *rows):
    project.make(TWO_SCENARIOS, rows)
    return load_suite(locate(project.skill))


def usage_row(**keys):
    return {"name": "cheap", "max_score": 1, "check": {"type": "usage", **keys}}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (CONCISE | {"turn": 4}, "no scenario of 'concise' has a turn 4: the longest has 3 turns"),
        (CONCISE | {"turn": 2, "scenarios": ["short"]}, "the longest has 1 turn"),
        *((CONCISE | {"turn": wrong}, 'counted from 1, or "each"') for wrong in (0, -1, 1.5, True, "last", [1])),
        (TRIGGER_ROWS[0] | {"turn": 1}, "which have no turns"),
        (JUDGED | {"turn": "each", "check": {"type": "pairwise"}}, "Name one turn"),
        (PUSHBACK | {"turn": "each"}, "Give its number"),
        (PUSHBACK | {"turn": 3, "check": PUSHBACK["check"] | {"turn": 2}}, "Keep one"),
        (usage_row(), "give 'max_tokens', 'max_turns' or 'max_cost_usd'"),
        (usage_row(max_turns=2, samples={"pass": {"usage": {"turns": 3}}}), "3 turns, over max_turns (2)"),
        (CONCISE | {"turn": 2, "check": CONCISE["check"] | {"samples": {"fail": "Short."}}}, "failing sample"),
    ],
)
def test_a_wrong_row_is_refused_with_its_line(project, row, message):
    with pytest.raises(skill_eval.UsageError, match=rf"criteria\.json:\d+: .*{re.escape(message)}"):
        loaded(project, row)


def test_a_turn_applies_where_it_can_be_reached(project):
    samples = {"pass": {"usage": {"tokens": 5}}, "fail": {"usage": {"tokens": 6}}}
    cheap = usage_row(max_tokens=5, samples=samples) | {"turn": "3"}
    suite = loaded(project, cheap, CONCISE | {"turn": "Each"}, PUSHBACK | {"turn": 3})
    assert [[row.turn for row in suite.rows_for(case)] for case in suite.cases] == [["each", None], [3, "each", None]]
    assert suite.rows[2].check.turn == 3
    assert [sample.case for sample in suite.samples] == ["long", "long"]
    assert any("'cheap' does not apply to short" in warning for warning in suite.warnings)


def test_a_turn_can_be_laid_over_another_format(project):
    evals = {"skill_name": "terse", "evals": [{"id": 1, "prompt": "Summarise it.", "assertions": ["It is short."]}]}
    extras = {"setup": {"*": {"user": {"persona": "A baker."}}}, "checklist": [CONCISE | {"turn": 6}]}
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/evals.json", json.dumps(evals))
    project.write("skills/terse/evals/skill-eval.json", json.dumps(extras))
    suite = load_suite(locate(project.skill))
    assert suite.rows_for(suite.cases[0])[-1].turn == 6


def test_the_estimate_counts_played_turns_and_their_judging(project):
    project.make(TWO_SCENARIOS, [JUDGED | {"turn": "each"}])
    short, long = (skill_eval.check(project.skill, case=name).estimated_cost_by_arm for name in ("short", "long"))
    assert long["control"] > 3 * short["control"]
    assert long["judge"] == pytest.approx(3 * short["judge"], abs=2e-4)


def test_effort_and_the_users_model_are_part_of_the_setup(project):
    suite = loaded(project, CONCISE)
    options = ({}, {"effort": "low"}, {"effort": "high"}, {"judge_model": "opus"})
    assert len({setup_digest(make_plan(suite, Settings.of(**each))) for each in options}) == 4
    assert len({setup_digest(make_plan(suite, Settings.of(local="", **each))) for each in options[:3]}) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "effort:medium"}, "two equal setups, since sonnet runs at medium already"),
        ({"against": "Effort=LOW", "effort": "low"}, "two equal setups"),
        ({"against": "effort:low", "model": "claude-haiku-4-5-20251001"}, "has no effort"),
        ({"against": "model:claude-haiku-4-5", "effort": "low"}, "--effort low would change nothing"),
        ({"effort": "max", "model": "claude-opus-4-5"}, "which has low, medium and high"),
        ({"against": "effort:low", "local": True}, "whose model has no effort"),
        ({"against": "effort:lo"}, "Choose one of: low, medium"),
        ({"effort": "lo"}, "--effort: "),
    ],
)
def test_an_effort_that_would_not_take_effect_is_refused(project, options, message):
    project.make()
    with pytest.raises(skill_eval.UsageError, match=message):
        skill_eval.run(project.skill, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "effort:high", "model": "a-gateways-own"}, "may be high too"),
        ({"local": True, "effort": "low"}, "--effort has no effect"),
        ({"local": True}, "cannot play the user"),
        ({"local": True}, "max_cost_usd cannot be checked in cheap"),
    ],
)
def test_what_cannot_be_vouched_for_gets_a_warning(project, options, message):
    project.make(TWO_SCENARIOS, [usage_row(max_cost_usd=1)])
    assert any(message in warning for warning in skill_eval.check(project.skill, **options).warnings)
