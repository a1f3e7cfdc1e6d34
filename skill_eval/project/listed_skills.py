"""The skills that a scenario's setup lists under `skills:`."""

import os
from collections.abc import Sequence
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.errors import UsageError, suggest
from skill_eval.core.subject import Companion
from skill_eval.core.wording import listed
from skill_eval.formats.trees import real_path
from skill_eval.project.bringing import Bringer
from skill_eval.project.leaks import Leaks
from skill_eval.project.parts import Part
from skill_eval.project.placing import Placing
from skill_eval.project.reach import Reach, explorer_of


def listed_skills(leaks: Leaks, cases: Sequence[Case]) -> tuple[dict[str, tuple[Companion, ...]], list[str]]:
    """The listed skills of each case, with whatever they lead to; and warnings. Raises UsageError for a wrong entry."""
    by_case, warnings = {}, []
    read: dict[tuple[str, ...], tuple[Companion, ...]] = {}
    for case in (case for case in cases if case.environment.skills):
        key = case.environment.skills
        if key not in read:
            read[key], found = _Listing(leaks, case).read()
            warnings += found
        by_case[case.name] = read[key]
    return by_case, list(dict.fromkeys(warnings))


class _Listing:
    def __init__(self, leaks: Leaks, case: Case) -> None:
        self._leaks, self._case, self._subject, self._project = leaks, case, leaks.subject, leaks.suite.project
        self._explorer = explorer_of(self._subject.path, self._project)

    def read(self) -> tuple[tuple[Companion, ...], list[str]]:
        parts = {entry: self._part(entry) for entry in self._case.environment.skills}
        reaches: dict[Path, Reach] = {}
        for entry, part in parts.items():
            if any(other.name == part.name and other.path != part.path for other in parts.values()):
                raise self._error(entry, f"and another skill that is called {part.name} too. Keep one of them.")
            # Each skill's names are looked up among its own neighbours.
            found = explorer_of(part.path, self._project).explore(part, barred=self._subject.path)
            if part.plugin and ":" in entry:
                found[0].plugins.add(part.plugin)
            reaches = {reach.part.path: reach for reach in found} | reaches
        placing = Placing(list(reaches.values()), self._project)
        bringer = Bringer(self._leaks, self._subject.path, placing)
        companions = bringer.companions(list(reaches.values()))
        by_path = {companion.path: companion for companion in companions}
        for entry, part in parts.items():
            if part.path not in by_path:
                raise self._error(entry, "which cannot be read, or quotes this set's answers. Mend it or take it out.")
            if not by_path[part.path].is_for_control:
                name = self._subject.name
                raise self._error(entry, f"which would give the text of {name} to the trials without it. Take it out.")
        return companions, list(bringer.warnings(self._project))

    def _part(self, entry: str) -> Part:
        catalogue = self._explorer.catalogue
        is_path = "/" in entry or "\\" in entry or entry.startswith(".")
        found = [] if is_path else catalogue.skills_called(entry)
        found = found or self._at_path(entry)
        if entry in (self._subject.name, *self._subject.skill_names) or any(map(self._is_own, found)):
            raise self._error(entry, "which is under test, so the trials without it must not have it. Take it out.")
        if len(found) > 1:
            paths = [os.path.relpath(part.path, self._project).replace(os.sep, "/") for part in found]
            raise self._error(entry, f"which may mean {listed(paths, 10)}. Write the path of one.")
        if not found and is_path:
            raise self._error(
                entry, "where there is no SKILL.md. Give the path from the set's folder or the project's."
            )
        if not found:
            names = {part.name for part in catalogue.neighbours if part.kind == "skill"}
            names |= {folder.name for folder in self._explorer.files.all_skills}
            hint = suggest(entry, sorted(names - {self._subject.name}))
            raise self._error(entry, f"but the project has no such skill. {hint}")
        if not self._explorer.files.holds(found[0].path):
            raise self._error(entry, "which lies outside the project. Copy it into the project.")
        return found[0]

    def _is_own(self, part: Part) -> bool:
        """Whether the skill is the subject or one of its skills. One among the set's files is a fixture."""
        own = self._subject.path
        return part.path.is_relative_to(own) and not any(
            map(part.path.is_relative_to, (self._set_folder, own / ".claude"))
        )

    @property
    def _set_folder(self) -> Path:
        source = self._leaks.suite.source or self._leaks.suite.folder
        return source.parent if source.is_file() else source

    def _at_path(self, entry: str) -> list[Part]:
        for start in filter(None, (self._set_folder, self._project, self._subject.path)):
            path = real_path(start, entry)
            folder = path.parent if path.name.lower() == "skill.md" else path
            if self._explorer.files.main_file(folder):
                return [self._explorer.catalogue.skill_at(folder)]
        return []

    def _error(self, entry: str, problem: str) -> UsageError:
        return UsageError(
            f"{self._leaks.suite.name}: the setup of '{self._case.name}' lists '{entry}' under skills, {problem}"
        )
