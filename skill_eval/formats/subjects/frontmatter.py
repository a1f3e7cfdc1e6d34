"""What a skill's frontmatter asks for, and warnings about it."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from skill_eval.core.settings import EFFORTS
from skill_eval.core.subject import Calling
from skill_eval.formats.parsing import FRONTMATTER, Notes, parse_yaml

MAX_DESCRIPTION, MAX_NAME = 1024, 64
_KEYS = (
    "name", "description", "license", "compatibility", "metadata", "allowed-tools", "disallowed-tools", "when_to_use",
    "disable-model-invocation", "user-invocable", "argument-hint", "arguments", "model", "effort", "context", "agent",
    "background", "hooks", "paths", "shell",
)  # fmt: skip
TOP_LEVEL_PAIR = re.compile(r"^([\w-]+):[ \t]+(.+)$", re.MULTILINE)


def calling_of(frontmatter: Mapping[Any, Any]) -> Calling:
    declared, effort = frontmatter.get("arguments") or "", str(frontmatter.get("effort")).lower()
    names = map(str, declared) if isinstance(declared, list) else str(declared).split()
    return Calling(
        argument_names=tuple(name for name in names if name and not name.isdigit()),
        takes_arguments=bool(declared or frontmatter.get("argument-hint")),
        effort=effort if effort in EFFORTS else None,
        has_model=frontmatter.get("model") not in (None, "inherit"),
        changes_session=frontmatter.get("context") == "fork" or bool(frontmatter.get("disallowed-tools")),
        is_for_user=str(frontmatter.get("user-invocable")).lower() not in ("false", "no", "off", "0"),
    )


def is_only_for_people(frontmatter: Mapping[Any, Any]) -> bool:
    return str(frontmatter.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1")


def without_keys(text: str, keys: Sequence[str]) -> str:
    """A Markdown file's text without these keys of its frontmatter."""
    match = FRONTMATTER.match(text)
    if not match or not re.search(rf"\b(?:{'|'.join(keys)})\W?\s*:", match[2]):
        return text
    data = _loose_data(match[2])
    kept = {key: value for key, value in data.items() if key not in keys}
    return f"---\n{yaml.safe_dump(kept, sort_keys=False, allow_unicode=True)}---\n{text[match.end() :]}"


def _loose_data(frontmatter: str) -> dict[Any, Any]:
    """The frontmatter's data. Of broken YAML, which Claude Code forgives, it is the plain `key: value` lines."""
    document = parse_yaml(Path(), frontmatter, Notes())
    data = document.data if document else dict(TOP_LEVEL_PAIR.findall(frontmatter))
    return data if isinstance(data, dict) else {}


def frontmatter_warnings(frontmatter: Mapping[Any, Any], folder: str) -> Iterator[tuple[str, str]]:
    """Pairs of a frontmatter key and a warning about it. `folder` is the name of the skill's folder."""
    name, description = frontmatter.get("name"), frontmatter.get("description")
    if name is not None and (not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", str(name)) or len(str(name)) > MAX_NAME):
        yield "name", f"the name should be up to {MAX_NAME} lower-case letters, digits and single hyphens."
    elif name is not None and str(name) != folder:
        yield (
            "name",
            f"the name '{name}' differs from the folder's, '{folder}', which is what Claude Code uses. Match them.",
        )
    if not isinstance(description, str) or not description.strip():
        yield "description", "there is no description as text, so the model has little to choose the skill by. Add one."
    elif len(description) > MAX_DESCRIPTION:
        yield (
            "description",
            f"the description has {len(description):,} characters and may be cut. Keep it within {MAX_DESCRIPTION:,}.",
        )
    for key in map(str, frontmatter):
        if key not in _KEYS and (near := difflib.get_close_matches(key.lower(), _KEYS, n=1, cutoff=0.8)):
            yield key, f"Claude Code ignores the key '{key}'. Did you mean '{near[0]}'?"
    if frontmatter.get("model") not in (None, "inherit"):
        yield (
            "model",
            "'model' has no effect unless the skill is called as /NAME or runs in a fork. Then it may cause the delta.",
        )
    if frontmatter.get("effort") not in (None, "inherit"):
        yield "effort", "only the trials with the skill get this 'effort', so it may cause the difference."
    if frontmatter.get("hooks"):
        yield "hooks", "hooks never run in a trial, so their effect is not measured."
