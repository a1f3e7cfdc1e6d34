"""The parts of a skill that can be left out: the sections of SKILL.md, and the reference files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from skill_eval.content.patches import Change
from skill_eval.content.sections import split_sections, without_sections
from skill_eval.core.files import is_binary
from skill_eval.core.subject import Subject
from skill_eval.formats.subjects.installed import is_mentioned
from skill_eval.project.variants import is_main_file, on_disk, with_texts

_REFERENCE_FOLDERS = {"references", "reference"}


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
    return parts + [SkillPart(name, name, subject.files[name].text()) for name in _reference_files(subject, main_files)]


def without_parts(subject: Subject, parts: Collection[SkillPart]) -> Subject:
    texts = {name: _rest(subject.files[name].text(), name, parts) for name in {part.file for part in parts}}
    return with_texts(subject, texts)


def still_named(subject: Subject, parts: Collection[SkillPart]) -> list[SkillPart]:
    """The files among these parts to which the rest of the skill would go on pointing."""
    rest = without_parts(subject, parts).files
    texts = "\n".join(text for blob in rest.values() if not is_binary(text := blob.text(limit=1_000_000)))
    return [part for part in parts if part.section is None and is_mentioned(part.file, texts)]


def as_saved(subject: Subject, parts: Sequence[SkillPart]) -> dict[str, tuple[Path, bytes]]:
    """The parts' files as they are on the disk, where a byte order mark and CRLF are kept."""
    paths = {part.file: on_disk(subject, part.file) for part in parts}
    return {name: (path, path.read_bytes()) for name, path in paths.items()}


def changes_without(saved: dict[str, tuple[Path, bytes]], parts: Collection[SkillPart]) -> dict[Path, Change]:
    changes: dict[Path, Change] = {}
    for name in sorted({part.file for part in parts}):
        path, before = saved[name]
        after = _rest(before.decode(errors="surrogateescape"), name, parts)
        changes[path] = before, None if after is None else after.encode(errors="surrogateescape")
    return changes


def _rest(text: str, file: str, parts: Collection[SkillPart]) -> str | None:
    titles = [part.section for part in parts if part.file == file]
    return None if None in titles else without_sections(text, list(filter(None, titles)))


def _reference_files(subject: Subject, main_files: Sequence[str]) -> list[str]:
    """The text files in a references/ folder, and the Markdown files that the instructions lead to."""
    others = [name for name, blob in subject.files.items() if name not in main_files and blob.size]
    found = {name for name in others if _REFERENCE_FOLDERS.intersection(PurePosixPath(name).parts[:-1])}
    found = {name for name in found if not is_binary(subject.files[name].text())}
    unread = [*main_files, *found]
    while unread:
        text = subject.files[unread.pop()].text()
        named = {name for name in others if name.lower().endswith(".md") and is_mentioned(name, text)} - found
        found |= named
        unread += named
    return sorted(found)
