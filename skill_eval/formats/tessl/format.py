"""Tessl's format: a folder with task.md and criteria.json for each scenario."""

from pathlib import Path

from skill_eval.core.subject import Subject
from skill_eval.formats.base import Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.parsing import Notes
from skill_eval.formats.subjects.owners import nearest_owner
from skill_eval.formats.tessl.recognition import complete_scenarios
from skill_eval.formats.tessl.rules import has_rules, with_rules


class Tessl(Format):
    description = "Tessl scenarios"
    file_names = ("task.md", "criteria.json")
    answer_files = ()  # they lie in each scenario's folder, where the loader keeps them out

    def recognises(self, source: Path) -> bool:
        return bool(complete_scenarios(source))

    def read(self, request: ReadRequest) -> Contents:
        from skill_eval.formats.tessl.loader import load_tessl

        return load_tessl(request.source, request.notes)

    def parts(self, folder: Path) -> list[Path]:
        inner = (scenario.relative_to(folder).parts for scenario in complete_scenarios(folder))
        return list(dict.fromkeys(folder / parts[0] for parts in inner if parts))

    def find_owner(self, source: Path) -> Path | None:
        return nearest_owner(source, also_owns=has_rules)

    def complete_subject(self, subject: Subject, notes: Notes) -> Subject:
        return with_rules(subject, notes)
