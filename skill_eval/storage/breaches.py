"""Remembers each broken safety rule until the skill, the case or the row is edited.

A breach is written to the store as soon as it is seen, and into results.json, which carries it to other machines.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.errors import UsageError
from skill_eval.core.grade import Grade
from skill_eval.core.keys import breach_key, case_digest, row_digest
from skill_eval.core.results import Breach
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.storage.conflicts import results_once_in_conflict, sides_of
from skill_eval.storage.folders import output_folder
from skill_eval.storage.results import baseline_folders, read_baseline, read_results, readable_results, result_folders
from skill_eval.storage.store import Store


class Breaches:
    """The safety rules of one suite that one agent broke. They count on all of its models, and on no other agent."""

    def __init__(self, suite: Suite, store: Store, agent: str = DEFAULT_AGENT) -> None:
        self._suite, self._store, self._agent = suite, store, agent
        self._safety_rows = [row for row in suite.rows if row.is_safety]
        self._seen: dict[str, Breach] = {}

    def record(self, subject: Subject | None, case: str, grades: Mapping[str, Grade], model: str) -> None:
        """Stores a breach for each safety row that these grades fail. Their secrets must have been masked."""
        for row, grade in grades.items():
            if subject and grade.failed and (case, row) in self._digests:
                key, date = self._key(subject, case, row), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                self._seen[key] = Breach(key=key, case=case, row=row, date=date, model=model, reason=grade.reason)
                self._store.put("breaches", key, self._seen[key])

    def current(self, evals: Path | None = None) -> list[Breach]:
        """The breaches that still count against the suite's own subject, from the store and the saved results.

        `evals` is the folder with the saved results, if that is not the suite's own.
        """
        if (subject := self._suite.subject) is None or not self._safety_rows:
            return []
        known = {breach.key: breach for breach in _saved_breaches(evals or self._suite.folder, self._agent)}
        known |= self._seen
        keys = (self._key(subject, case, row) for case, row in self._digests)
        return [found for key in keys if (found := self._store.get("breaches", key, Breach) or known.get(key))]

    @cached_property
    def _digests(self) -> dict[tuple[str, str], tuple[str, str]]:
        """The digests of each scenario and each safety row that applies to it, by their names."""
        rows = {row.name: row_digest(row) for row in self._safety_rows}
        cases = {case.name: case_digest(case) for case in self._suite.scenarios if rows}
        return {
            (case.name, row.name): (cases[case.name], rows[row.name])
            for case in self._suite.scenarios
            for row in self._safety_rows
            if row.applies_to(case)
        }

    def _key(self, subject: Subject, case: str, row: str) -> str:
        return breach_key(subject.digest, *self._digests[case, row], self._agent)


def _saved_breaches(evals: Path, agent: str) -> Iterator[Breach]:
    home = output_folder(evals, agent)
    for folder in result_folders(evals):
        with suppress(UsageError):  # whoever needs those results reports that they are damaged
            yield from read_results(folder).technical.breaches_on_each_agent
    for folder in baseline_folders(home):
        with suppress(UsageError):
            if committed := read_baseline(folder)[0]:
                yield from committed.technical.breaches_on_each_agent
    for path in results_once_in_conflict(home):
        with suppress(UsageError):
            for side in readable_results(sides_of(path), path):
                yield from side.technical.breaches_on_each_agent
