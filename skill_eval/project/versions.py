"""What git knows of the subject's older versions: which commit has one, and what else has changed since."""

from skill_eval.core.errors import UsageError
from skill_eval.core.plan import SharedInputs
from skill_eval.core.suite import Arm, Suite
from skill_eval.project.against import arm_against
from skill_eval.storage.folders import HISTORY
from skill_eval.system.git import git, git_line, repository_of, split_paths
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


def with_unmeasured_edits(arm: Arm, suite: Suite, shared: SharedInputs) -> Arm:
    """The arm, with those of the files that every arm is given which have changed since its commit."""
    project, subject = suite.project, suite.subject
    if not (arm.commit and project and subject):
        return arm
    given = {*shared.rules}
    if shared.rules:  # one of them may have been deleted
        given |= {path.relative_to(project).as_posix() for path in shared.rule_paths if path.is_relative_to(project)}
    for companion in (*subject.companions, *(each for listed in shared.listed_skills.values() for each in listed)):
        own = (place.removeprefix(companion.place) for place in companion.files if place.startswith(companion.place))
        given |= {companion.path_in_project + rest for rest in own}
    if not given:
        return arm
    changed = split_paths(git(project, "diff", "--name-only", "--no-renames", "--relative", "-z", arm.commit, "--"))
    return arm.replace(unmeasured_edits=tuple(path for path in changed if path in given))


def _digest_at(ref: str, suite: Suite) -> str | None:
    if not (suite.subject and suite.subject.files and commit_of(repository_of(suite.subject.path), ref)):
        return None
    try:
        subject = arm_against(ref, suite).subject
    except UsageError:  # it is new, or was not valid then
        return None
    return subject.digest if subject else None
