"""Writes that either happen whole or not at all, and removal that copes with read-only files."""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def write_together(files: Mapping[Path, bytes], durable: bool = True) -> None:
    """Writes every file aside before replacing any, so that a full disk leaves the old ones as they were."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp") for path in files}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(files[path])
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def remove_tree(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        for folder, folders, files in os.walk(root):
            for path in (Path(folder, name) for name in folders + files):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(root, ignore_errors=True)


def with_line(path: Path, line: str) -> bytes:
    """The file's content with a line added. After a torn last line it starts on a line of its own."""
    old = path.read_bytes() if path.is_file() else b""
    return old + b"\n" * (bool(old) and not old.endswith(b"\n")) + line.encode() + b"\n"
