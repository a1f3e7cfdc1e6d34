"""Reads and replaces the description in a SKILL.md, and leaves every other line as it is."""

import json
import re
from pathlib import Path

from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, parse_yaml
from skill_eval.formats.subjects.skill import split_frontmatter

_FRONTMATTER = re.compile(r"\A(\ufeff?\s*---[ \t]*\r?\n)(.*?)(?=^---[ \t]*\r?$)", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"""^["']?description["']?[ \t]*:.*\n(?:(?:[ \t]*\r?\n)*[ \t]+\S.*\n)*""", re.MULTILINE)


def description_of(skill: Subject) -> str:
    frontmatter, _ = split_frontmatter(skill.path, skill.files["SKILL.md"].text(), Notes())
    return " ".join(str(frontmatter.get("description") or "").split())


def with_description(text: str, description: str) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    entry = f"description: {_as_yaml(description)}{ending}"
    if (found := _FRONTMATTER.match(text)) is None:
        start = len(text) - len(text.removeprefix("\ufeff"))
        return f"{text[:start]}---{ending}{entry}---{ending}{text[start:]}"
    keys, replaced = _ENTRY.subn(lambda _: entry, found[2])
    return found[1] + (keys if replaced else keys + entry) + text[found.end() :]


def _as_yaml(text: str) -> str:
    """The text as it is if YAML reads it so, and otherwise in quotes."""
    document = parse_yaml(Path(), f"description: {text}", Notes())
    return text if document and document.data == {"description": text} else json.dumps(text, ensure_ascii=False)
