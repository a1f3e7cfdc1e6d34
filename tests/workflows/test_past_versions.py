"""Finding the versions that past runs measured, in the store and in git."""

import pytest

from skill_eval.core.suite import Suite
from skill_eval.formats.parsing import Notes
from skill_eval.kinds.replay.layers import arms_at
from skill_eval.kinds.review.reviewer import read_agent
from skill_eval.project.committed import subject_at
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from skill_eval.report.page_context import Edit
from skill_eval.storage.store import Store
from skill_eval.storage.versions import FILE_BYTES, keep_version
from skill_eval.workflows import past_versions
from skill_eval.workflows.past_versions import PastVersions
from tests.support.histories import line_with
from tests.support.project import SKILL


def suite_of(project):
    return load_suite(locate(str(project.skill)))


def head_of(project):
    return project.git("rev-parse", "HEAD").out.strip()


def committed_line(project, title):
    project.commit(title)
    return line_with(skill_digest=suite_of(project).subject.digest, commit=head_of(project), uncommitted=False)


def kept_line(project):
    subject = suite_of(project).subject
    keep_version(Store(), subject, str)
    return line_with(skill_digest=subject.digest)


def edit_between(project, before, after, secrets=()):
    return PastVersions(Store(), suite_of(project), secrets).edit_between(before, after)


@pytest.fixture
def two_commits(project):
    project.make()
    before = committed_line(project, "Add")
    project.write("skills/terse/SKILL.md", f"{SKILL}Be calm.\n")
    return before, committed_line(project, "Calm down")


def test_git_is_read_once_and_again_only_for_a_pruned_version(project, two_commits, monkeypatch):
    read = []
    monkeypatch.setattr(past_versions, "subject_at", lambda *given: read.append(given[0]) or subject_at(*given))
    edit = edit_between(project, *two_commits)
    assert (edit.commit, edit.title) == (head_of(project), "Calm down") and edit.diffs["SKILL.md"].endswith("+Be calm.")
    assert edit_between(project, *two_commits) == edit and len(read) == 2
    Store().drop("versions", two_commits[0].skill_digest)
    assert edit_between(project, *two_commits) == edit and read[2:] == [two_commits[0].commit]


@pytest.mark.parametrize("change", [{"skill_digest": "other"}, {"commit": "0" * 40}, {"commit": "HEAD~1"}])
def test_a_version_that_git_cannot_vouch_for_gives_no_diff(project, two_commits, change):
    before, after = two_commits
    assert edit_between(project, before.replace(**change), after).diffs is None
    assert edit_between(project, before, after.replace(**change)).commit == ""


def test_a_shallow_clone_does_not_blame_its_first_commit(project, two_commits, tmp_path):
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    project.skill = tmp_path / "clone/skills/terse"
    assert edit_between(project, *two_commits) == Edit()


def test_a_renamed_skill_keeps_its_edits(project, two_commits):
    project.git("mv", "skills/terse", "skills/short")
    project.commit("Rename")
    project.skill = project.root / "skills/short"
    assert "+Be calm." in edit_between(project, *two_commits).diffs["SKILL.md"]


def test_uncommitted_versions_come_from_the_store_masked_and_without_their_line_endings(project):
    project.make()
    project.write("skills/terse/notes.md", "One\nTwo\n")
    before = kept_line(project)
    project.write("skills/terse/notes.md", "One\r\nTwo\r\n")
    project.write("skills/terse/key.md", "The key is hunter2-9f8e7d6c5b4a.\n")
    project.write("skills/terse/logo.png", b"\x89PNG\0\0")
    project.write("skills/terse/huge.txt", "x\n" * FILE_BYTES)
    diffs = edit_between(project, before, kept_line(project), ["hunter2-9f8e7d6c5b4a"]).diffs
    assert diffs.pop("key.md").endswith("+The key is [secret masked].")
    assert diffs == dict.fromkeys(("huge.txt", "logo.png"), "(changed; it is binary or too large to show)")


def test_a_file_that_was_edited_during_the_run_is_not_kept_as_what_was_measured(project):
    project.make()
    project.write("skills/terse/notes.md", "Measured")
    subject = suite_of(project).subject
    project.write("skills/terse/notes.md", "Edited since")
    assert keep_version(Store(), subject, str) is None and not Store().entries()


def test_a_reviewer_and_prompt_layers_have_the_digests_in_git_that_their_loaders_give(project):
    agent = project.write("agents/reviewer.md", "\ufeff---\r\nname: reviewer\r\n---\r\nReview it.\r\n")
    layer = project.write("prompts/shared/base.md", "Look closely.\r\n")
    project.commit()
    layers = arms_at([], project.root / "prompts", ["shared/base"], Notes())[0].subject
    for path, subject in {agent: read_agent(agent, "reviewer", Notes()).subject, layer: layers}.items():
        path.write_text("Edited since")
        now = subject.replace(digest="edited")
        suite = Suite(name="", folder=project.root / "evals", project=None, subject=now, cases=(), rows=())
        assert subject_at(head_of(project), suite).digest == subject.digest
