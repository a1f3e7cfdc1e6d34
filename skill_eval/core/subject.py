"""What is under test."""

import re
from pathlib import Path
from typing import Literal

from skill_eval.core.files import Tree
from skill_eval.core.record import Record
from skill_eval.core.servers import Server


class Subject(Record):
    """What is under test. `prompt` is a set of layers of review prompt."""

    kind: Literal["skill", "style", "plugin", "agent", "prompt"]
    name: str
    path: Path
    body: str
    files: Tree
    """Its files, relative to its folder; or the style's one file. Never the eval set."""
    digest: str
    no_trigger: str | None = None
    """Why the model cannot load it by itself, if it cannot."""
    skills: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """A plugin's skills, and its other slash commands."""
    has_hooks: bool = False
    servers: dict[str, Server] = {}
    """The MCP servers that a plugin declares, by the names that it gives them."""
    version: str = ""
    rules: tuple[str, ...] = ()
    """Those of its files that are always loaded, as a Tessl tile's rules are."""

    @property
    def skill_names(self) -> tuple[str, ...]:
        return (self.name,) if self.kind == "skill" else self.skills

    @property
    def names_a_model(self) -> bool:
        """Whether the frontmatter of one of its skills or commands has a `model`."""
        texts = (blob.text(limit=8000) for path, blob in self.files.items() if path.endswith(".md"))
        return any(re.match(r"\s*---\s*\n(?:(?!---).*\n)*?model:(?![\s\"']*inherit)", text) for text in texts)
