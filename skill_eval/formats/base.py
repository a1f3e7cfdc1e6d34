"""The base class of the formats in which an eval set can be written."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from skill_eval.core.command import Command
from skill_eval.core.subject import Subject
from skill_eval.formats.contents import Contents
from skill_eval.formats.parsing import Notes, find
from skill_eval.formats.subjects.owners import nearest_owner

EXTRAS_FILE = "skill-eval.json"


@dataclass(frozen=True)
class ReadRequest:
    """The eval set that a format is asked to read."""

    source: Path
    """The set's folder, or its one file."""
    notes: Notes
    """Where to report errors and warnings."""
    name: str
    """The name of what is under test, going by its folder."""
    subject_path: Path | None
    """Where the skill, plugin or output style is. None if the set was found without one."""
    subject: Subject | None
    """What was read from `subject_path`. None if there is none, or if it could not be read."""
    init_command: Command | None = None
    """The command that writes a starter for this set. None if there is no subject to write one for."""


class Format(ABC):
    """One way to write an eval set.

    A new format sets `description` and `file_names`, implements `read`, and gets a line in registry.py.
    Everything else has a default that suits a set in a skill's evals/ folder.

    Every format's class is imported whenever a set is looked for. Import a large loader inside `read`.
    """

    description: ClassVar[str]
    """What its sets are called in the warning "the ... here are not part of this set"."""
    file_names: ClassVar[tuple[str, ...]] = ()
    """The files that mark a set's or a case's folder, in lower case. As a target, each stands for its folder."""
    file_suffixes: ClassVar[tuple[str, ...]] = ()
    """The suffixes of files that are a whole set on their own, such as ".json"."""
    takes_extras: ClassVar[bool] = True
    """Whether a skill-eval.json beside the set adds rows and setup to it."""
    tests_plugins: ClassVar[bool] = False
    """Whether the subject is always loaded as a plugin, which need not have a skill."""
    has_near_misses: ClassVar[bool] = False
    """Whether a trigger prompt can be marked as a near miss. If so, a set with none gets a warning."""
    wins_over_inner_folders: ClassVar[bool] = False
    """Whether a folder that it recognises is the set, even if there is an evals/ folder or a project inside."""

    def __init__(self, name: str) -> None:
        self.name = name

    def recognises(self, source: Path) -> bool:
        """Whether the folder or file holds a set in this format."""
        return any(find(source, name) for name in self.file_names)

    @abstractmethod
    def read(self, request: ReadRequest) -> Contents:
        """The set's cases and rows. What is wrong with its files goes into `request.notes`, and is not raised."""

    @property
    def answer_files(self) -> tuple[str, ...]:
        """The files at the top of a set's folder that hold its answers. No scenario may plant one, or a copy."""
        return self.file_names

    def recognises_incomplete(self, source: Path) -> bool:
        """Whether the folder holds part of a set in this format. Asked only if no format recognises the folder."""
        return False

    def is_second_set(self, other: "Format", source: Path) -> bool:
        """Whether a set in the `other` format lies beside this format's. The user is warned that it does not run."""
        return other.recognises(source)

    def is_main_file(self, file: Path) -> bool:
        """Whether a set in one file keeps its results in the file's folder, and not in a NAME.results folder."""
        return False

    def gathered_cases(self, source: Path, subject_path: Path | None) -> list[Path]:
        """The folders of all the set's cases, for a format whose sets take in the cases of other sets."""
        return []

    def parts(self, folder: Path) -> list[Path]:
        """The files or folders directly in a set's folder that can each be run as a set of their own."""
        return []

    def declared_skills(self, source: Path) -> set[str]:
        """The names of the skills that the set's own files say that it is for."""
        return set()

    def named_inputs(self, source: Path, subject_path: Path | None) -> set[Path]:
        """The paths that the set names as inputs from elsewhere than its own folder. They need not exist.

        A path that starts with ../ is found without this, and so are those in setup blocks.
        """
        return set()

    def find_owner(self, source: Path) -> Path | None:
        """The folder of the skill or plugin that a set belongs to, when the user named only the set."""
        return nearest_owner(source)

    def complete_subject(self, subject: Subject, notes: Notes) -> Subject:
        """The subject with whatever else this format puts under test, such as a Tessl tile's rules."""
        return subject
