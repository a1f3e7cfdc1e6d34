"""Which arms get the trigger prompts, and what a trial of each is worth."""

import json

import pytest

from skill_eval.analysis.triggers import trigger_value
from skill_eval.core.grade import Outcome
from skill_eval.core.settings import Settings
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.fake_agent import answered, loading, outage
from tests.support.project import CONCISE, ONE_SCENARIO, SKILL, TRIGGER_ROWS

SET = "## Triggers\n### Should fire\n- Short version.\n### Near misses\n- Telegram history.\n" + ONE_SCENARIO
ROWS = [CONCISE, *TRIGGER_ROWS]
UNDESCRIBED = "---\nname: terse\n---\n# Short answers\n\nBe short.\n"
MANIFEST, HOOKS = "kit/.claude-plugin/plugin.json", {"kit/hooks/hooks.json": '{"hooks": {}}'}


def with_key(line, skill=SKILL):
    return skill.replace("name:", f"{line}\nname:")


def plan_of(project, before, after, against="HEAD", **options):
    project.make(SET, ROWS, before)
    project.commit()
    project.make(SET, ROWS, after)
    return make_plan(load_suite(locate(project.skill)), Settings.of(against=[against], **options))


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        (SKILL, SKILL + "More.", False),
        (SKILL, SKILL.replace("Answer in", "Reply in"), False),
        (SKILL, SKILL.replace("\n", "\r\n"), False),
        (SKILL, with_key("metadata: {version: 2}\nallowed-tools: Read\ndisable-model-invocation: false"), False),
        (SKILL, SKILL.replace("anything", "a log"), True),
        (SKILL, SKILL.replace("name: terse", "name: brief"), True),
        (SKILL, with_key("when_to_use: For logs."), True),
        (SKILL, with_key("disable-model-invocation: yes"), True),
        (with_key("paths: '*.py'"), SKILL, True),
        (with_key("paths: '*.py'"), with_key("disable-model-invocation: true"), False),
        (UNDESCRIBED, UNDESCRIBED.replace("Be short", "Be brief"), False),
        (UNDESCRIBED, UNDESCRIBED.replace("# Short", "# Brief"), True),
        (with_key("a: b: c"), with_key("a: b: c").replace("anything", "a log"), True),
    ],
)
def test_an_older_skill_gets_the_prompts_if_its_listing_differs(project, before, after, differs):
    assert plan_of(project, before, after).trigger_arms == ({"treatment", "HEAD"} if differs else {"treatment"})


@pytest.mark.parametrize(
    ("before", "edit", "differs"),
    [
        ({}, {"kit/skills/b/SKILL.md": SKILL + "More.", "kit/README.md": "Hello."}, False),
        ({}, {MANIFEST: json.dumps({"name": "kit", "version": "2"})}, False),
        ({}, {MANIFEST: json.dumps({"name": "tools"})}, True),
        ({}, {"kit/skills/b/SKILL.md": SKILL.replace("anything", "a log")}, True),
        ({}, {"kit/skills/c/SKILL.md": SKILL}, True),
        ({}, {"kit/commands/go.md": "---\ndescription: Goes.\n---\nGo."}, True),
        ({}, {"kit/output-styles/loud.md": "Shout."}, True),
        (HOOKS, {"kit/skills/b/SKILL.md": SKILL + "More."}, True),
    ],
)
def test_an_older_plugin_gets_the_prompts_if_any_of_its_listing_differs(project, before, edit, differs):
    files = {MANIFEST: json.dumps({"name": "kit"}), "kit/skills/a/SKILL.md": SKILL, "kit/skills/b/SKILL.md": SKILL}
    files["kit/evals/evals.json"] = json.dumps([{"query": "Short version.", "should_trigger": True}])
    for path, text in (files | before).items():
        project.write(path, text)
    project.commit()
    for path, text in edit.items():
        project.write(path, text)
    suite = load_suite(locate(project.root / "kit", project.root / "kit/evals"))
    assert ("HEAD" in make_plan(suite, Settings.of(against=["HEAD"], trust=True)).trigger_arms) == differs


@pytest.mark.parametrize("options", [{"against": "model:opus"}, {"only": "scenarios"}, {"local": ""}])
def test_no_other_arm_gets_them(project, options):
    assert plan_of(project, SKILL, SKILL.replace("anything", "a log"), **options).trigger_arms == {"treatment"}


def test_only_the_working_copy_is_probed(project):
    planned = round_of(plan_of(project, SKILL, SKILL.replace("anything", "a log")))
    assert list(planned.probe.trials) == ["treatment"]
    assert {tuple(group.trials) for group in planned.groups if not group.case.is_scenario} == {("treatment", "HEAD")}


def test_a_trial_is_valued_by_the_names_of_its_own_arm(project):
    plan = plan_of(project, SKILL.replace("name: terse", "name: brief"), SKILL)

    def values(arm, transcript):
        outcome = Outcome(case="", arm=arm, repeat=0, transcript=transcript)
        return [trigger_value(plan, case, outcome) for case in plan.suite.triggers]

    assert values("HEAD", loading("brief")) == values("treatment", loading("terse")) == [1, 0]
    assert values("treatment", loading("brief")) == values("HEAD", answered()) == [0, 1]
    assert values("HEAD", outage()) == [None, None]
