"""The parts of a skill that can be left out: the sections of SKILL.md, and the reference files."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from skill_eval.content.patches import Change
from skill_eval.content.sections import split_sections, without_sections
from skill_eval.core.files import Blob, is_binary
from skill_eval.core.subject import Subject
from skill_eval.project.variants import is_main_file, on_disk, with_texts

_REFERENCE_FOLDERS = {"references", "reference"}
_FOR_PEOPLE = re.compile(r"(?:readme|license|licence|changelog|contributing|notice)\.md", re.IGNORECASE)


@dataclass(frozen=True)
class SkillPart:
    title: str
    file: str
    text: str
    section: str | None = None
    """The section's title in its file. None for a whole file."""


def parts_of(subject: Subject) -> list[SkillPart]:
    """The sections in order, and then the reference files."""
    main_files, parts = [name for name in subject.files if is_main_file(name)], []
    for name in main_files:
        owner = f"{PurePosixPath(name).parent.name}: " if len(main_files) > 1 else ""
        sections = (each for each in split_sections(subject.files[name].text())[1] if each.has_text)
        parts += [SkillPart(f"{owner}{each.title}", name, each.text, each.title) for each in sections]
    homes = [PurePosixPath(name).parent for name in main_files]
    files = (name for name, blob in sorted(subject.files.items()) if _is_reference(PurePosixPath(name), blob, homes))
    return parts + [SkillPart(name, name, subject.files[name].text()) for name in files]


def without_parts(subject: Subject, parts: Collection[SkillPart]) -> Subject:
    texts: dict[str, str | None] = {part.file: None for part in parts}
    for name in filter(is_main_file, list(texts)):
        texts[name] = without_sections(subject.files[name].text(), _sections_in(name, parts))
    return with_texts(subject, texts)


def main_files_as_saved(subject: Subject) -> dict[str, tuple[Path, bytes]]:
    """Each SKILL.md as it is on the disk, where a byte order mark and CRLF are kept."""
    paths = {name: on_disk(subject, name) for name in filter(is_main_file, subject.files)}
    return {name: (path, path.read_bytes()) for name, path in paths.items()}


def changes_without(saved: Mapping[str, tuple[Path, bytes]], sections: Collection[SkillPart]) -> dict[Path, Change]:
    changes: dict[Path, Change] = {}
    for name, (path, before) in saved.items():
        after = without_sections(before.decode(errors="surrogateescape"), _sections_in(name, sections))
        changes[path] = before, after.encode(errors="surrogateescape")
    return changes


def _sections_in(file: str, parts: Collection[SkillPart]) -> list[str]:
    return [part.section for part in parts if part.file == file and part.section]


def _is_reference(path: PurePosixPath, blob: Blob, homes: Collection[PurePosixPath]) -> bool:
    """Any text in references/, and any other Markdown in a skill's folder but an asset or what only people read."""
    if path.name == "SKILL.md" or not blob.size or not any(map(path.is_relative_to, homes)):
        return False
    if _REFERENCE_FOLDERS.intersection(path.parts[:-1]):
        return not is_binary(blob.text(limit=8000))
    is_for_people = path.parent in homes and _FOR_PEOPLE.fullmatch(path.name)
    return path.suffix.lower() == ".md" and "assets" not in path.parts and not is_for_people
