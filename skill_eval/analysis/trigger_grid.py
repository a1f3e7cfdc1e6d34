"""Counts which skills loaded for whose trigger prompts, and puts the worst first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skill_eval.core.results import Technical, TriggerCase, TriggerTrial
from skill_eval.core.trigger_grid import Confusion, GridRow, Taken


@dataclass(frozen=True)
class OwnerResults:
    """One set's trigger results, and what its skills are called in the grid."""

    target: str
    technical: Technical
    prompt_count: int
    """The number of trigger prompts in the set, whether or not they ran."""
    label_of: Callable[[str], str]
    """From a name by which a skill was loaded in these trials to the skill's name in the grid."""
    installed: frozenset[str]
    """The project's skills that were on offer, by those names."""
    has_later_run: bool = False

    @property
    def prompts_left_out(self) -> int:
        return max(0, self.prompt_count - len(self.technical.triggers.cases))

    @property
    def finished_trials(self) -> int:
        return sum(trial.outcome != "unknown" for trial in _trials(self.technical.triggers.cases))

    @property
    def is_whole(self) -> bool:
        """Whether every prompt ran, and no trial was lost."""
        trials = _trials(self.technical.triggers.cases)
        return not self.prompts_left_out and 0 < self.finished_trials == len(trials)


def rows_of(results: OwnerResults) -> list[GridRow]:
    """The set's row. A plugin's set has one for each skill that its prompts are about."""
    by_owner = defaultdict(list)
    for case in results.technical.triggers.cases:
        by_owner[results.label_of(case.skill) if case.skill else results.target].append(case)
    return [_row(owner, cases, results) for owner, cases in by_owner.items()]


def ranked_confusions(rows: Sequence[GridRow]) -> list[Confusion]:
    """Every cell, by the share of the owner's trials that the other skill took, and then by the share that it joined."""
    cells = [(row, taken) for row in rows for taken in row.taken]
    cells.sort(key=lambda cell: (*_severity(cell[1], cell[0].trials), cell[0].owner, cell[1].skill))
    return [
        Confusion(**dict(taken), owner=row.owner, target=row.target, of=row.trials, rank=rank)
        for rank, (row, taken) in enumerate(cells, start=1)
    ]


def worst_rows_first(rows: Sequence[GridRow]) -> list[GridRow]:
    """The rows in the order of their worst confusions. Rows with other faults follow, and clean ones come last."""

    def place(row: GridRow) -> tuple[object, ...]:
        worst = min((_severity(taken, row.trials) for taken in row.taken), default=(0, 0, 0))
        wrong_share = (row.none + row.false_fires) / max(1, row.trials + row.quiet_trials)
        return (*worst, -wrong_share, row.is_clean, row.owner)

    return sorted(rows, key=place)


def _severity(taken: Taken, trials: int) -> tuple[float, float, float]:
    return -taken.instead / trials, -taken.trials / trials, -taken.trials


def _row(owner: str, cases: Sequence[TriggerCase], results: OwnerResults) -> GridRow:
    technical = results.technical
    wanted = [case for case in cases if case.kind == "should_fire"]
    trials = _trials(wanted)
    outcomes = Counter(trial.outcome for trial in trials)
    # Another skill may well be the right one for these prompts, so only the owner's own loading counts.
    quiet_outcomes = Counter(trial.outcome for trial in _trials([case for case in cases if case.kind != "should_fire"]))
    return GridRow(
        owner=owner,
        target=results.target,
        trials=len(trials),
        own=outcomes["fired"],
        none=sum(trial.outcome == "quiet" and not _others(trial) for trial in trials),
        lost=outcomes["unknown"],
        taken=_taken(wanted, results.label_of),
        false_fires=quiet_outcomes["fired"],
        quiet_trials=quiet_outcomes["fired"] + quiet_outcomes["quiet"],
        quiet_lost=quiet_outcomes["unknown"],
        drafted=sum(case.name in technical.scope.drafted for case in cases),
        prompts_left_out=results.prompts_left_out,
        is_recorded_in_full=None not in (technical.triggers.neighbours, technical.triggers.dropped_descriptions),
        date=technical.date,
        has_later_run=results.has_later_run,
    )


def _taken(cases: Sequence[TriggerCase], label_of: Callable[[str], str]) -> list[Taken]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    prompts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for trial in case.trials:
            for skill in set(map(label_of, _others(trial))):
                outcomes[skill][trial.outcome] += 1
                prompts[skill][case.prompt] += 1
    return [
        Taken(
            skill=skill,
            instead=counts["quiet"],
            before=counts["fired"],
            unfinished=counts["unknown"],
            prompts=[prompt for prompt, _ in prompts[skill].most_common()],
        )
        for skill, counts in sorted(outcomes.items())
    ]


def _others(trial: TriggerTrial) -> list[str]:
    if trial.others is not None:
        return trial.others
    return [trial.winner] if trial.winner else []


def _trials(cases: Sequence[TriggerCase]) -> list[TriggerTrial]:
    return [trial for case in cases for trial in case.trials]
