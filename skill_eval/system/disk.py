"""Writes that happen whole or not at all, and whole folders: written, read and removed."""

import os
import shutil
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from skill_eval.core.files import Blob, Tree


def typed_path(text: str | os.PathLike[str]) -> Path:
    """A path as the user wrote it, with ~ expanded. As in a shell, `~name` stays as it is if there is no such user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def relative_path(path: Path, start: Path) -> str:
    """The way from `start` to `path`, with forward slashes."""
    return Path(os.path.relpath(path, start)).as_posix()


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
    if old and not old.endswith(b"\n"):
        old += b"\n"
    return old + line.encode() + b"\n"


def write_tree(root: Path, tree: Tree) -> None:
    """Writes the files below `root`. Links come last, so that nothing is written through one."""
    for name, blob in sorted(tree.items(), key=lambda item: item[1].kind == "link"):
        target = root / name
        (target if blob.kind == "folder" else target.parent).mkdir(parents=True, exist_ok=True)
        if blob.kind == "link":
            target.symlink_to(os.fsdecode(blob.read()))
        elif blob.kind == "folder" and blob.mode is not None:
            target.chmod(blob.mode)
        elif blob.kind == "file":
            if isinstance(blob.origin, Path):
                shutil.copyfile(blob.origin, target)
            else:
                target.write_bytes(blob.origin)
            if blob.modified_s is not None:
                os.utime(target, (blob.modified_s, blob.modified_s))
            if blob.executable or blob.mode is not None:
                target.chmod(0o755 if blob.mode is None else blob.mode)


def exact_tree(root: Path, skip: Collection[str] = ()) -> Tree:
    """Everything below a folder that was made for a trial, with its links and empty folders. `skip` names top-level folders."""
    tree = {}
    for folder, folders, files in os.walk(root):
        if folder == str(root):
            folders[:] = [name for name in folders if name not in skip]
        for path in (Path(folder, name) for name in sorted(folders + files)):
            name = path.relative_to(root).as_posix()
            if path.is_symlink():
                target = path.readlink()
                portable = os.path.relpath(target, folder) if target.is_relative_to(root) else target
                tree[name] = Blob.of(os.fsencode(portable)).replace(kind="link")
            elif path.is_file():
                tree[name] = Blob.from_file(path)
            elif path.is_dir() and not any(path.iterdir()):
                tree[name] = Blob.of(b"").replace(kind="folder")
    return tree
