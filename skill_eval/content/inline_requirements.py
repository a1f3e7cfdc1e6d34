"""Reads the dependencies that a Python script declares in its own text (PEP 723)."""

import re
import tomllib
from functools import lru_cache
from pathlib import PurePosixPath

from skill_eval.core.files import Blob

SEARCHED_BYTES = 20_000
_BLOCK = re.compile(r"^# /// script[ \t]*\n((?:#.*\n)*?)# ///[ \t]*$", re.MULTILINE)


def inline_requirements(path: str, blob: Blob) -> tuple[str, ...] | None:
    """None if the file is no such script. A block that cannot be read is the script's own bug, and gives None too."""
    return _declared_in(blob) if blob.kind == "file" and PurePosixPath(path).suffix.lower() in (".py", "") else None


@lru_cache(maxsize=10_000)
def _declared_in(blob: Blob) -> tuple[str, ...] | None:
    block = _BLOCK.search(blob.text(limit=SEARCHED_BYTES).replace("\r\n", "\n"))
    if not block:
        return None
    try:
        listed = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies", [])
    except tomllib.TOMLDecodeError:
        return None
    is_valid = isinstance(listed, list) and all(
        isinstance(each, str) and re.fullmatch(r"\w.*", each) for each in listed
    )
    return tuple(sorted(listed)) if is_valid else None
