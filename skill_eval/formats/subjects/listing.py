"""What Claude Code tells the model of a skill or a plugin before the model loads anything."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skill_eval.core.files import Blob, Tree
from skill_eval.core.record import digest
from skill_eval.formats.parsing import FRONTMATTER, Notes, parse_yaml
from skill_eval.formats.subjects.frontmatter import is_only_for_people

_LISTED_KEYS = ("name", "description", "when_to_use", "paths")
_ABOUT_THE_PACKAGE = ("$schema", "version", "description", "author", "homepage", "repository", "license", "keywords")
"""The keys of a plugin's manifest that never reach the model."""


def skill_listing(main_file: Blob) -> str:
    """The digest of the entry that a SKILL.md or a command gets in the model's list of skills."""
    text = _text(main_file)
    match = FRONTMATTER.match(text)
    source, body = (match[2], text[match.end() :]) if match else ("", text)
    first_line = body.strip().partition("\n")[0]
    document = parse_yaml(Path(), source, Notes())
    if document is None or not isinstance(document.data, dict):
        return digest(source, first_line)  # Claude Code may make more of broken YAML, or nothing
    frontmatter = document.data
    description = frontmatter.get("description")
    is_described = isinstance(description, str) and description.strip()
    listed = {key: str(frontmatter[key]) for key in _LISTED_KEYS if key in frontmatter}
    return digest(listed, is_only_for_people(frontmatter), "" if is_described else first_line)


def plugin_listing(files: Tree, manifest_path: str, manifest: Mapping[str, Any]) -> dict[str, str]:
    """By file, the digest of what reaches the model: skills' and commands' entries, and what shapes the system prompt."""
    listing = {}
    # The manifest can put these anywhere, and a plugin's settings can make one of its agents the main one.
    may_set_prompt = "settings.json" in files or "settings" in manifest or "outputStyles" in manifest
    read_whole = r"settings\.json|output-styles/.*"
    if may_set_prompt:
        read_whole += r"|(?!skills/|commands/).*\.md"
    commands = r".*\.md" if "commands" in manifest else r"commands/.*\.md"
    for path, blob in files.items():
        if path == manifest_path and manifest:
            listing[path] = digest({key: value for key, value in manifest.items() if key not in _ABOUT_THE_PACKAGE})
        elif path.rpartition("/")[2] == "SKILL.md":
            listing[path] = skill_listing(blob)
        elif re.fullmatch(read_whole, path) or path == manifest_path:
            listing[path] = digest(_text(blob))
        elif re.fullmatch(commands, path):
            listing[path] = skill_listing(blob)
    return listing


def _text(blob: Blob) -> str:
    return blob.text().replace("\r\n", "\n")
