"""What of its project a skill leads to: the files, skills, commands and subagents that it names, and theirs in turn."""

import os
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, get_args

from skill_eval.core.files import Blob, Tree
from skill_eval.project.mentions import (
    PROSE,
    SCRIPTS,
    PartKind,
    PathMention,
    hyphenated_words,
    names_called,
    paths_in,
    possible_names,
)
from skill_eval.project.parts import Catalogue, Part
from skill_eval.project.plugins import Plugin
from skill_eval.project.project_files import ProjectFiles, roots_around, searchable_text
from skill_eval.system.disk import typed_path
from skill_eval.system.snapshot import Snapshot, snapshot_holding

MAX_STEPS, MAX_FILES, MAX_BYTES, MAX_PARTS = 5, 500, 20_000_000, 40
Anchor = Literal["skill", "project", "plugin"]
"""The folder from which a file is found: that of the skill, the project or the skill's plugin."""
WhyLeftOut = Literal["outside", "absolute", "ignored", "private", "limit"]

# A skill that says "update README.md" or "look in src/" means those of whichever project it is used in.
_IN_ANY_PROJECT = re.compile(
    r"(readme|licen[sc]e|changelog|todo|agents|claude|gemini|skill)(\.\w+)?|(package|package-lock|tsconfig|composer)\.json"
    r"|pyproject\.toml|setup\.(py|cfg)|requirements\.txt|cargo\.toml|go\.mod|pom\.xml|.*\.lock|\.git\w+|index\.\w+",
    re.I,
)
_PRIVATE = re.compile(
    r"(.*/)?(\.env(\.(?!example|sample|template)[^/]*)?|\.envrc|\.(npm|pypi|net)rc|id_(rsa|ecdsa|ed25519)"
    r"|[^/]*\.(pem|key|p12|pfx)|\.?(credentials|secrets?)(\.(json|ya?ml|toml))?|\.mcp\.json|\.claude/[^/]*\.json)",
    re.I,
)


@dataclass(frozen=True)
class NamedFile:
    path: Path
    """As it is named, with links unresolved."""
    anchor: Anchor

    @cached_property
    def folder(self) -> Path:
        return self.path.parent


@dataclass
class Reach:
    """What one skill, command or subagent names."""

    part: Part
    files: list[NamedFile] = field(default_factory=list)
    """The files outside its folder, and those inside that it names by their path in the project."""
    calls: list[Part] = field(default_factory=list)
    left_out: dict[Path, WhyLeftOut] = field(default_factory=dict)
    unknown: dict[str, list[Part]] = field(default_factory=dict)
    """The words that it seems to call and that do not mean one skill, with the skills that they may mean."""
    plugins: set[Plugin] = field(default_factory=set)
    """The plugins that have to be installed as such, since it names something by way of them."""


class Explorer:
    """Follows names through a project, as seen from one skill."""

    def __init__(self, skill_folder: Path, files: ProjectFiles) -> None:
        self.files, self.catalogue = files, Catalogue(files, skill_folder)

    def paths_from(self, skill: Path) -> set[Path]:
        """The skill's own files and all that it leads to, those of the skills that it calls included."""
        paths: set[Path] = set()
        for reach in self.explore(self.catalogue.skill_at(skill)):
            paths.update(named.path for named in reach.files)
            paths.update(self.files.below(reach.part.path) or [reach.part.path])
        return paths | {Path(os.path.realpath(path)) for path in paths}

    def explore(self, first: Part, own_files: Tree | None = None, barred: Path | None = None) -> list[Reach]:
        """The reach of `first`, then of all that it calls. `own_files` are read in place of the folder of `first`.

        What it calls is not followed back into `first`, and nothing is followed into the folder `barred`.
        """
        own = None if own_files is None else {first.path / name: blob for name, blob in own_files.items()}
        reaches = [_Walk(self, first, barred).run(own)]
        seen = {first.path}
        for reach in reaches:
            for part in (part for part in reach.calls if part.path not in seen):
                seen.add(part.path)
                if not self.files.holds(part.path):
                    reach.left_out[part.path] = "outside"
                elif len(reaches) > MAX_PARTS:
                    reach.left_out[part.path] = "limit"
                else:
                    reaches.append(_Walk(self, part, barred or first.path).run(None))
        return reaches


class Explorers:
    """Gives one Explorer to all the skills that have the same neighbours, since it reads every one of those.

    It suits files that do not change meanwhile. `is_listed` tells those that git is known not to ignore.
    """

    def __init__(self, is_listed: Callable[[Path], bool] = lambda _: False) -> None:
        self._is_listed = is_listed
        self._files: dict[Hashable, ProjectFiles] = {}
        self._by_folder: dict[tuple[ProjectFiles, Path], Explorer] = {}
        self._by_plugin: dict[tuple[Explorer, Plugin | None], Explorer] = {}

    def of(self, skill_folder: Path, project: Path | None, own_project: Path | None = None) -> Explorer:
        bounds = (project, roots_around(skill_folder, project, own_project))
        if bounds not in self._files:
            self._files[bounds] = ProjectFiles(skill_folder, project, own_project, self._is_listed)
        fresh = Explorer(skill_folder, self._files[bounds])
        first = self._by_folder.setdefault((fresh.files, skill_folder.parent), fresh)
        # A marketplace may deal the skills of one folder out to several plugins.
        return self._by_plugin.setdefault((first, first.catalogue.plugin_of(skill_folder)), fresh)


def explorer_of(skill_folder: Path, project: Path | None, own_project: Path | None = None) -> Explorer:
    """The Explorer for a skill. What has been read of a snapshot is kept, since that never changes."""
    snapshot = snapshot_holding(skill_folder)
    return (_explorers_in(snapshot) if snapshot else Explorers()).of(skill_folder, project, own_project)


@lru_cache(maxsize=1)
def _explorers_in(snapshot: Snapshot) -> Explorers:
    return Explorers()


class _Walk:
    """Works out the Reach of one part."""

    def __init__(self, explorer: Explorer, part: Part, barred: Path | None) -> None:
        self._files, self._catalogue, self._part, self._barred = explorer.files, explorer.catalogue, part, barred
        self._folder = part.path if part.kind == "skill" else part.path.parent
        self._reach = Reach(part)
        self._unread: deque[tuple[NamedFile, int]] = deque()
        self._seen: set[NamedFile] = set()
        self._bytes = 0

    def run(self, own: Mapping[Path, Blob] | None) -> Reach:
        paths = own or self._files.below(self._part.path) or [self._part.path]
        self._unread += [(NamedFile(path, "skill"), 0) for path in paths]
        while self._unread:
            source, steps = self._unread.popleft()
            suffix = source.path.suffix.lower()
            if suffix not in (*PROSE, *SCRIPTS):
                continue
            text = searchable_text(own[source.path]) if own and source.path in own else self._files.text(source.path)
            if "CLAUDE_PLUGIN_" in text and self._part.plugin:
                self._reach.plugins.add(self._part.plugin)
            for mention in paths_in(source.path.name, text):
                for named in self._meanings(mention, source):
                    self._take(named, steps + 1)
            if suffix in PROSE and (source.anchor != "project" or steps == 1):
                self._take_names(text)
        return self._reach

    def _meanings(self, mention: PathMention, source: NamedFile) -> Iterator[NamedFile]:
        """The files and folders that a mention may mean. One that the skill itself has hides the project's."""
        if mention.path.startswith(("/", "~")):
            real = Path(os.path.realpath(typed_path(mention.path)))
            if self._files.holds(real) and self._files.is_file(real) and not self._is_barred(real):
                self._reach.left_out[real] = "absolute"
            return
        first_step = mention.path.partition("/")[0]
        is_plain_name = first_step not in (".", "..") and "*" not in first_step
        for start, anchor in self._starts(mention, source):
            if is_plain_name and first_step not in self._files.names_in(start):
                continue
            path = Path(os.path.normpath(start / mention.path))
            if self._folder.is_relative_to(path) or source.folder.is_relative_to(path):
                continue
            if ".git" in path.parts or (start == self._files.project and self._is_scenarios_own(mention, path, source)):
                continue
            if found := self._matches(path):
                yield from (NamedFile(each, anchor) for each in found)
                return

    def _starts(self, mention: PathMention, source: NamedFile) -> list[tuple[Path, Anchor]]:
        starts: dict[str, tuple[Path, Anchor]] = {"file": (source.folder, source.anchor)}
        if self._part.kind == "skill":
            starts["skill"] = (self._folder, "skill")
        elif source.path == self._part.path and not mention.path.startswith("../"):
            del starts["file"]  # a command or a subagent is not told where its file is
        if self._files.project and not mention.path.startswith("../"):
            starts["project"] = (self._files.project, "project")
        if self._part.plugin and mention.start == "plugin":
            starts["plugin"] = (self._part.plugin.root, "plugin")
        return [start for name, start in starts.items() if mention.start in (name, "any")]

    def _is_scenarios_own(self, mention: PathMention, path: Path, source: NamedFile) -> bool:
        """Whether a path from the project's top means what the agent works on, rather than what the skill needs."""
        if path.is_relative_to(self._part.path):
            return False
        is_at_top = path.parent == self._files.project
        if self._files.is_file(path):
            return is_at_top and not mention.is_marked and bool(_IN_ANY_PROJECT.fullmatch(path.name))
        if mention.is_destination or "**" in mention.path:
            return True
        if "*" in path.name:
            is_at_top = is_at_top or path.parent.parent == self._files.project
        return not mention.is_marked and (is_at_top or source.anchor == "project")

    def _matches(self, path: Path) -> list[Path]:
        """What is at a path, whose last step may be a pattern such as *.md."""
        if "*" not in path.name:
            return [path] if self._files.is_file(path) or self._files.is_folder(path) else []
        if not self._files.holds(path):
            return []
        beside = (each for each in self._files.below(path.parent) if each.parent == path.parent)
        return [each for each in beside if fnmatchcase(each.name, path.name)]

    def _take(self, named: NamedFile, steps: int) -> None:
        real = Path(os.path.realpath(named.path))
        is_own = _is_part_of(named.path, self._part.path)
        if named in self._seen or (is_own and named.anchor == "skill") or self._is_barred(real):
            return
        self._seen.add(named)
        if not self._files.holds(named.path) or not self._files.holds(real):
            self._reach.left_out[named.path] = "outside"
            return
        is_folder = self._files.is_folder(named.path)
        skill = named.path.parent if named.path.name.lower() == "skill.md" else named.path
        if self._files.main_file(skill) and "evals" not in skill.parts[-4:]:
            self._call(self._catalogue.skill_at(skill))
        paths = self._files.below(named.path) if is_folder else [named.path]
        if is_folder and any(path.name.lower() == "skill.md" and path.parent != named.path for path in paths):
            return  # a folder of skills, such as .claude/skills/, is named as a place to look or to write
        if steps > MAX_STEPS or len(self._reach.files) + len(paths) > MAX_FILES:
            self._reach.left_out[named.path] = "limit"
            return
        for path in self._allowed(paths):
            file = NamedFile(path, named.anchor)
            if file not in self._reach.files:
                self._reach.files.append(file)
            if not is_folder or path.suffix.lower() in SCRIPTS:
                self._unread.append((file, steps))

    def _allowed(self, paths: list[Path]) -> Iterator[Path]:
        """Those of the files that may come along. The others are noted as left out."""
        reals = {path: Path(os.path.realpath(path)) for path in paths}
        inside: Mapping[Path, Path] = {path: real for path, real in reals.items() if self._files.holds(real)}
        ignored = self._files.ignored([real for real in inside.values() if not real.is_relative_to(self._part.path)])
        for path, real in reals.items():
            if self._is_barred(real):
                continue
            if path not in inside:
                self._reach.left_out[path] = "outside"
            elif is_private(real.as_posix()) or is_private(path.as_posix()):
                self._reach.left_out[path] = "private"
            elif real in ignored:
                self._reach.left_out[path] = "ignored"
            elif self._bytes + (size := real.stat().st_size) > MAX_BYTES:
                self._reach.left_out[path] = "limit"
            else:
                self._bytes += size
                yield path

    def _is_barred(self, real: Path) -> bool:
        return bool(self._barred and _is_part_of(real, self._barred) and not real.is_relative_to(self._part.path))

    def _take_names(self, text: str) -> None:
        called, words = names_called(text), hyphenated_words(text)
        for kind in get_args(PartKind):
            if known := self._catalogue.names_of(kind):
                for name in sorted(known & (called | words | possible_names(text, kind))):
                    for part in self._catalogue.near(kind, name):
                        self._call(part, name)
        for name in sorted(called - self._catalogue.names):
            found = self._catalogue.skills_called(name)
            if len(found) == 1:
                self._call(found[0], name)
            else:
                self._reach.unknown[name] = found

    def _call(self, part: Part, name: str = "") -> None:
        if part.plugin and name.startswith(f"{part.plugin.name}:"):
            self._reach.plugins.add(part.plugin)
        is_other = not _is_part_of(part.path, self._part.path) and not self._is_barred(part.path)
        if is_other and part not in self._reach.calls:
            self._reach.calls.append(part)


def _is_part_of(path: Path, folder: Path) -> bool:
    """Whether the path belongs to the skill in a folder. A skill at a project's top does not own its .claude."""
    return path.is_relative_to(folder) and not path.is_relative_to(folder / ".claude")


def is_private(path: str) -> bool:
    """Whether a file is named like one that holds secrets, or settings of Claude Code's."""
    return bool(_PRIVATE.fullmatch(path))
