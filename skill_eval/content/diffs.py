"""The difference between two versions of a text, in bounded time."""

import difflib

from skill_eval.core.files import is_binary

MAX_DIFFED_LINES = 5000
"""difflib is quadratic at worst, so it is given no more lines than this."""
_CONTEXT_LINES = 3


def unified_diff(before: str, after: str) -> str:
    """A unified diff without its file names. A very long changed part is shown as wholly removed and added."""
    if is_binary(before) or is_binary(after):
        return "(binary)"
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > MAX_DIFFED_LINES:
        old, new = _without_common_start(old, new)
        old, new = _without_common_end(old, new)
    if max(len(old), len(new)) > MAX_DIFFED_LINES:
        return "\n".join([*(f"-{line}" for line in old), *(f"+{line}" for line in new)])
    lines = list(difflib.unified_diff(old, new, lineterm=""))
    return "\n".join(lines[2:]) or "(no change in its lines)"


def _without_common_start(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    common = next(differing, min(len(old), len(new)))
    start = max(0, common - _CONTEXT_LINES)
    return old[start:], new[start:]


def _without_common_end(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    old, new = _without_common_start(old[::-1], new[::-1])
    return old[::-1], new[::-1]
