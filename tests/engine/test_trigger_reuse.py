"""Which stored trigger trials outlast an edit, and that none stands for two trials."""

import json

import pytest

from skill_eval.agents.claude_code.tools import describe_call, tool_call
from skill_eval.core.keys import trial_key
from skill_eval.core.settings import Settings
from skill_eval.engine.stored_trials import StoredTrials
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.storage.store import Store
from skill_eval.workflows.planning import make_plan
from tests.support.cases import round_of
from tests.support.fake_agent import FakeAgent, answered
from tests.support.project import SKILL, TRIGGER_ROWS

PROMPTS = "## Triggers\n### Should fire\n- Short version.\n"
MAIN, INSTALLED = "skills/terse/SKILL.md", ".claude/skills/terse/SKILL.md"
BODY_EDIT, NEW_FILE = {MAIN: SKILL + "Use a Semicolon."}, {"skills/terse/tips.md": "Tips."}
FIRE = tool_call("Skill", {"skill": "terse"})


def a_run():
    return StoredTrials(Store(), FakeAgent(), describe_call, None)


def trials(*target, **options):
    plan = make_plan(load_suite(locate(*target)), Settings.of(**{"trials": 1, **options}))
    return [trial for group in round_of(plan).groups for trial in group.trials.values()]


def write(project, files):
    for path, text in files.items():
        project.write(path, text)


def outlasts(project, edit, calls, *target, **options):
    target = target or (project.skill,)
    (before,) = trials(*target, **options)
    a_run().put(before, transcript := answered(steps=calls))
    write(project, edit)
    (after,) = trials(*target, **options)
    assert after != before
    return a_run().get(after) == transcript


@pytest.fixture(autouse=True)
def skill(project):
    project.make(PROMPTS, TRIGGER_ROWS[:1])


@pytest.mark.parametrize(
    ("edit", "is_kept"),
    [
        (BODY_EDIT, True),
        (NEW_FILE, True),
        ({MAIN: SKILL + "See docs/style.md.", "docs/style.md": "Plain."}, True),
        ({MAIN: SKILL.replace("name:", "license: MIT\nname:")}, True),
        ({MAIN: SKILL.replace("anything", "a log")}, False),
        ({MAIN: SKILL.replace("name:", "when_to_use: Always.\nname:")}, False),
        ({"CLAUDE.md": "Load no skill."}, False),
        ({"skills/terse/CLAUDE.md": "Load no skill."}, False),
        ({".claude/skills/rival/SKILL.md": "---\ndescription: A rival.\n---\nText."}, False),
    ],
)
def test_a_trial_outlasts_only_an_edit_that_the_model_is_not_told_of(project, edit, is_kept):
    assert outlasts(project, edit, [FIRE]) == is_kept


@pytest.mark.parametrize(
    ("tool", "arguments", "output", "edit", "is_kept"),
    [
        ("Read", {"file_path": f"/workspace/{INSTALLED}"}, "Text.", BODY_EDIT, False),
        ("Read", {"file_path": ".claude\\skills\\x\\..\\terse\\skill.md"}, "Text.", BODY_EDIT, False),
        ("Read", {"file_path": ".claude/skills/terse/tips.md"}, "No such file.", NEW_FILE, False),
        ("Read", {"file_path": ".claude/skills/terse-extra/SKILL.md"}, "Text.", BODY_EDIT, True),
        ("Glob", {"pattern": "**/*"}, INSTALLED, BODY_EDIT, True),
        ("Glob", {"pattern": "**/*"}, INSTALLED, NEW_FILE, False),
        ("Grep", {"pattern": "argparse"}, "No files found", BODY_EDIT, True),
        ("Grep", {"pattern": "Semicolon", "path": "src"}, "No files found", BODY_EDIT, True),
        ("Grep", {"pattern": "semicolon", "-i": True}, "No files found", BODY_EDIT, False),
        ("Grep", {"pattern": "telegram"}, INSTALLED, {MAIN: SKILL.replace("telegram", "cable")}, False),
        ("Grep", {"pattern": "x", "path": INSTALLED}, "No matches found", BODY_EDIT, False),
        ("Grep", {"pattern": "(unclosed"}, "", BODY_EDIT, False),
        ("Skill", {"skill": "rival"}, "Loaded.", BODY_EDIT, True),
        ("Skill", {"skill": "rival", "args": f"@{INSTALLED}"}, "Loaded.", BODY_EDIT, False),
    ],
)
def test_a_trial_that_looked_where_the_edit_is_does_not_outlast_it(project, tool, arguments, output, edit, is_kept):
    assert outlasts(project, edit, [tool_call(tool, arguments, output), FIRE]) == is_kept


def test_what_it_read_after_firing_does_not_matter(project):
    assert outlasts(project, BODY_EDIT, [FIRE, tool_call("Read", {"file_path": INSTALLED})])


def test_no_trial_outlasts_an_edit_to_a_skill_that_the_rules_import(project):
    project.write("CLAUDE.md", f"Follow @{INSTALLED}")
    assert not outlasts(project, BODY_EDIT, [FIRE])


@pytest.mark.parametrize(
    ("files", "calls", "is_kept"),
    [
        ({}, [], True),
        ({}, [tool_call("Skill", {"skill": "kit:b"}, "Loaded.")], False),
        ({}, [tool_call("Read", {"file_path": "/plugins/kit/skills/b/SKILL.md"})], False),
        ({"kit/hooks/hooks.json": '{"hooks": {}}'}, [], False),
    ],
)
def test_a_plugins_trial_outlasts_a_body_edit_unless_the_body_could_reach_the_model(project, files, calls, is_kept):
    cases = [{"query": "Short version.", "should_trigger": True, "skill": "a"}]
    write(project, {"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/evals/evals.json": json.dumps(cases)})
    write(project, {f"kit/skills/{name}/SKILL.md": SKILL.replace("terse", name) for name in "ab"} | files)
    edit, kit = {"kit/skills/b/SKILL.md": SKILL.replace("terse", "b") + "More."}, project.root / "kit"
    assert outlasts(project, edit, calls, kit, kit / "evals", trust=True) == is_kept


def test_a_trial_stored_under_its_own_key_alone_is_found_and_then_outlasts_an_edit(project):
    (trial,), run = trials(project.skill), a_run()
    Store().put("trials", trial_key(trial, FakeAgent.version, {}, None), transcript := answered())
    assert run.get(trial) == transcript
    run.note_reuse(trial)
    write(project, BODY_EDIT)
    assert a_run().get(*trials(project.skill)) == transcript


def test_a_void_trial_is_dropped_wherever_it_came_from(project):
    (before,) = trials(project.skill)
    assert outlasts(project, BODY_EDIT, [])
    (after,), run = trials(project.skill), a_run()
    assert run.get(after)
    run.drop(after)
    assert (a_run().get(after), a_run().get(before)) == (None, None)


@pytest.mark.parametrize("against", [["HEAD", "HEAD~1"], ["HEAD~1", "HEAD"]])
def test_no_transcript_stands_for_two_arms_repeats_or_prompts(project, against):
    """Both older versions have the listing with which the store was filled."""
    project.write("skills/terse/evals/scenarios.md", PROMPTS + "- The gist.\n")
    project.commit()
    for trial in trials(project.skill, trials=2):
        a_run().put(trial, answered())
    write(project, BODY_EDIT)
    project.commit()
    project.write(MAIN, SKILL.replace("anything", "a log"))
    planned, first = trials(project.skill, trials=2, against=against), a_run()
    used = []
    for trial in planned:
        if (found := first.get(trial)) is None:
            first.put(trial, found := answered())
        used.append(found)
    assert len({transcript.id for transcript in used}) == len(planned) == 12
    assert list(map(a_run().get, planned)) == used, "the same run again is free"


def test_a_transcript_is_refused_to_a_second_trial_of_the_run(project):
    (before,), run = trials(project.skill), a_run()
    run.put(before, answered())
    write(project, BODY_EDIT)
    (after,) = trials(project.skill)
    assert run.get(after) is None and a_run().get(after)
