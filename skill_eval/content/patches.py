"""A proposed change to files, as a patch that `git apply` takes."""

import difflib
import re
from collections.abc import Iterator, Mapping

Change = tuple[bytes | None, bytes | None]
"""A file's content before and after. None where there is no such file."""


def patch_of(changes: Mapping[str, Change]) -> bytes:
    """The paths have forward slashes. Line endings and a byte order mark stay as they are."""
    return b"".join(line for path, change in changes.items() for line in _file_patch(path, *change))


def _file_patch(path: str, before: bytes | None, after: bytes | None) -> Iterator[bytes]:
    # The tab ends a name that has spaces.
    names = [f"{side}/{path}\t" if text is not None else "/dev/null" for side, text in (("a", before), ("b", after))]
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text or b"") for text in (before, after))
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, names[0].encode(), names[1].encode()):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
