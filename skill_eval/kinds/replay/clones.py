"""The folder for a replay's clones."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_eval.storage.store import cache_folder
from skill_eval.system.disk import remove_tree


@contextmanager
def clone_folder() -> Iterator[tuple[Path, set[str]]]:
    """A new folder, and a set for the names in it that are to stay."""
    (cache_folder() / "clones").mkdir(parents=True, exist_ok=True)
    folder, kept = Path(tempfile.mkdtemp(prefix="", dir=cache_folder() / "clones")), set[str]()
    try:
        yield folder, kept
    finally:
        for path in [path for path in folder.iterdir() if path.name not in kept] if kept else [folder]:
            remove_tree(path)
