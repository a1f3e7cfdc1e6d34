"""Versions of a skill that exist only in memory, and the patch that would make one real."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from skill_eval.content.patches import Change, patch_of
from skill_eval.core.errors import short_path
from skill_eval.core.files import Blob
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import FRONTMATTER, find
from skill_eval.formats.subjects.listing import skill_listing
from skill_eval.formats.subjects.skill import portable_digest
from skill_eval.system.disk import write_together
from skill_eval.system.git import repository_of


@dataclass(frozen=True)
class Patch:
    path: str
    command: str
    """Applies it, when run in the current folder."""


def is_main_file(name: str) -> bool:
    return name.rpartition("/")[2] == "SKILL.md"


def with_texts(subject: Subject, texts: Mapping[str, str | None]) -> Subject:
    """The subject with these of its files rewritten. None takes a file out."""
    files = {name: blob for name, blob in subject.files.items() if texts.get(name, "") is not None}
    files |= {name: Blob.of(text) for name, text in texts.items() if text is not None}
    main_files = [name for name in files if is_main_file(name)]
    bodies = (FRONTMATTER.sub("", files[name].text().replace("\r\n", "\n")).strip() for name in main_files)
    own = {blob.digest for blob in files.values()}
    shared = {f"/{place}": blob for place, blob in subject.shared_files.items() if blob.digest not in own}
    return subject.replace(
        files=files,
        body="\n\n".join(bodies),
        digest=portable_digest(files | shared),
        listing=subject.listing | {name: skill_listing(files[name]) for name in main_files},
    )


def on_disk(subject: Subject, name: str) -> Path:
    """Where one of the subject's files is. SKILL.md may be spelt in another letter case."""
    path = subject.path / name
    return (find(path.parent, path.name) or path).resolve()


def write_patch(path: Path, changes: Mapping[Path, Change], home: Path) -> Patch:
    """`home` is a folder that holds the changed files. The patch is from the top of its repository, if it has one."""
    root = repository_of(home) or home
    while not all(file.is_relative_to(root) for file in changes):  # a link may lead out of it
        root = root.parent
    write_together({path: patch_of({file.relative_to(root).as_posix(): change for file, change in changes.items()})})
    if root == Path.cwd().resolve():
        return Patch(short_path(path), shlex.join(["git", "apply", short_path(path)]))
    return Patch(short_path(path), shlex.join(["git", "-C", short_path(root), "apply", str(path)]))
