"""How the subject differs from each other version of it that is run."""

from skill_eval.content.diffs import unified_diff
from skill_eval.core.files import Blob, Tree
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject

READ_BYTES = 1_000_000
"""How much of each version of a file is compared."""
ROOM_CHARS = 2_000_000
"""Once an edit's diffs are this long, its further files are only named."""


def edits_of(plan: Plan) -> dict[str, dict[str, str]]:
    """By arm, and then by path: the diff that leads from that arm's subject to the one under test."""
    if (ours := plan.subject_of(plan.focus)) is None:
        return {}
    versions = {arm.name: arm.subject for arm in plan.arms if arm.name != plan.focus and arm.is_version}
    return {name: diffs_between(files_of(theirs), files_of(ours)) for name, theirs in versions.items() if theirs}


def files_of(subject: Subject) -> Tree:
    """Every file that an edit of the subject can touch: its own, those it shares and those of the skills it calls."""
    called = {path: blob for each in subject.companions for path, blob in each.files.items()}
    return {**called, **subject.shared_files, **subject.files}


def diffs_between(before: Tree, after: Tree) -> dict[str, str]:
    """The diff of each file that differs, by path, with the top folder's files first."""
    diffs, room = {}, ROOM_CHARS
    for path in sorted(before.keys() | after.keys(), key=lambda path: (path.count("/"), path)):
        old, new = before.get(path), after.get(path)
        if _identity(old) != _identity(new):
            diffs[path] = _diff(old, new) if room > 0 else "(changed too; the edit is too large to show in full)"
            room -= len(diffs[path])
    return diffs


def _identity(blob: Blob | None) -> tuple[str, bool] | None:
    return (blob.digest, blob.executable) if blob else None


def _diff(before: Blob | None, after: Blob | None) -> str:
    if before and after and before.digest == after.digest:
        return "(made executable)" if after.executable else "(no longer executable)"
    old, new = (blob.text(limit=READ_BYTES) if blob else "" for blob in (before, after))
    diff = unified_diff(old, new)
    if any(blob and blob.size > READ_BYTES for blob in (before, after)):
        return f"{diff}\n(only the first {READ_BYTES:,} bytes were compared)"
    return diff
