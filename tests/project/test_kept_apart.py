"""Sets that lie apart from their skills are found from the skill, and are never installed."""

import json
import shlex

import pytest

import skill_eval
from skill_eval.project.layout import other_skills
from skill_eval.project.loading import load_suite
from skill_eval.project.target import every_target, locate
from tests.support.layouts import SET_FILES, write_plugin, write_set, write_skill

SKILL = "plugins/a/skills/terse"


@pytest.fixture(autouse=True)
def at_the_top(project, monkeypatch):
    monkeypatch.chdir(project.root)


def all_sets(project):
    found = [
        (target.name, target.source.relative_to(project.root).as_posix()) for target in every_target() if target.has_set
    ]
    return sorted(found)


@pytest.mark.parametrize("set_format", SET_FILES)
@pytest.mark.parametrize(
    "place",
    ["evals/terse", "plugins/a/skill-evals/terse", "Evaluations/a/terse", "tests/terse/evals", f"{SKILL}/evaluations"],
)
def test_a_set_is_found_from_its_skill_and_its_skill_from_it(project, place, set_format):
    skill, folder = write_skill(project, SKILL), write_set(project, place, set_format)
    write_skill(project, "plugins/a/skills/other")
    target = locate("terse")
    assert (target.subject, target.source, target.format.name) == (skill, folder, set_format)
    suite = load_suite(target)
    assert list(suite.subject.files) == ["SKILL.md"] and not suite.blockers
    assert not any("not installed" in warning for warning in suite.warnings)
    assert locate(folder) == locate(suite.target) == target
    assert all_sets(project) == [("terse", place)]


def test_json_files_go_by_their_name_or_by_the_skill_that_they_declare(project):
    cases = {"evals": [{"prompt": "Hi.", "expectations": ["Greets."]}]}
    for name in ("a", "b", "c", "d"):
        write_skill(project, f"skills/{name}")
    project.write("evaluations/a.json", json.dumps(cases))
    project.write("evaluations/more.json", json.dumps({"skill_name": "b", **cases}))
    project.write("evaluations/c.json", "{ half")
    project.write("evaluations/d.json", '{"settings": 1}')
    assert all_sets(project) == [
        ("a", "evaluations/a.json"),
        ("b", "evaluations/more.json"),
        ("c", "evaluations/c.json"),
    ]


@pytest.mark.parametrize("set_format", SET_FILES)
def test_a_whole_folder_is_the_set_of_the_only_skill(project, set_format):
    skill = write_skill(project, "skills/terse")
    folder = write_set(project, "skill-evals", set_format)
    assert (locate("terse").source, locate(folder).subject) == (folder, skill)
    assert all_sets(project) == [("terse", "skill-evals")]


def test_an_applications_own_evals_are_not_a_skills(project):
    write_skill(project, ".claude/skills/terse")
    write_set(project, "evals", "json")
    assert not locate("terse").has_set and all_sets(project) == []


@pytest.mark.parametrize(
    ("set_format", "expected"),
    [
        ("tessl", [("a", "evals/a"), ("b", "evals/b"), ("project", "evals/both")]),
        ("plugin", [("project", "evals")]),
    ],
)
def test_no_case_of_a_plugin_is_run_twice_or_never(project, set_format, expected):
    write_plugin(project, ".", name="demo")
    for name in ("a", "b"):
        write_skill(project, f"skills/{name}")
    for name in ("a", "b", "both"):
        write_set(project, f"evals/{name}", set_format)
    assert all_sets(project) == expected and locate("b").source == project.root / "evals/b"


def test_the_skills_own_set_comes_first_and_a_further_one_is_named(project):
    write_skill(project, "skills/terse")
    own, further = write_set(project, "skills/terse/evals"), write_set(project, "evals/terse")
    suite = load_suite(locate("terse"))
    (warning,) = (warning for warning in suite.warnings if "another set" in warning)
    assert (suite.folder, locate(warning.split()[-1]).source) == (own, further)
    assert all_sets(project) == [("terse", "evals/terse"), ("terse", "skills/terse/evals")]


def test_a_set_that_fits_two_skills_is_given_to_neither(project):
    skills = [write_skill(project, f"plugins/{plugin}/skills/terse") for plugin in "ab"]
    write_set(project, "evals/terse")
    for options in ({"target": skills[0]}, {"target": "evals/terse"}, {"all": True}):
        with pytest.raises(skill_eval.UsageError, match="evals/terse is named after 2 skills") as raised:
            skill_eval.check(**options)
    *_, target, _, evals = shlex.split(str(raised.value).splitlines()[-1])
    assert skill_eval.check(target, evals=evals).cases == 1


def test_a_rival_and_a_plugin_come_without_their_sets(project):
    prompts_only = '[{"prompt": "Hi."}]'
    write_plugin(project, "plugins/a")
    write_skill(project, SKILL)
    write_set(project, f"{SKILL}/evals")
    write_set(project, "plugins/a/evals", "plugin")
    write_skill(project, "plugins/a/skills/rival")
    project.write("plugins/a/skills/rival/evaluations/cases.json", prompts_only)
    project.write("plugins/a/skill-evals/rival/cases.json", prompts_only)
    suite = load_suite(locate("terse"))
    assert [list(rival.files) for rival in other_skills(suite.project, suite.subject)] == [["SKILL.md"]]
    assert not any("cases.json" in name for name in load_suite(locate("plugins/a")).subject.files)
