"""Which arms a trigger prompt can tell apart, and what counts as firing in each.

A subject's listing is what the model is told of it before loading it. A trigger prompt tests nothing else.
"""

import posixpath
from collections.abc import Iterable

from skill_eval.core.case import Case
from skill_eval.core.places import PLUGINS
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject
from skill_eval.core.suite import TREATMENT, Arm


def other_versions(arms: Iterable[Arm]) -> list[Arm]:
    """The arms that differ from the treatment by the version of their subject alone."""
    return [arm for arm in arms if arm.is_version and arm.name != TREATMENT]


def is_unchanged(arm: Arm, plan: Plan) -> bool:
    """Whether the arm is another version, in which nothing differs from the treatment."""
    if not other_versions([arm]) or arm.unmeasured_edits or plan.focus != TREATMENT:
        return False
    ours, theirs = plan.subject_of(TREATMENT), arm.subject
    assert ours and theirs
    return ours.digest == theirs.digest and not theirs.former_name and _executables(ours) == _executables(theirs)


def _executables(subject: Subject) -> set[str]:
    return {path for path, blob in subject.files.items() if blob.executable}


def is_listed_differently(current: Subject, other: Subject, starts_servers: bool) -> bool:
    """Whether the model may be told different things of two versions. `starts_servers` is about a plugin's own."""
    if current.no_trigger and other.no_trigger:
        return False
    # A hook or a server can tell the model anything, from any of the plugin's files.
    runs_code = any(each.has_hooks or (starts_servers and each.servers) for each in (current, other))
    if runs_code and current.digest != other.digest:
        return True
    return bool(other.former_name) or current.listing != other.listing


def under_own_name(subject: Subject) -> Subject:
    """An older version of a skill under the name that its folder had then, which is the one that the model was shown."""
    if not subject.former_name:
        return subject
    parent = posixpath.dirname(subject.folder)
    home = subject.home if parent == PLUGINS else f"{parent}/{subject.former_name}"
    return subject.replace(name=subject.former_name, home=home)


def firing_skills(plan: Plan, case: Case, subject: Subject) -> tuple[str, ...]:
    """The skills whose loading counts as a trigger prompt firing, in the arm that has this version of the subject."""
    names = plan.names_of(under_own_name(subject), case)
    if not case.skill:
        return names
    assert plan.suite.subject
    # A plugin that lacks the case's skill may have it under a name that is gone since.
    gone = tuple(name for name in names if name not in plan.suite.subject.skill_names)
    return gone if gone and case.skill not in names else (case.skill,)
