"""The trials of an ablation as bare numbers, and the one function through which more are bought."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from skill_eval.analysis.readings import Reading, Sides

Version = frozenset[int]
"""The skill without these parts, by their numbers."""
WHOLE: Version = frozenset()
Readings = Mapping[str, Reading]
"""One trial's, by criterion."""


class Request(NamedTuple):
    """One trial of a scenario in each of these versions, launched together."""

    case: str
    versions: tuple[Version, ...]
    is_confirming: bool = False


RunTrials = Callable[[Sequence[Request]], Sequence[Mapping[Version, Readings]]]
"""Runs one round. A trial that was lost, or never launched, has no entry in its request's answer."""


class Samples:
    """Some versions' trials, by scenario. After a lost one, that version gets no more there."""

    def __init__(self, run: RunTrials) -> None:
        self._run = run
        self._readings: dict[tuple[Version, str], list[Readings]] = defaultdict(list)
        self.lost: set[tuple[Version, str]] = set()

    def of(self, version: Version, case: str) -> list[Readings]:
        return self._readings[version, case]

    def fill(self, wanted: Mapping[tuple[Version, str], int]) -> bool:
        """Buys what each version lacks of that many trials in that scenario. Returns whether anything was lacking."""
        requests = [
            Request(case, (version,))
            for (version, case), total in wanted.items()
            if (version, case) not in self.lost
            for _ in range(total - len(self.of(version, case)))
        ]
        for request, answer in zip(requests, self._run(requests) if requests else (), strict=True):
            place = request.versions[0], request.case
            if answer:
                self._readings[place].append(answer[place[0]])
            else:
                self.lost.add(place)
        return bool(requests)


class FreshPairs:
    """Confirming trials: each of a version, beside one of the whole skill. Versions share the latter."""

    def __init__(self, run: RunTrials) -> None:
        self._run = run
        self._pairs: dict[Version, dict[str, list[tuple[Readings, Readings]]]] = defaultdict(lambda: defaultdict(list))
        self.lost: set[tuple[Version, str]] = set()

    def sides(self, version: Version, criterion: str) -> Sides:
        pairs = self._pairs[version]
        before, after = ({case: [pair[side] for pair in found] for case, found in pairs.items()} for side in (0, 1))
        return sides_of(criterion, before, after)

    def count(self, version: Version, case: str) -> int:
        return len(self._pairs[version][case])

    def fill(self, wanted: Mapping[tuple[Version, str], int]) -> bool:
        """Buys what each version lacks of that many pairs in that scenario. Returns whether anything was lacking."""
        lacking: dict[str, dict[Version, int]] = defaultdict(dict)
        for (version, case), total in wanted.items():
            if (version, case) not in self.lost:
                lacking[case][version] = total - self.count(version, case)
        requests = [
            Request(case, (WHOLE, *(version for version, pairs in versions.items() if number < pairs)), True)
            for case, versions in lacking.items()
            for number in range(max(versions.values()))
        ]
        for request, answer in zip(requests, self._run(requests) if requests else (), strict=True):
            for version in request.versions[1:]:
                if WHOLE not in answer or version not in answer:
                    self.lost.add((version, request.case))
                elif (version, request.case) not in self.lost:
                    self._pairs[version][request.case].append((answer[WHOLE], answer[version]))
        return bool(requests)


def sides_of(
    criterion: str, before: Mapping[str, Sequence[Readings]], after: Mapping[str, Sequence[Readings]]
) -> Sides:
    """One criterion's readings, in the scenarios that have it. In a trial to which it did not apply, it is Unknown."""
    cases = [case for case in after if any(criterion in trial for trial in (*before[case], *after[case]))]
    unknown = Reading.of(None)
    return Sides(
        *({case: [trial.get(criterion, unknown) for trial in side[case]] for case in cases} for side in (before, after))
    )


def criteria_in(trials: Iterable[Readings]) -> list[str]:
    return list(dict.fromkeys(criterion for trial in trials for criterion in trial))


def table_of(before: Mapping[str, Sequence[Readings]], after: Mapping[str, Sequence[Readings]]) -> dict[str, Sides]:
    trials = (trial for side in (before, after) for found in side.values() for trial in found)
    return {criterion: sides_of(criterion, before, after) for criterion in criteria_in(trials)}
