"""A skill is found by name wherever it lies, is offered beside its real neighbours, and is printed so as to be found."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from skill_eval import UsageError
from skill_eval.project.layout import other_skills
from skill_eval.project.loading import load_suite
from skill_eval.project.target import every_target, locate
from tests.support.layouts import link, write_plugin, write_set, write_skill
from tests.support.project import SKILL


@pytest.fixture(autouse=True)
def in_a_subfolder(project, monkeypatch):
    monkeypatch.chdir(project.write("src/deep/a.py", "").parent)


@pytest.mark.parametrize("is_in_git", [True, False])
def test_every_layout_is_searched(project, monkeypatch, is_in_git):
    folders = ["plugins/a/skills/one", ".agents/skills/two", ".github/skills/three", "skills/x/y/four", "five"]
    folders += ["plugins/evals/skills/six", "skills/evaluations/seven"]
    skills = [write_skill(project, folder) for folder in folders]
    if not is_in_git:
        shutil.rmtree(project.root / ".git")
        monkeypatch.chdir(project.root)
    assert [locate(skill.name).subject for skill in skills] == skills
    assert write_set(project, "skill-evals/one") == locate("one").source
    assert locate("ONE").subject == skills[0]


def test_other_names_and_links(project):
    notes = write_skill(project, "plugins/a/skills/notes", name="release-notes")
    write_plugin(project, "plugins/a", name="writing")
    outside = write_skill(project, "../elsewhere/far").resolve()
    link(project, ".agents/skills/alias", "../../plugins/a/skills/notes")
    link(project, ".agents/skills/notes", "../../plugins/a/skills/notes")
    link(project, ".github/skills", outside.parent)
    link(project, "loop", ".")
    link(project, "nowhere", "gone")
    listed = write_skill(project, "library/pdf")
    entry = {"name": "documents", "source": "./", "skills": ["./library/pdf"]}
    project.write(".claude-plugin/marketplace.json", json.dumps({"plugins": [entry]}))
    for name in ("notes", "release-notes", "alias", "writing:notes", "a:notes", "writing:release-notes"):
        assert locate(name).subject == notes
    assert (locate("far").subject, locate("documents:pdf").subject) == (outside, listed)
    with pytest.raises(UsageError, match="no skill 'documents:notes'"):
        locate("documents:notes")
    with pytest.raises(UsageError, match="Did you mean 'notes'"):
        locate("notse")


@pytest.mark.parametrize(
    "folder",
    ["ignored/x", "a/evals/files/x", "skill-evals/a/x", "evaluations/a/skills/x", "tests/fixtures/x", "my/b/x"],
)
def test_what_is_ignored_or_a_fixture_is_no_skill(project, folder):
    project.write(".gitignore", "ignored/")
    write_set(project, "my")
    write_skill(project, folder)
    with pytest.raises(UsageError, match="no skill 'x'"):
        locate("x")
    assert every_target() == []


def test_an_ambiguous_name_lists_paths_that_lead_to_each_skill(project):
    skills = [write_skill(project, f"plugins/{plugin}/skills/review") for plugin in ("a", "b c")]
    with pytest.raises(UsageError, match="'review' is ambiguous") as raised:
        locate("review")
    typed = [word for line in str(raised.value).splitlines()[1:] for word in shlex.split(line)]
    assert {locate(word).subject for word in typed} == set(skills) and len(typed) == 2
    assert locate("a:review").subject == skills[0]


def test_the_usual_folders_and_paths_keep_their_precedence(project, monkeypatch):
    monkeypatch.chdir(project.root)
    for name in ("usual", "mine", "tool", "src"):
        write_skill(project, f"plugins/a/skills/{name}")
    usual, tool = write_skill(project, "skills/usual"), write_skill(project, "tool")
    mine = write_skill(project, str(Path.home().resolve() / ".claude/skills/mine"))
    assert [locate(name).subject for name in ("usual", "mine", "tool")] == [usual, mine, tool]
    assert locate("src").subject == project.root / "plugins/a/skills/src", "a mere source folder does not hide it"


def test_a_saved_target_leads_back_to_its_set_from_any_folder(project, monkeypatch):
    folders = [".claude/skills/x", "skills/x", "plugins/a/skills/x", "x", "packages/p/.claude/skills/x"]
    folders.append(str(Path.home().resolve() / ".claude/skills/x"))
    for folder in folders:
        write_skill(project, folder)
    sets = [write_set(project, f"{folder}/evals") for folder in folders]
    sets.append(write_set(project, "plugins/a/skill-evals/x"))
    saved = [load_suite(locate(folder)).target for folder in sets]
    assert saved == ["", "skills/x", "plugins/a/skills/x", "./x", folders[4], "~/.claude/skills/x", saved[-1]]
    for here in (project.root, project.root / "src"):
        monkeypatch.chdir(here)
        assert [locate(target or "x").source for target in saved] == sets


def test_a_saved_target_is_not_taken_for_a_path_below_the_current_folder(project, monkeypatch):
    for folder in ("skills/x", "plugins/a/skills/x"):
        write_skill(project, folder)
        write_set(project, f"{folder}/evals")
    monkeypatch.chdir(project.root / "plugins/a")
    saved = load_suite(locate("../../skills/x")).target
    for here in (project.root / "plugins/a", project.root):
        monkeypatch.chdir(here)
        assert locate(saved).subject == project.root / "skills/x"


def rivals(path):
    suite = load_suite(locate(path))
    return [skill.name for skill in other_skills(suite.project, suite.subject)]


def test_rivals_are_the_skills_that_are_offered_together(project):
    expected = {
        "plugins/a/skills/one": ["extra", "own", "two"],
        "plugins/b/skills/three": ["own"],
        ".agents/skills/four": ["five", "own"],
        ".claude/skills/own": ["top"],
        "skills/top": ["own"],
        "packages/p/.claude/skills/inner": ["own"],
    }
    for folder in (*expected, "plugins/a/skills/two", "plugins/a/more/extra", ".agents/skills/five"):
        write_skill(project, folder)
        write_set(project, f"{folder}/evals")
    write_plugin(project, "plugins/a", skills=["./more/extra"])
    assert {folder: rivals(project.root / folder) for folder in expected} == expected


def test_a_skill_is_no_rival_of_itself_and_none_comes_from_outside_the_repository(project):
    project.write("SKILL.md", SKILL)
    write_set(project, "evals")
    write_skill(project, "../beside")
    write_skill(project, "vendor/long")
    link(project, ".claude/skills/short", "../../vendor/long")
    link(project, ".claude/skills/twice", "../../vendor/long")
    assert rivals(project.root) == ["short"]
