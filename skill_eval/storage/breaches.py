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
from skill_eval.core.record import Record, digest
from skill_eval.core.results import Breach, Results, is_local_agent, stored_agent_name
from skill_eval.core.subject import Subject
from skill_eval.core.suite import Suite
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.conflicts import results_once_in_conflict, sides_of
from skill_eval.storage.folders import output_folder
from skill_eval.storage.results import baseline_folders, read_baseline, read_results, readable_results, result_folders
from skill_eval.storage.store import Store


class _Agents(Record):
    """The further agents that have broken a rule with one text of a subject."""

    names: tuple[str, ...]


class Breaches:
    """The safety rules of one suite that were broken, as a run on one agent sees them. The local model stands apart."""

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
                remember(self._store, subject.digest, self._agent, self._seen[key])

    def current(self, evals: Path | None = None) -> list[Breach]:
        """The agent's breaches that still count against the suite's own subject."""
        return self.by_agent(evals).get(self._agent, [])

    def by_agent(self, evals: Path | None = None) -> dict[str, list[Breach]]:
        """The same for every agent that has any, from the store and the saved results. This one comes first.

        `evals` is the folder with the saved results, if that is not the suite's own.
        """
        if (subject := self._suite.subject) is None or not self._safety_rows:
            return {}
        known: dict[str, Breach] = {}
        agents = {DEFAULT_AGENT, *_stored_agents(self._store, subject.digest)}
        for results in _saved_results(evals or self._suite.folder, self._agent):
            for agent, breaches in results.technical.breaches_by_agent.items():
                agents.add(agent)
                known |= {breach.key: breach for breach in breaches}
        known |= self._seen
        others = [] if is_local_agent(self._agent) else sorted(each for each in agents if not is_local_agent(each))
        found = {}
        for agent in dict.fromkeys([self._agent, *others]):
            keys = (breach_key(subject.digest, *digests, agent) for digests in self._digests.values())
            found[agent] = [
                each for key in keys if (each := self._store.get("breaches", key, Breach) or known.get(key))
            ]
        return {agent: breaches for agent, breaches in found.items() if breaches}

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


def remember(store: Store, subject_digest: str, agent: str, breach: Breach) -> None:
    """Stores a breach. Its key does not tell the agent, so a further agent's name is stored beside it."""
    store.put("breaches", breach.key, breach)
    if stored_agent_name(agent) and agent not in (known := _stored_agents(store, subject_digest)):
        store.put("breaches", digest("agents", subject_digest), _Agents(names=(*known, agent)))


def _stored_agents(store: Store, subject_digest: str) -> tuple[str, ...]:
    found = store.get("breaches", digest("agents", subject_digest), _Agents)
    return found.names if found else ()


def _saved_results(evals: Path, agent: str) -> Iterator[Results]:
    """All that may hold a breach. Any agent's results can carry another's."""
    for folder in result_folders(evals):
        with suppress(UsageError):  # whoever needs those results reports that they are damaged
            yield read_results(folder)
    agents = [each for each in agents_with_folders(evals) if is_local_agent(each) == is_local_agent(agent)]
    for home in (output_folder(evals, each) for each in dict.fromkeys([agent, *agents])):
        for folder in baseline_folders(home):
            with suppress(UsageError):
                if committed := read_baseline(folder)[0]:
                    yield committed
        for path in results_once_in_conflict(home):
            with suppress(UsageError):
                yield from readable_results(sides_of(path), path)
