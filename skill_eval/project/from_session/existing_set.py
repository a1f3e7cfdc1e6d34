"""The native set that a session's scenario is added to. It may be absent or unfinished, but not broken."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.core.case import Case
from skill_eval.core.errors import InvalidInput, Problem
from skill_eval.core.row import Row
from skill_eval.formats.contents import MAX_ROWS, Contents
from skill_eval.formats.native.criteria import parse_criteria
from skill_eval.formats.native.scenarios import parse_scenarios
from skill_eval.formats.native.writing import NewScenario
from skill_eval.formats.parsing import MAX_FILE_BYTES, Notes, find, read_text


@dataclass(frozen=True)
class ExistingSet:
    scenarios_file: Path
    criteria_file: Path
    scenarios_text: str
    criteria_text: str
    """Both texts are as they are on disk, with any BOM and line endings."""
    cases: dict[int, list[Case]]
    """By the line on which they start."""
    rows: list[Row]

    @classmethod
    def read(cls, folder: Path) -> "ExistingSet":
        """Raises InvalidInput if a file is there and has an error."""
        notes = Notes()
        scenarios, criteria = (find(folder, name) or folder / name for name in ("scenarios.md", "criteria.json"))
        text, checklist = (read_text(path, notes) if path.exists() else "" for path in (scenarios, criteria))
        cases = parse_scenarios(scenarios, text or "", notes)
        contents = Contents([case for found in cases.values() for case in found])
        if checklist and checklist.strip():
            parse_criteria(criteria, contents, notes)
        notes.raise_errors()
        return cls(scenarios, criteria, _as_on_disk(scenarios), _as_on_disk(criteria), cases, contents.rows)

    def scenario_noted(self, note: str) -> str | None:
        """The name of the scenario that has this note, if any."""
        for number, line in enumerate(_as_parsed(self.scenarios_text).split("\n"), start=1):
            above = [start for start in self.cases if start < number] if note in line else []
            if above and (case := self.cases[max(above)][-1]).is_scenario:
                return case.name
        return None

    def taken_names(self) -> set[str]:
        """The names of the cases and of the fixtures, in folded case."""
        fixtures = (self.scenarios_file.parent / "fixtures").glob("*")
        names = [*(case.name for found in self.cases.values() for case in found), *(path.name for path in fixtures)]
        return {name.casefold() for name in names}

    def refuse_unless_it_holds(self, text: str, scenario: NewScenario) -> None:
        """Raises InvalidInput unless this new text of scenarios.md loads, and has the scenario."""
        notes = Notes()
        cases = parse_scenarios(self.scenarios_file, _as_parsed(text), notes)
        if len(text.encode()) > MAX_FILE_BYTES:
            cause = f"it would be over the limit of {MAX_FILE_BYTES // 1_000_000} MB. Name a shorter session."
        elif notes.errors:
            cause = notes.errors[0].message
        elif all(case.name != scenario.name for found in cases.values() for case in found):
            cause = "it would be read as part of what is above it. Close any <!-- comment at the end of the file."
        else:
            return
        raise InvalidInput(Problem(self.scenarios_file, None, f"the scenario cannot be added: {cause}"))

    def refuse_too_many_rows(self, added: int) -> None:
        if len(self.rows) + added > MAX_ROWS:
            message = f"the new rows would put it over the limit of {MAX_ROWS}. Split the set."
            raise InvalidInput(Problem(self.criteria_file, None, message))


def _as_on_disk(path: Path) -> str:
    return path.read_bytes().decode() if path.exists() else ""


def _as_parsed(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
