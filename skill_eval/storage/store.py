"""Transcripts, grades, evidence, images and breaches by content key, in the user's cache folder."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import platformdirs
from pydantic import ValidationError

from skill_eval.core.record import Record, digest
from skill_eval.core.transcript import DescribeCall
from skill_eval.system.disk import write_together

Section = Literal["trials", "grades", "evidence", "images", "unfinished", "breaches"]
PRUNED_SECTIONS: tuple[Section, ...] = ("trials", "grades", "evidence", "images", "unfinished")
"""Breaches are never pruned: they are small, and must not be forgotten."""
R = TypeVar("R", bound=Record)


def cache_folder() -> Path:
    return Path(os.environ.get("SKILL_EVAL_CACHE") or platformdirs.user_cache_dir("skill-eval")).resolve()


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or cache_folder() / "store"
        self.failure: str | None = None
        """Why a write failed. A run goes on without its store, and says so."""

    def create(self) -> None:
        """Makes the folder, for the user alone: transcripts hold planted secrets and the user's files."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def get(self, section: Section, key: str, kind: type[R], describe_call: DescribeCall | None = None) -> R | None:
        """The entry, or None if it is absent or damaged. `describe_call` completes tool calls that have no action."""
        path = self._path(section, key)
        try:
            record = kind.model_validate_json(path.read_bytes(), context=describe_call)
        except (OSError, ValidationError):
            return None
        with suppress(OSError):
            path.touch()  # pruning goes by last use
        return record

    def put(self, section: Section, key: str, record: Record) -> None:
        try:
            self.create()
            write_together({self._path(section, key): record.model_dump_json().encode()}, durable=False)
        except OSError as error:
            self.failure = error.strerror or str(error)

    def drop(self, section: Section, key: str) -> None:
        with suppress(OSError):
            self._path(section, key).unlink()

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
        return [path for section in PRUNED_SECTIONS for path in (self.root / section).glob("*/*")]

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

    def _path(self, section: Section, key: str) -> Path:
        # A key may come from a committed file, so it is hashed rather than trusted as a file name.
        name = digest(key)
        return self.root / section / name[:2] / f"{name}.json"
