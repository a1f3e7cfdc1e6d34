"""Tells a trial that the disk failed from one in which the agent did."""

import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from skill_eval.model.files import as_text
from skill_eval.model.suite import WRITE_TOOLS
from skill_eval.model.trial import Said, ToolCall

FULL_BYTES, LOW_BYTES, SMALL_BYTES = 100_000, 200_000_000, 5_000_000_000
MAX_SEARCHED_BYTES = 5_000_000
_FILE_TOOL_ERROR = re.compile(r"(<tool_use_error>)?([\w ()]*: )?(ENOSPC|EDQUOT|EFBIG|EROFS|EIO|EMFILE|ENFILE):")
_NO_SPACE = re.compile(r"ENOSPC|no space left on device|disk quota exceeded|disk is full", re.IGNORECASE)


def why_disk_failed(workspace: Path, steps: Iterable[Said | ToolCall], planted: Collection[Path]) -> str | None:
    """A log in the fixture may speak of a full disk too, so a command's word counts only when space is low."""
    free = shutil.disk_usage(workspace).free
    calls = [step for step in steps if isinstance(step, ToolCall) and step.name in (*WRITE_TOOLS, "Bash")]
    for call in calls:
        output = call.output or ""
        if (
            free < FULL_BYTES
            or (call.failed and _FILE_TOOL_ERROR.match(output) and call.name != "Bash")
            or (
                free < SMALL_BYTES and _NO_SPACE.search(output) and (free < LOW_BYTES or not _any_speaks_of_it(planted))
            )
        ):
            return (
                f"The agent could not write to the disk that holds its workspace, which has {free / 1e6:.1f} MB free. "
                "Free some space, or set TMPDIR to a folder on another disk."
            )
    return None


def _any_speaks_of_it(planted: Iterable[Path]) -> bool:
    """A file that is too large to search is taken to."""
    return any(
        path.stat().st_size > MAX_SEARCHED_BYTES or _NO_SPACE.search(as_text(path.read_bytes())) for path in planted
    )
