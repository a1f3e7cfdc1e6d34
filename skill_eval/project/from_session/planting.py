"""Chooses which of a session's files a scenario plants, and under which names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath

from skill_eval.agents.claude_code.session_log.first_reads import SeenFile
from skill_eval.agents.claude_code.session_log.reading import Session
from skill_eval.content.local_paths import home_in
from skill_eval.core.wording import listed
from skill_eval.formats.trees import BadPath, file_folder_clashes, planted_path
from skill_eval.project.from_session.own_files import OwnFiles
from skill_eval.project.from_session.scrubbing import Scrubber

MAX_FILES = 500
MAX_BYTES = 20_000_000
OUTSIDE = "outside"
"""The workspace's folder for the files from outside the project that the user named."""
_INSTRUCTION_FOLDERS = re.compile(r"(?:^|/)(?:\.claude|skills|references?)/")
"""Any other file that a skill names may as well be the task's data, which a scenario must keep as it was."""
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\]|[ .](?=/|$)')


def moved_files(session: Session) -> dict[PurePath, tuple[str, list[str]]]:
    """The files outside the project that the user named. Each has its name in the workspace, and how it was typed."""
    said, moved = "\n".join(turn.text for turn in session.turns), {}
    taken = {path.as_posix().casefold() for path in session.files}
    for path, file in session.files.items():
        if path.is_relative_to(session.project) or file.content is None:
            continue
        if typed := [each for each in _spellings(path, session.project) if each in said]:
            name, number = f"{OUTSIDE}/{path.name}", 1
            while (key := (session.project / name).as_posix().casefold()) in taken:
                number += 1
                name = f"{OUTSIDE}/{number}/{path.name}"
            taken.add(key)
            moved[path] = (name, typed)
    return moved


def _spellings(path: PurePath, project: PurePath) -> list[str]:
    plain = [str(path), path.as_posix()]
    if path.anchor == project.anchor:
        plain.append(posixpath.relpath(path.as_posix(), project.as_posix()))
    for home in filter(None, (home_in(project), type(path)(Path.home()))):
        if path.is_relative_to(home):
            plain.append(f"~/{path.relative_to(home).as_posix()}")
    # A terminal escapes the spaces of a file that is dragged into it.
    return list(dict.fromkeys([*plain, *(each.replace(" ", "\\ ") for each in plain)]))


@dataclass
class Planting:
    """Collects the files to plant, scrubbed, and says why each of the others is not."""

    session: Session
    own: OwnFiles
    scrubber: Scrubber
    files: dict[str, str | bytes] = field(default_factory=dict)
    _size: int = 0
    _remarks: dict[str, list[str]] = field(default_factory=dict)
    """The names of the files that each sentence is about. `{}` in it stands for them."""

    def add_seen(self, path: PurePath, file: SeenFile, moved_to: str | None) -> None:
        is_inside = path.is_relative_to(self.session.project)
        name = path.relative_to(self.session.project).as_posix() if is_inside else moved_to
        content = file.content
        if why := self._why_not(path, name, file):
            self._remark(f"Left out: {{}}. {why}", name or path.as_posix())
        elif name and content is not None and self.add(name, content):
            for remark in _remarks_on(name, file):
                self._remark(remark, name)
            if name in self.own.shared_files:
                self._remark(
                    "Planted in every trial, though the skill names it: {}. If that is part of the skill's instructions, "
                    "take it out of the scenario, or your edits to it are not measured.",
                    name,
                )

    def add(self, name: str, content: str | bytes) -> bool:
        """Plants the file unless something speaks against it, and tells whether it did."""
        if isinstance(content, bytes) and self.scrubber.finds_credential(name, content):
            self._remark("Left out: {}. A credential cannot be replaced in such a file. Plant a copy without it.", name)
            return False
        if len(self.files) >= MAX_FILES or self._size + len(content) > MAX_BYTES:
            self._remark(f"Left out: {{}}, past the limit of {MAX_FILES} files or {MAX_BYTES // 1_000_000} MB.", name)
            return False
        clean = self.scrubber.stand_ins.put_into(name)
        if not self._may_plant(clean):
            self._remark("Left out: {}. No file can be planted under such a name.", name)
            return False
        if isinstance(content, bytes):
            self._remark("Look at {} yourself: pictures are not searched for credentials or paths.", name)
        self.files[clean] = self.scrubber.file(name, content) if isinstance(content, str) else content
        self._size += len(content)
        return True

    def notes(self) -> list[str]:
        return [remark.format(listed(names, most=20)) for remark, names in self._remarks.items()]

    def _remark(self, remark: str, name: str) -> None:
        self._remarks.setdefault(remark, []).append(name)

    def _why_not(self, path: PurePath, name: str | None, file: SeenFile) -> str | None:
        content, kind = file.content, self.own.subject.kind
        if self.own.is_in_set(path):
            return "The eval set holds the answers."
        if self.own.is_in_folder(path, self.session) or (isinstance(content, str) and self.own.is_copied_in(content)):
            return f"The trials without the {kind} must not get its files or text."
        if (
            name in self.own.shared_files
            and not file.is_changed
            and path.name not in self._said
            and _INSTRUCTION_FOLDERS.search(name or "")
        ):
            return f"The {kind} brings along the files that it names, and the trials without it must not get them."
        if file.is_made_by_agent:
            return "What the agent wrote itself is no input."
        if any(map(path.is_relative_to, self.session.skill_folders)) or (name or "").startswith(".claude/skills/"):
            return "Another skill's files are no input. If the scenario needs that skill, add it with `skills:`."
        if name is None:
            return "A file outside the project is planted only if you named it and the agent read it."
        if content is None:
            return "The session does not hold the first content. If the task needs it, add it with `files:`."
        return None

    @cached_property
    def _said(self) -> str:
        return "\n".join(self.own.cut_from(turn.text) for turn in self.session.turns)

    def _may_plant(self, name: str) -> bool:
        """Whether the name is allowed, and a checkout on any system can hold it beside the other files."""
        try:
            planted_path(name)
        except BadPath:
            return False
        names = [each.casefold() for each in self.files]
        is_taken = name.casefold() in names or file_folder_clashes([*names, name.casefold()])
        return not is_taken and not _NOT_ON_WINDOWS.search(name)


def _remarks_on(name: str, file: SeenFile) -> Iterator[str]:
    if file.is_partial:
        yield "Only partly read: {}. The lines that were read keep their numbers, and the others are blank or gone."
    if file.follows_command:
        yield (
            "A shell command may have made or changed {} before the agent's first read. Take out any that is the agent's "
            "own work, or every trial starts with the answer."
        )
    if name.endswith(".ipynb"):
        yield "Rebuilt from the cells' sources, and so perhaps without outputs: {}."
    if isinstance(file.whole, str) and "\ufffd" in file.whole:
        yield "Not UTF-8, so some characters were lost: {}."
