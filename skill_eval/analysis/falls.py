"""Which rows fell since saved results, and what it would cost to confirm that against the older version."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from skill_eval.analysis.confirmation import CELL_LOOKS, ROW_LOOKS, SUSPECT_LIMITS
from skill_eval.analysis.readings import Reading, Sides
from skill_eval.analysis.suspects import Suspect, suspect_cells, suspect_row, within_cases
from skill_eval.core.measurement import Measurement
from skill_eval.core.results import OVERALL, Technical


@dataclass(frozen=True)
class Falls:
    suspects: list[Suspect]
    cost_usd: float
    """Of the older version's ordinary trials, and of confirming the suspects if they are real."""
    ref: str | None = None
    """The commit that has the version which the saved results measured; None if none was found."""


def falls_since(saved: Technical, now: Technical, measurement: Measurement) -> Falls | None:
    """The same screen as against an older arm, with the saved values in that arm's place. None if nothing fell."""
    before = saved.values
    table = {
        name: Sides(_readings(before[name]), _readings(after)) for name, after in now.values.items() if name in before
    }
    limits = SUSPECT_LIMITS["worse"]
    suspects = suspect_cells(table, {OVERALL})
    if not suspects and (row := suspect_row(table, OVERALL, limits.row_below)):
        suspects = [row]
    if not suspects:
        return None
    prices = _prices(measurement)
    followed = within_cases(suspects, limits.most_cases(len(prices)))
    pairs = CELL_LOOKS[1].pairs if suspects[0].is_cell else ROW_LOOKS[-1].pairs
    cases = {case for suspect in followed for case in suspect.cases}
    older_arm = sum(sum(prices[case.name]) for case in measurement.plan.cases if case.is_scenario or case.name in cases)
    return Falls(suspects, older_arm + 2 * pairs * sum(fmean(prices[case]) for case in cases))


def _readings(by_case: Mapping[str, Sequence[float]]) -> dict[str, list[Reading]]:
    return {case: list(map(Reading.of, values)) for case, values in by_case.items()}


def _prices(measurement: Measurement) -> dict[str, list[float]]:
    """What each trial of the arm under test cost with its judging, by case."""
    prices = defaultdict(list)
    for outcome in measurement.outcomes:
        if outcome.arm == measurement.plan.focus:
            prices[outcome.case].append(outcome.transcript.usage.cost_usd + outcome.judge_usage.cost_usd)
    return prices
