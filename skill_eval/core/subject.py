"""What is under test."""

import re
from pathlib import Path
from typing import Literal

from skill_eval.core.files import Tree
from skill_eval.core.places import SKILLS
from skill_eval.core.record import Record
from skill_eval.core.servers import Server


class Companion(Record):
    """Another skill, a command or a subagent that a trial needs. It is the project's, and not under test."""

    kind: Literal["skill", "command", "agent"]
    name: str
    path: Path
    place: str
    """Of the skill's folder, or of the one file. core/places.py says what a place is."""
    files: Tree
    """Its own files and those that it names, by place."""
    path_in_project: str
    """What results call it. It is only its name if it lies outside the project."""
    digest: str
    """Of its files, wherever they are placed."""
    is_for_control: bool = True
    """False if only the arm whose subject names it may have it."""


class Calling(Record):
    """What a skill's frontmatter says about a call of it."""

    argument_names: tuple[str, ...] = ()
    takes_arguments: bool = False
    effort: str | None = None
    has_model: bool = False
    changes_session: bool = False
    """Whether it runs in a subagent, or takes tools away."""
    is_for_user: bool = True
    """Whether a prompt can call it as /name."""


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
    listing: dict[str, str] = {}
    """By file, a digest of what the model is told of it before loading anything. Of the other files it is told nothing."""
    former_name: str = ""
    """What the folder of an older version of a skill was called, if not `name`."""
    skills: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """A plugin's skills, and its other slash commands."""
    has_hooks: bool = False
    servers: dict[str, Server] = {}
    """The MCP servers that a plugin declares, by the names that it gives them."""
    version: str = ""
    rules: tuple[str, ...] = ()
    """Those of its files that are always loaded, as a Tessl tile's rules are."""
    alias: str = ""
    """The name in a skill's frontmatter. Claude Code lists a skill by its folder's name, and answers to both."""
    calling: Calling = Calling()
    home: str = ""
    """The place of a skill's folder in a trial; empty for the usual one."""
    shared_files: Tree = {}
    """The files outside a skill's folder that it leads to, by place. They are part of it."""
    companions: tuple[Companion, ...] = ()
    not_brought: tuple[str, ...] = ()
    """The files and folders that it holds or names and that no trial has, as paths from its folder."""

    @property
    def folder(self) -> str:
        """The place of a skill's folder in a trial."""
        return self.home or f"{SKILLS}/{self.name}"

    @property
    def skill_names(self) -> tuple[str, ...]:
        if self.kind != "skill":
            return self.skills
        return (self.name, self.alias) if self.alias and self.alias != self.name else (self.name,)

    @property
    def names_a_model(self) -> bool:
        """Whether the frontmatter of one of its skills or commands has a `model`."""
        texts = (blob.text(limit=8000) for path, blob in self.files.items() if path.endswith(".md"))
        return any(re.match(r"\s*---\s*\n(?:(?!---).*\n)*?model:(?![\s\"']*inherit)", text) for text in texts)
