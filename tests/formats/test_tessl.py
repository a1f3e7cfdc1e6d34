"""A Tessl set's rules, hooks and categories."""

import json

import pytest

from skill_eval.agents.registry import agent_for
from skill_eval.core.errors import UsageError
from skill_eval.core.settings import Settings
from skill_eval.engine.blockers import blockers
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.project import SKILL

RULE = "Sign every reply with the word OVER."
TILE = {"tile.json": {"steering": {"sign": {"rules": "rules/sign.md"}}}}


def make_tile(project, manifests, skill="skills/terse/SKILL.md", category="quality"):
    item = {"name": "short", "description": "Is short.", "max_score": 1, "category": category}
    project.write("evals/one/task.md", "Summarise the deploy.")
    project.write("evals/one/criteria.json", json.dumps({"checklist": [item]}))
    project.write("rules/sign.md", f"---\nalwaysApply: true\n---\n{RULE}\n")
    if skill:
        project.write(skill, SKILL)
    for name, manifest in manifests.items():
        project.write(name, json.dumps(manifest))


def planned(project, **settings):
    return make_plan(load_suite(locate(project.root)), Settings.of(**settings))


@pytest.mark.parametrize("skill", ["skills/terse/SKILL.md", "SKILL.md", None])
@pytest.mark.parametrize(
    "manifests",
    [
        TILE,
        {"tile.json": {"rules": {"sign": {"rules": "./rules/sign.md"}}}},
        {".tessl-plugin/plugin.json": {"rules": "./rules/"}},
        {".tessl-plugin/plugin.json": {"rules": ["rules/sign.md"]}},
        {".tessl-plugin/plugin.json": {}},
    ],
)
def test_rules_go_to_the_arms_that_have_the_tile(project, manifests, skill):
    make_tile(project, manifests, skill)
    project.write("CLAUDE.md", "@rules/sign.md")
    project.commit()
    trials = round_of(planned(project, against=("HEAD",))).groups[0].trials
    loaded = {
        arm: [
            RULE in blob.text() for name, blob in trial.context.items() if name.startswith((".claude/rules", "rules"))
        ]
        for arm, trial in trials.items()
    }
    assert loaded == {"control": [], "treatment": [True], "HEAD": [True]}


def test_claude_code_sends_a_rule_in_the_treatment_only(project, server):
    make_tile(project, TILE | {"hooks/hooks.json": {}})
    done = project.cli("run", ".", "--trials", "1", "--json")
    assert done.status != "INCOMPLETE"
    assert sorted(RULE in request.text for request in server.requests if request.tools and not request.schema) == [
        False,
        True,
    ]


def test_what_a_manifest_declares_in_vain_is_named(project):
    make_tile(project, {"tile.json": {"docs": "README.md", "steering": {"a": {"rules": "gone.md"}, "b": 1}}})
    warnings = "\n".join(planned(project).suite.warnings)
    assert "no effect here: docs" in warnings and "\"gone.md\" in 'steering' is no Markdown file" in warnings


@pytest.mark.parametrize("trust", [False, True])
def test_hooks_do_not_block_the_set(project, trust):
    make_tile(project, {".claude-plugin/plugin.json": {"name": "demo"}, "hooks/hooks.json": {}})
    project.write("skills/other/SKILL.md", SKILL)
    plan = planned(project, trust=trust)
    assert (
        not list(blockers(plan, agent_for(plan.settings)))
        and round_of(plan).groups[0].trials["treatment"].hooks == trust
    )
    assert any("The hooks of demo do not run" in warning for warning in plan.suite.warnings) != trust


@pytest.mark.parametrize(("category", "warned"), [("sanity", False), ("Variety", False), ("saftey", True)])
def test_any_category_is_taken(project, category, warned):
    make_tile(project, {}, category=category)
    project.write(
        "evals/skill-eval.json", '{"checklist": [{"name": "a", "category": "sanity", "max_score": 1, "pass": "P"}]}'
    )
    suite = planned(project).suite
    assert [row.category for row in suite.rows] == [category.lower(), "sanity"]
    assert any("Did you mean 'safety'?" in warning for warning in suite.warnings) == warned


def test_a_broken_manifest_is_reported_and_its_rules_are_not_dropped(project):
    make_tile(project, {})
    project.write("tile.json", json.dumps(TILE["tile.json"])[:-1] + ",}")
    with pytest.raises(UsageError, match=r"tile\.json:1: not valid JSON"):
        planned(project)


def test_files_of_a_scenario_that_no_agent_gets_are_named(project):
    make_tile(project, {})
    for name in ("inputs/log.txt", "setup.sh", "fixture/a.txt", "capability.txt"):
        project.write(f"evals/one/{name}", "x")
    assert any("neither planted nor run: inputs and setup.sh." in text for text in planned(project).suite.warnings)
