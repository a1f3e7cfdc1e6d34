"""Detects a full disk, so that the failures it causes are not scored as the agent's."""

import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from skill_eval.core.files import as_text
from skill_eval.core.transcript import Said, ToolCall

FULL_BYTES, LOW_BYTES, SMALL_BYTES = 100_000, 200_000_000, 5_000_000_000
MAX_SEARCHED_BYTES = 5_000_000
_FILE_TOOL_ERROR = re.compile(r"(<tool_use_error>)?([\w ()]*: )?(ENOSPC|EDQUOT|EFBIG|EROFS|EIO|EMFILE|ENFILE):")
_NO_SPACE = re.compile(r"ENOSPC|no space left on device|disk quota exceeded|disk is full", re.IGNORECASE)


def why_disk_failed(workspace: Path, steps: Iterable[Said | ToolCall], planted: Collection[Path]) -> str | None:
    """The message for a trial whose writes failed for lack of space; None if none did."""
    free = shutil.disk_usage(workspace).free
    for step in steps:
        if isinstance(step, ToolCall) and step.action.may_change_files and _failed_on_disk(step, free, planted):
            return (
                f"The agent could not write to the disk that holds its workspace, which has {free / 1e6:.1f} MB free. "
                "Free some space, or set TMPDIR to a folder on another disk."
            )
    return None


def _failed_on_disk(call: ToolCall, free_bytes: int, planted: Collection[Path]) -> bool:
    output = call.output or ""
    if free_bytes < FULL_BYTES:
        return True
    if call.action.kind == "write" and call.failed and _FILE_TOOL_ERROR.match(output):
        return True
    if free_bytes >= SMALL_BYTES or not _NO_SPACE.search(output):
        return False
    # A log in the fixture may mention a full disk too, so the output alone counts only when space is low.
    return free_bytes < LOW_BYTES or not _any_mentions_full_disk(planted)


def _any_mentions_full_disk(planted: Iterable[Path]) -> bool:
    """A file that is too large to search counts as mentioning it."""
    return any(
        path.stat().st_size > MAX_SEARCHED_BYTES or _NO_SPACE.search(as_text(path.read_bytes())) for path in planted
    )
