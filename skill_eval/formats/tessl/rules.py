"""The rules that a Tessl tile or plugin declares. They are under test with its skills, so only the treatment gets them."""

import json
import posixpath
from collections.abc import Iterator
from pathlib import Path

from skill_eval.core.files import as_text
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes, parse_json, peek_json
from skill_eval.formats.subjects.plugin import TESSL_MANIFESTS, TESSL_PLUGIN_MANIFEST
from skill_eval.system.git import repository_of

_RULE_KEYS = ("steering", "rules")
_WITHOUT_EFFECT = ("docs", "hooks", "nativeHooks", "mcpServers", "dependencies")


def has_rules(folder: Path) -> bool:
    """Whether the folder is a tile or a Tessl plugin that has rules."""
    name = next((name for name in TESSL_MANIFESTS if (folder / name).is_file()), None)
    if name is None:
        return False
    if not isinstance(manifest := peek_json(folder / name), dict):
        # A broken manifest that speaks of rules has to be loaded, so that its fault is reported.
        manifest = {key: key in as_text((folder / name).read_bytes()) for key in _RULE_KEYS}
    return any(map(manifest.get, _RULE_KEYS)) or (name == TESSL_PLUGIN_MANIFEST and (folder / "rules").is_dir())


def with_rules(subject: Subject, notes: Notes) -> Subject:
    """The subject, with the rule files that its Tessl manifest declares listed in `rules`."""
    name = next((name for name in TESSL_MANIFESTS if name in subject.files), None)
    if name is None:
        top = repository_of(subject.path) or subject.path.parent.parent
        if tile := next((f for f in subject.path.parents if f.is_relative_to(top) and has_rules(f)), None):
            fix = "To measure them with the skill, move the set into the tile's own evals/."
            notes.warn(tile, None, f"this tile's rules are not loaded, as the set is for one of its skills. {fix}")
        return subject
    document = parse_json(subject.path / name, subject.files[name].text(), notes)
    if document is None or not isinstance(manifest := document.data, dict):
        return subject
    if unused := [key for key in _WITHOUT_EFFECT if manifest.get(key)]:
        document.warn((), f"these fields have no effect here: {', '.join(unused)}.")
    declared = [(key, path) for key in _RULE_KEYS for path in _paths(manifest.get(key))]
    rules = _files_at("rules", subject) if name == TESSL_PLUGIN_MANIFEST and not manifest.keys() & _RULE_KEYS else []
    for key, path in declared:
        if not (found := _files_at(path, subject) if isinstance(path, str) else []):
            message = f"{json.dumps(path)} in '{key}' is no Markdown file or folder of the tile, so it is not loaded. Mend the path."
            document.warn((key,), message)
        rules += found
    return subject.replace(rules=tuple(dict.fromkeys(rules)))


def _paths(value: object) -> Iterator[object]:
    """The paths in a manifest's value: one path, a list of them, or tile.json's {"name": {"rules": path}}."""
    if isinstance(value, dict):
        yield from (each.get("rules", each.get("path")) if isinstance(each, dict) else each for each in value.values())
    elif isinstance(value, list):
        yield from value
    elif value:
        yield value


def _files_at(path: str, subject: Subject) -> list[str]:
    wanted = posixpath.normpath(path.replace("\\", "/")).lower()
    inside = (name for name in subject.files if name.lower() == wanted or name.lower().startswith(f"{wanted}/"))
    return [name for name in inside if name.lower().endswith((".md", ".mdc"))]
