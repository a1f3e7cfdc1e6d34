"""The changes to a trial's files as the judge and the report show them."""

from skill_eval.checks.context import GradingContext
from skill_eval.content.diffs import unified_diff
from skill_eval.content.inputs import PICTURE, readable_text


def readable_diffs(context: GradingContext) -> dict[str, str]:
    """A diff of each changed file by path, in which a document keeps its structure."""
    diffs = context.diffs()
    for path, data in context.transcript.changes.items():
        content = context.content(path)
        if not data or content is None:
            continue
        if content.kind == "picture":
            diffs[path] = PICTURE
        elif content.unread and not content.text:
            diffs[path] = f"(it could not be read: {content.unread})"
        elif content.kind != "other":
            diffs[path] = unified_diff(context.inputs.readable(path), readable_text(data, content))
    return diffs
