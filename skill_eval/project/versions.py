"""Finds the subject's committed versions, for runs that name none with --against."""

from skill_eval.core.errors import UsageError
from skill_eval.core.suite import Suite
from skill_eval.project.against import arm_against
from skill_eval.storage.folders import HISTORY
from skill_eval.system.git import git_line, repository_of
from skill_eval.system.snapshot import commit_of

HEAD = "HEAD"


def has_uncommitted_edits(suite: Suite) -> bool:
    """Whether the subject is in HEAD, and differs from what is there."""
    return suite.subject is not None and _digest_at(HEAD, suite) not in (None, suite.subject.digest)


def ref_of_version(digest: str, suite: Suite) -> str | None:
    """HEAD or else the commit that last added to the history, whichever has the subject with this digest."""
    if _digest_at(HEAD, suite) == digest:
        return HEAD
    commit = git_line(suite.folder, "log", "-1", "--format=%h", "--", HISTORY)
    return commit if commit and _digest_at(commit, suite) == digest else None


def _digest_at(ref: str, suite: Suite) -> str | None:
    if not (suite.subject and suite.subject.files and commit_of(repository_of(suite.subject.path), ref)):
        return None
    try:
        subject = arm_against(ref, suite).subject
    except UsageError:  # it is new, or was not valid then
        return None
    return subject.digest if subject else None
