"""How the subject differs from each other version of it that is run."""

from skill_eval.content.diffs import unified_diff
from skill_eval.core.files import Blob, Tree
from skill_eval.core.plan import Plan
from skill_eval.core.subject import Subject

SHOWN_FILES, SHOWN_LINES = 20, 400
READ_BYTES = 1_000_000


def edits_of(plan: Plan) -> dict[str, dict[str, str]]:
    """By arm, and then by path: the diff that leads from that arm's subject to the one under test."""
    if (ours := plan.subject_of(plan.focus)) is None:
        return {}
    versions = {arm.name: arm.subject for arm in plan.arms if arm.name in plan.settled_arms and arm.is_version}
    return {name: _diffs(_files(theirs), _files(ours)) for name, theirs in versions.items() if theirs}


def _files(subject: Subject) -> Tree:
    called = {path: blob for each in subject.companions for path, blob in each.files.items()}
    return {**called, **subject.shared_files, **subject.files}


def _diffs(before: Tree, after: Tree) -> dict[str, str]:
    paths = sorted(before.keys() | after.keys(), key=lambda path: (path.count("/"), path))
    changed = [path for path in paths if _identity(before.get(path)) != _identity(after.get(path))]
    diffs = {path: _diff(before.get(path), after.get(path)) for path in changed[:SHOWN_FILES]}
    return diffs | dict.fromkeys(changed[SHOWN_FILES : 5 * SHOWN_FILES], "(changed too)")


def _identity(blob: Blob | None) -> tuple[str, bool] | None:
    return (blob.digest, blob.executable) if blob else None


def _diff(before: Blob | None, after: Blob | None) -> str:
    if before and after and before.digest == after.digest:
        return "(made executable)" if after.executable else "(no longer executable)"
    old, new = (blob.text(limit=READ_BYTES) if blob else "" for blob in (before, after))
    lines = unified_diff(old, new).split("\n")
    if len(lines) > SHOWN_LINES:
        lines[SHOWN_LINES:] = [f"[{len(lines) - SHOWN_LINES:,} more lines]"]
    return "\n".join(lines)
