"""The file that `export` writes and `import` reads: JSON in gzip. Whatever is read may come from anyone."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Annotated

from pydantic import Field

from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.evidence import Evidence
from skill_eval.core.record import Saved
from skill_eval.storage.store import SharedSection

FORMAT = "skill-eval evidence"
FORMAT_VERSION = 1
MAX_BYTES = 500_000_000
"""The most that a file may unpack to."""
_START = json.dumps({"format": FORMAT}, separators=(",", ":")).removesuffix("}").encode()
_Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_Name = Annotated[str, Field(max_length=1000)]


class SealedEntry(Saved):
    section: SharedSection
    name: _Digest
    """The entry's file name in the store, from which its key cannot be worked out."""
    data: bytes


class ExportedRun(Saved):
    run_id: _Digest
    name: _Name
    target: _Name
    """What leads to the set from the top of its project."""
    date: _Name
    agent: _Name
    cli_version: _Name
    evidence: Evidence
    trials: list[_Digest]
    """The names of the entries that are this run's trials."""


class ExportFile(Saved):
    format: str = FORMAT
    version: int = FORMAT_VERSION
    runs: Annotated[list[ExportedRun], Field(min_length=1, max_length=100)]
    entries: Annotated[list[SealedEntry], Field(max_length=200_000)]


class _Version(Saved):
    version: int


def packed(file: ExportFile) -> bytes:
    content = file.model_dump_json().encode()
    if len(content) > MAX_BYTES:
        raise UsageError(f"{_too_large('The export')} To leave the trials out, add --evidence-only.")
    return gzip.compress(content, compresslevel=6, mtime=0)


def read_export(path: Path) -> ExportFile:
    """Raises UsageError unless all of the file is sound."""
    name = short_path(path)
    if not path.is_file():
        raise UsageError(f"{name} is not a file. Name the exported file.")
    content = _unpacked(path, name)
    try:
        if (version := _Version.model_validate_json(content).version) > FORMAT_VERSION:
            raise UsageError(f"{name} was written by a newer skill-eval (format {version}). Upgrade.")
        return ExportFile.model_validate_json(content)
    except ValueError as error:
        raise _damaged(name) from error


def is_export(path: Path) -> bool:
    """Whether the file starts as an export does. One that is damaged from its first bytes on counts too."""
    with path.open("rb") as raw:
        if not raw.peek(2).startswith(b"\x1f\x8b"):
            return False
        try:
            return gzip.GzipFile(fileobj=raw).read(len(_START)) == _START
        except (gzip.BadGzipFile, EOFError, zlib.error):
            return True


def _unpacked(path: Path, name: str) -> bytes:
    try:
        if not is_export(path):
            raise UsageError(f"{name} was not written by the export command. Name a file that was.")
        with gzip.open(path) as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _damaged(name) from error
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}. Check its permissions.") from error
    if len(content) > MAX_BYTES:
        raise UsageError(f"{_too_large(name)} Ask for one that is exported with --evidence-only.")
    return content


def _damaged(name: str) -> UsageError:
    return UsageError(f"{name} is damaged or cut short. Fetch it again, or ask for a new export.")


def _too_large(what: str) -> str:
    return f"{what} holds more than {MAX_BYTES // 1_000_000} MB, which is the most that can be imported."
