"""How Claude Code cuts the list of skills that it shows the model. tests/e2e/test_skill_list.py checks each rule."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

CHARACTERS_PER_TOKEN = 3
"""The ratio with which Claude Code estimates the size of a line in the list. For older models it is 4."""
LONGEST_DESCRIPTION = 1536
"""Claude Code cuts a longer description to this length, however much room the list has."""


def listed_description(frontmatter: Mapping[str, Any]) -> str:
    """The text that follows a skill's name in the list, before any cut."""
    parts = (str(frontmatter.get(key) or "").strip() for key in ("description", "when_to_use"))
    return " - ".join(filter(None, parts))


def listed_length(description: str) -> int:
    """The length that is held against LONGEST_DESCRIPTION. It is JavaScript's, in which an emoji counts twice."""
    return len(description.encode("utf-16-le", "surrogatepass")) // 2


def unreported_length(description: str) -> int:
    """How much more of the list's budget the text takes than Claude Code's context report says.

    The budget counts a wide character, such as a Chinese one, twice. The report counts JavaScript's length.
    """
    wide = (character for character in description if unicodedata.east_asian_width(character) in ("W", "F"))
    return sum(2 - listed_length(character) for character in wide)


def listed_name(entry: Mapping[str, Any]) -> str:
    """The name under which an entry of the context report is listed: its folder's, after that of any plugin."""
    path, name = Path(entry.get("path", "")), str(entry["name"])
    if path.name != "SKILL.md":
        return name
    plugin = entry.get("pluginName")
    return f"{plugin}:{path.parent.name}" if plugin else path.parent.name


def is_name_only(entry: Mapping[str, Any]) -> bool:
    """Whether the list's budget left this entry of the context report without its description."""
    name, declared = listed_name(entry), entry["name"]
    bare_line = f"- {name}" if name == declared else f"- {name} ({declared})"
    return bool(entry["tokens"] <= round(len(bare_line) / CHARACTERS_PER_TOKEN))
