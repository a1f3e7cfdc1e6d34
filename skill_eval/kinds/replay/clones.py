"""The folder for a replay's clones."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_eval.storage.store import cache_folder
from skill_eval.system.disk import remove_tree


@contextmanager
def clone_folder() -> Iterator[tuple[Path, set[str]]]:
    """Yields a new folder for clones, and an empty set. On exit, every clone not named in the set is removed."""
    (cache_folder() / "clones").mkdir(parents=True, exist_ok=True)
    folder, kept = Path(tempfile.mkdtemp(prefix="", dir=cache_folder() / "clones")), set[str]()
    try:
        yield folder, kept
    finally:
        if kept:
            for path in list(folder.iterdir()):
                if path.name not in kept:
                    remove_tree(path)
        else:
            remove_tree(folder)
