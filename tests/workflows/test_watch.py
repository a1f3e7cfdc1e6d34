"""`watch` notices a change to anything that a trial is given."""

import shutil

from skill_eval.core.settings import Settings
from skill_eval.project.target import locate
from skill_eval.workflows import watch as watching
from tests.support.cases import round_of
from tests.support.layouts import write_set, write_skill
from tests.support.project import scenarios, until


def test_imports_new_rules_and_linked_files_are_followed(project, monkeypatch):
    def seen(name, text):
        project.write(name, text)
        until(watcher.is_outdated)
        until(
            lambda: any(
                blob.text() == text for blob in round_of(watcher.plan).groups[0].trials["treatment"].context.values()
            )
        )
        watcher.next_plan()

    monkeypatch.setattr(watching, "QUIET_S", 0.05)
    project.make()
    project.write("CLAUDE.md", "@docs/style.md @later/on/more.md")
    project.write("docs/style.md", "first")
    project.write("shared/tips.md", "tips")
    (project.skill / "tips.md").symlink_to("../../shared/tips.md")
    complaints = []
    with watching.Watcher(locate(project.skill), Settings.of(), complaints.append) as watcher:
        seen("docs/style.md", "second")
        seen(".claude/rules/new.md", "a new rule @../../notes/a.md")
        seen(".claude/rules/deep/er.md", "a deeper rule")
        seen("notes/a.md", "imported by the new rule")
        seen("later/on/more.md", "an import that was absent")
        seen("later/on/more.md", "and is then edited")
        seen("shared/tips.md", "linked into the skill")
        shutil.rmtree(project.root / "docs")
        seen("docs/style.md", "made again")
        seen("docs/style.md", "and edited again")
    assert not complaints


def test_a_set_kept_apart_and_the_files_that_it_names_are_followed(project, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_S", 0.05)
    skill = write_skill(project, "plugins/a/skills/terse")
    write_set(project, "evals/terse", setup='run: sh "$SKILL_EVAL_SET/../../tools/make.sh"')
    project.write("tools/make.sh", "true")
    edits = {"tools/make.sh": "true; true", "evals/terse/scenarios.md": scenarios("Another")}
    with watching.Watcher(locate(skill), Settings.of(trust=True), print) as watcher:
        for name, text in edits.items():
            before = watcher.plan.suite.digest
            project.write(name, text)
            until(watcher.is_outdated)
            assert watcher.next_plan().suite.digest != before
