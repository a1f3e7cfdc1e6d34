"""Reads the thing under test: a skill's folder or an output style's file."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import digest
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import FRONTMATTER, Notes, find, parse_yaml, read_text
from skill_eval.formats.subjects.frontmatter import TOP_LEVEL_PAIR, calling_of, frontmatter_warnings, is_only_for_people
from skill_eval.formats.subjects.installed import installed_files
from skill_eval.formats.subjects.listing import skill_listing
from skill_eval.formats.trees import BadPath


def split_frontmatter(path: Path, text: str, notes: Notes) -> tuple[dict[str, Any], str]:
    """A Markdown file's frontmatter and body. Claude Code forgives broken YAML, so here it is only a warning."""
    match = FRONTMATTER.match(text)
    if not match:
        return {}, text.strip()
    yaml_notes = Notes()
    document = parse_yaml(path, match[2], yaml_notes, first_line=match[1].count("\n") + 2)
    notes.warnings += yaml_notes.errors
    data = document.data if document else dict(TOP_LEVEL_PAIR.findall(match[2]))
    return (data if isinstance(data, dict) else {}), text[match.end() :].strip()


def read_subject(path: Path, notes: Notes, hide: Collection[Path] = (), folder_name: str = "") -> Subject | None:
    """The skill in a folder, or the output style in a file. `hide` names folders with answers besides evals/."""
    file = find(path, "SKILL.md") if path.is_dir() else path
    if file is None or (text := read_text(file, notes)) is None:
        return None
    frontmatter, body = split_frontmatter(file, text, notes)
    if not body:
        notes.warn(
            file,
            None,
            "there are no instructions after the frontmatter, so the trials with and without it cannot differ.",
        )
    # Claude Code is handed the text as it was read here, so a BOM or CRLF cannot change what loads.
    main = Blob.of(text.lstrip())
    if not path.is_dir():
        name = str(frontmatter.get("name") or path.stem)
        reason = "An output style is selected, never triggered."
        files = {f"{path.stem}.md": main}
        return Subject(
            kind="style", name=name, path=path, body=body, files=files, digest=main.digest[:32], no_trigger=reason
        )
    for key, warning in frontmatter_warnings(frontmatter, folder_name or path.name):
        found = re.search(rf"^{re.escape(key)}\s*:", text, re.MULTILINE)
        notes.warn(file, text.count("\n", 0, found.start()) + 1 if found else 1, warning)
    try:
        files = installed_files(path, notes, [*hide, file], {"SKILL.md": main})
    except BadPath as error:
        notes.error(path, None, str(error))
        return None
    return Subject(
        kind="skill",
        name=folder_name or path.name,
        path=path,
        body=body,
        files=files,
        digest=portable_digest(files),
        no_trigger=_why_no_trigger(frontmatter),
        listing={"SKILL.md": skill_listing(main)},
        alias=str(frontmatter.get("name") or "").strip(),
        calling=calling_of(frontmatter),
    )


def _why_no_trigger(frontmatter: dict[str, Any]) -> str | None:
    if is_only_for_people(frontmatter):
        return "The skill sets disable-model-invocation, so only a person can load it."
    if frontmatter.get("paths"):
        return "The skill sets `paths`, so it is not offered until a matching file is touched."
    return None


def portable_digest(files: Tree) -> str:
    """A digest of the files that is the same on a checkout with CRLF line endings."""
    return digest(
        {path: hashlib.sha256(blob.read().replace(b"\r\n", b"\n")).hexdigest() for path, blob in files.items()}
    )
