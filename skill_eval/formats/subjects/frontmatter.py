"""Warnings about a skill's frontmatter."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any

MAX_DESCRIPTION, MAX_NAME = 1024, 64
_KEYS = (
    "name", "description", "license", "compatibility", "metadata", "allowed-tools", "disallowed-tools", "when_to_use",
    "disable-model-invocation", "user-invocable", "argument-hint", "arguments", "model", "effort", "context", "agent",
    "background", "hooks", "paths", "shell",
)  # fmt: skip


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
    for key in ("model", "effort"):
        if frontmatter.get(key) not in (None, "inherit"):
            yield (
                key,
                f"'{key}' has no effect when the skill is injected, and may cause the delta under --load natural.",
            )
    if frontmatter.get("hooks"):
        yield "hooks", "hooks never run in a trial, so their effect is not measured."
