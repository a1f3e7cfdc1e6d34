"""The project's skills as the model is told of them: their names, their descriptions, and who competes with whom."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents.claude_code.skill_list import (
    LONGEST_DESCRIPTION,
    listed_description,
    listed_length,
    unreported_length,
)
from skill_eval.core.files import Blob
from skill_eval.core.suite import Suite
from skill_eval.core.trigger_grid import CutDescription, GridColumn
from skill_eval.formats.parsing import Notes, read_text
from skill_eval.formats.subjects.frontmatter import is_only_for_people
from skill_eval.formats.subjects.listing import skill_listing
from skill_eval.formats.subjects.skill import split_frontmatter
from skill_eval.project.layout import main_file, neighbour_folders
from skill_eval.project.saved_target import distinct_names
from skill_eval.project.target import Target

_NEGLIGIBLE_LENGTH = 100
"""So few characters seldom decide whether a description is dropped."""


@dataclass(frozen=True)
class _Entry:
    """What a SKILL.md puts into the model's list of skills."""

    alias: str
    description: str
    """Empty if only people can load the skill."""
    digest: str


class Roster:
    """Gives each skill one label, which no other has. It reads no file of a skill but SKILL.md, and that once."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.names = dict(zip(targets, distinct_names(targets), strict=True))
        self._labels: dict[Path, str] = {}
        self._entries: dict[Path, _Entry | None] = {}
        for target, name in self.names.items():
            if target.subject:
                self._labels.setdefault(target.subject.resolve(), name)
        self._with_sets = {name for target, name in self.names.items() if target.has_set}

    def name_of(self, suite: Suite) -> str:
        """What the catalogue calls the suite."""
        own = (name for target, name in self.names.items() if target.evals == suite.folder)
        return next(own, suite.target or suite.name)

    def neighbours(self, suite: Suite) -> dict[str, str]:
        """Today's value of `Triggers.neighbours` for the suite."""
        entries = {name: self._entry(path) for name, path in _neighbour_folders(suite).items()}
        return {name: entry.digest for name, entry in entries.items() if entry}

    def labels_in(self, suite: Suite) -> dict[str, str]:
        """By each name that loads one of the project's skills in the suite's trigger trials, that skill's label."""
        folders = self._installed(suite)
        labels = {name: self._labels.get(path, name) for name, path in folders.items()}
        entries = {name: self._entry(path) for name, path in folders.items()}
        aliases = {entry.alias: labels[name] for name, entry in entries.items() if entry and entry.alias}
        return aliases | labels

    def label_of(self, called: str, labels: Mapping[str, str], built_in: Collection[str]) -> str:
        """The label for a name that a trial called. `labels` are those of its suite."""
        name = called.strip().removeprefix("/")
        if name not in built_in and (label := labels.get(name.rpartition(":")[2])):
            return label
        if name not in self.names.values():
            return name
        # The project's skill of that name is not the one that loaded, and must not get the blame.
        return f"{name} (built in)" if name in built_in else f"{name} (another)"

    def column(self, label: str) -> GridColumn:
        if label in self._with_sets:
            return GridColumn(skill=label, origin="has_set")
        return GridColumn(skill=label, origin="no_set" if label in self._labels.values() else "outside")

    def shortened(self) -> list[CutDescription]:
        """The descriptions that are over the length which one entry may have."""
        lengths = {label: listed_length(text) for label, text in self._descriptions().items()}
        return [
            CutDescription(skill=label, how="shortened", length=length, limit=LONGEST_DESCRIPTION)
            for label, length in sorted(lengths.items())
            if length > LONGEST_DESCRIPTION
        ]

    def undercounted(self) -> list[str]:
        """The skills whose descriptions take more of the listing budget than is reported, if that adds up to much."""
        extra = {label: unreported_length(text) for label, text in self._descriptions().items()}
        return sorted(filter(extra.get, extra)) if sum(extra.values()) > _NEGLIGIBLE_LENGTH else []

    def _descriptions(self) -> dict[str, str]:
        entries = {label: self._entry(path) for path, label in self._labels.items()}
        return {label: entry.description for label, entry in entries.items() if entry}

    def _installed(self, suite: Suite) -> dict[str, Path]:
        """The folders of the skills in the suite's trigger trials, by name."""
        if (subject := suite.subject) is None:
            return {}
        own_path = subject.path.resolve()
        if subject.kind == "plugin":
            inner = (path for path in self._labels if path.is_relative_to(own_path) and main_file(path))
            return {path.name: path for path in inner}
        called = {each.name: each.path.resolve() for each in subject.companions if each.kind == "skill"}
        return _neighbour_folders(suite) | called | {subject.name: own_path}

    def _entry(self, folder: Path) -> _Entry | None:
        if folder not in self._entries:
            self._entries[folder] = _read_entry(folder)
        return self._entries[folder]


def _neighbour_folders(suite: Suite) -> dict[str, Path]:
    """The competing skills' folders, by name. Reading them whole for every suite would take too long."""
    if (subject := suite.subject) is None or subject.kind == "plugin":
        return {}
    return neighbour_folders(suite.project, subject)


def _read_entry(folder: Path) -> _Entry | None:
    file = main_file(folder)
    if file is None or (text := read_text(file, Notes())) is None:
        return None
    frontmatter, _ = split_frontmatter(file, text, Notes())
    return _Entry(
        alias=str(frontmatter.get("name") or "").strip(),
        description="" if is_only_for_people(frontmatter) else listed_description(frontmatter),
        digest=skill_listing(Blob.of(text.lstrip())),
    )
