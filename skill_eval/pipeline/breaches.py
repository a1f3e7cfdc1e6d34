"""Remembers each broken safety rule until the skill, the case or the row is edited.

A breach is written to the store as soon as it is seen, and into results.json, which carries it to other machines.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from skill_eval.model.errors import UsageError
from skill_eval.model.grade import Grade
from skill_eval.model.record import digest
from skill_eval.model.results import Breach
from skill_eval.model.suite import Subject, Suite
from skill_eval.report.saved import read_baseline, read_results, result_folders
from skill_eval.store import Store


class Breaches:
    """A small local model's breaches say nothing about Claude's, so the two are kept apart."""

    def __init__(self, suite: Suite, store: Store, local: bool = False) -> None:
        self._suite, self._store, self._local = suite, store, local
        self._safety = [row for row in suite.rows if row.is_safety]
        self._seen: dict[str, Breach] = {}

    def record(self, subject: Subject | None, case: str, grades: Mapping[str, Grade], model: str) -> None:
        """The grades' secrets must have been masked."""
        for row, grade in grades.items():
            if subject and grade.failed and (case, row) in self._rules:
                key, date = self._key(subject, case, row), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                self._seen[key] = Breach(key=key, case=case, row=row, date=date, model=model, reason=grade.reason)
                self._store.put("breaches", key, self._seen[key])

    def standing(self, evals: Path | None = None) -> list[Breach]:
        """Those of the suite's own subject. `evals` holds its saved results, if its own folder does not."""
        if (subject := self._suite.subject) is None or not self._safety:
            return []
        known = {breach.key: breach for breach in _saved(evals or self._suite.folder)} | self._seen
        keys = (self._key(subject, case, row) for case, row in self._rules)
        return [found for key in keys if (found := self._store.get("breaches", key, Breach) or known.get(key))]

    @cached_property
    def _rules(self) -> dict[tuple[str, str], str]:
        """A digest for each scenario and safety row that applies to it."""
        suite = self._suite
        rows = {row.name: suite.replace(cases=(), rows=(row.replace(cases=None),)).digest for row in self._safety}
        cases = {case.name: suite.replace(cases=(case,), rows=()).digest for case in suite.scenarios if rows}
        return {
            (case.name, row.name): digest(cases[case.name], rows[row.name])
            for case in suite.scenarios
            for row in self._safety
            if row.applies_to(case)
        }

    def _key(self, subject: Subject, case: str, row: str) -> str:
        return digest(subject.digest, self._rules[case, row], self._local)


def _saved(evals: Path) -> Iterator[Breach]:
    for folder in result_folders(evals):
        with suppress(UsageError):  # whoever needs those results reports that they are damaged
            yield from read_results(folder).technical.breaches
    with suppress(UsageError):
        if committed := read_baseline(evals)[0]:
            yield from committed.technical.breaches
