"""Transcripts, grades, evidence, images and breaches by content key, in the user's cache folder."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import platformdirs
from pydantic import ValidationError

from skill_eval.core.record import Record, digest
from skill_eval.core.transcript import DescribeCall, Transcript
from skill_eval.storage.sealing import stays_in_its_folder, unsealed
from skill_eval.system.disk import write_together

Section = Literal["trials", "grades", "evidence", "images", "unfinished", "versions", "breaches"]
SharedSection = Literal["trials", "grades", "images"]
SHARED_SECTIONS: tuple[SharedSection, ...] = ("trials", "grades", "images")
"""What --reuse needs. Each has a folder of imported entries beside it, which count only where it has none itself."""
PRUNED_SECTIONS: tuple[Section, ...] = ("trials", "grades", "evidence", "images", "unfinished", "versions")
"""Breaches are never pruned: they are small, and must not be forgotten."""
EXPORT_SUFFIX = ".evidence"
R = TypeVar("R", bound=Record)


def cache_folder() -> Path:
    return Path(os.environ.get("SKILL_EVAL_CACHE") or platformdirs.user_cache_dir("skill-eval")).resolve()


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or cache_folder() / "store"
        self.failure: str | None = None
        """Why a write failed. A run goes on without its store, and says so."""
        self.used: set[tuple[Section, str]] = set()
        """The section and key of each entry that was read or written through this object."""

    @property
    def exports(self) -> Path:
        """Where `export` writes by default. It is pruned like the entries."""
        return self.root.with_name("exports")

    def create(self) -> None:
        """Makes the folder, for the user alone: transcripts hold planted secrets and the user's files."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def get(self, section: Section, key: str, kind: type[R], describe_call: DescribeCall | None = None) -> R | None:
        """The entry, or None if it is absent or damaged. `describe_call` completes tool calls that have no action."""
        own = _parsed(self._read(self._path(section, key)), kind, describe_call)
        record = own or _parsed(self._imported(section, key), kind, describe_call)
        if own is None and isinstance(record, Transcript) and not stays_in_its_folder(record):
            return None
        if record is not None:
            self.used.add((section, key))
        return record

    def content(self, section: Section, key: str) -> bytes | None:
        """The entry as it is written, or None if it is absent."""
        return self._read(self._path(section, key)) or self._imported(section, key)

    def put(self, section: Section, key: str, record: Record) -> None:
        try:
            self.create()
            write_together({self._path(section, key): record.model_dump_json().encode()}, durable=False)
            self.used.add((section, key))
        except OSError as error:
            self.failure = error.strerror or str(error)

    def drop(self, section: Section, key: str) -> None:
        for path in (self._path(section, key), self._imported_path(section, name_of(key))):
            with suppress(OSError):
                path.unlink()

    def has_own(self, section: Section, name: str) -> bool:
        """Whether this machine made an entry of this name itself."""
        return self._file(section, name).is_file()

    def names(self, section: SharedSection) -> set[str]:
        """The names of the section's entries, imported ones included."""
        folders = (self.root / section, self.root / "imported" / section)
        return {path.stem for folder in folders for path in folder.glob("*/*")}

    def take_in(self, entries: Mapping[tuple[SharedSection, str], bytes], evidence: Mapping[str, Record]) -> None:
        """Writes sealed entries by section and name, and evidence by its run's id. It writes all, or raises OSError."""
        files = {self._imported_path(section, name): data for (section, name), data in entries.items()}
        files |= {self._path("evidence", key): record.model_dump_json().encode() for key, record in evidence.items()}
        self.create()
        write_together(files, durable=False)

    @contextmanager
    def lock(self, folder: Path) -> Iterator[None]:
        """Keeps two commands from writing into one folder at once. A store that cannot be written holds nobody back."""
        from filelock import FileLock  # slow to import, and `precommit` takes no lock

        path = self.root / "locks" / digest(str(folder.resolve()))
        with ExitStack() as held:
            with suppress(OSError):
                self.create()
                path.parent.mkdir(exist_ok=True)
                path.touch()
                held.enter_context(FileLock(path))
            yield

    def entries(self) -> list[Path]:
        folders = [*PRUNED_SECTIONS, *(f"imported/{section}" for section in SHARED_SECTIONS)]
        stored = [path for folder in folders for path in (self.root / folder).glob("*/*")]
        return [*stored, *self.exports.glob(f"*{EXPORT_SUFFIX}")]

    def prune(self, unused_days: float, dry_run: bool = False) -> tuple[int, int]:
        """Removes what has not been used for that long. Returns the number of entries and of bytes."""
        cutoff = time.time() - unused_days * 86400
        count = size = 0
        for path in self.entries():
            with suppress(FileNotFoundError):
                stat = path.stat()
                if stat.st_mtime <= cutoff:
                    if not dry_run:
                        path.unlink()
                    count, size = count + 1, size + stat.st_size
        return count, size

    def _read(self, path: Path) -> bytes | None:
        try:
            content = path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # pruning goes by last use
        return content

    def _imported(self, section: Section, key: str) -> bytes | None:
        data = self._read(self._imported_path(section, name_of(key)))
        return unsealed(section, key, data) if data else None

    def _path(self, section: Section, key: str) -> Path:
        return self._file(section, name_of(key))

    def _file(self, section: Section, name: str) -> Path:
        return self.root / section / name[:2] / f"{name}.json"

    def _imported_path(self, section: Section, name: str) -> Path:
        return self.root / "imported" / section / name[:2] / f"{name}.sealed"


def name_of(key: str) -> str:
    """An entry's name. A key may come from a committed file, so it is hashed rather than trusted as a file name."""
    return digest(key)


def _parsed(content: bytes | None, kind: type[R], describe_call: DescribeCall | None) -> R | None:
    try:
        return kind.model_validate_json(content, context=describe_call) if content else None
    except ValidationError:
        return None
