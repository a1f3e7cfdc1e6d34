"""Gathers the trigger grid: from the runs that have just ended, or from each set's saved results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from skill_eval.analysis.trigger_grid import OwnerResults, ranked_confusions, rows_of, worst_rows_first
from skill_eval.core.errors import UsageError
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.results import Results
from skill_eval.core.suite import Suite
from skill_eval.core.trigger_grid import CutDescription, GridGap, TriggerGrid
from skill_eval.core.wording import listed
from skill_eval.project.config import configured_agent
from skill_eval.project.loading import load_suite
from skill_eval.project.roster import Roster
from skill_eval.project.skips import Skipped
from skill_eval.project.target import Target, every_target
from skill_eval.storage.results import newest_first, read_results, result_folders
from skill_eval.workflows.conclude import Run
from skill_eval.workflows.rerender import why_out_of_date

_Model = tuple[str, str | None]
"""A model's name and its effort. Results that differ in either do not share a grid."""


def grid_of_runs(
    plans: Sequence[Plan], runs: Sequence[Run], skipped: Sequence[Skipped]
) -> tuple[TriggerGrid, list[TriggerGrid]]:
    """The grid of these runs alone, and each run's part of it."""
    roster, chosen, names = Roster(every_target()), [], []
    gaps = [GridGap(target=each.name, kind="not_run") for each in skipped]
    for plan, run in zip(plans, runs, strict=True):
        names.append(roster.name_of(plan.suite))
        if _has_triggers(run.results):
            chosen.append(_owner_results(roster, plan.suite, run.results))
        else:
            gaps.append(GridGap(target=names[-1], kind="dead", detail=run.results.technical.triggers.reason))
    grid = _grid(roster, chosen, gaps)
    return grid, [grid.about(name) for name in names]


def saved_grid(targets: Sequence[Target]) -> TriggerGrid:
    """The grid of the targets' saved results that are up to date, on the model for which most sets have such."""
    roster, usable, gaps = Roster(targets), [], []
    for target, name in roster.names.items():
        if target.has_set:
            found = _usable_results(roster, target, name)
            if isinstance(found, GridGap):
                gaps.append(found)
            else:
                usable.append(found)
    model, chosen = _commonest_model(usable), []
    for of_one_set in usable:
        if on_model := [each for each in of_one_set if _model_of(each) == model]:
            chosen.append(_best_of(on_model))
        else:
            others = listed(sorted({_model_name(_model_of(each)) for each in of_one_set}))
            gaps.append(GridGap(target=of_one_set[0].target, kind="other_model", detail=others))
    return _grid(roster, chosen, gaps)


def _best_of(of_one_set: Sequence[OwnerResults]) -> OwnerResults:
    """The newest results in which every prompt ran to its end. Failing such, the newest with any finished trial."""
    best = max(of_one_set, key=lambda each: (each.is_whole, each.finished_trials > 0, _date(each)))
    return replace(best, has_later_run=best is not max(of_one_set, key=_date))


def _usable_results(roster: Roster, target: Target, name: str) -> list[OwnerResults] | GridGap:
    """The set's trigger results that are up to date, with the newest first. Failing any, why not."""
    try:
        suite = load_suite(target)
    except UsageError:
        return GridGap(target=name, kind="unreadable")
    if not suite.triggers:
        return GridGap(target=name, kind="no_prompts")
    if suite.subject and suite.subject.no_trigger:
        return GridGap(target=name, kind="dead", detail=suite.subject.no_trigger)
    current, stale = [], ""
    for results in _saved_trigger_results(target):
        if why := _why_stale(roster, suite, results):
            stale = stale or why
        # Results that name no neighbours cannot be fresher than later ones that are stale.
        elif not stale or results.technical.triggers.neighbours is not None:
            current.append(_owner_results(roster, suite, results))
    return current or GridGap(target=name, kind="stale" if stale else "not_measured", detail=stale)


def _saved_trigger_results(target: Target) -> list[Results]:
    """The set's results that have trigger prompts, with the newest first. A grid never mixes agents."""
    found, agent = [], configured_agent()
    for folder in newest_first(target.evals) if result_folders(target.evals) else ():
        with suppress(UsageError):  # a damaged file hides none of the others
            found.append(read_results(folder))
    found = [results for results in found if results.technical.scope.agent == agent]
    # A checkout changes the files' times, so those only order results of the same second.
    return sorted(filter(_has_triggers, found), key=lambda results: results.technical.date, reverse=True)


def _has_triggers(results: Results) -> bool:
    return results.technical.triggers.state in ("measured", "dead")


def _why_stale(roster: Roster, suite: Suite, results: Results) -> str | None:
    """The catalogue's usual test, and one more: who takes a prompt depends on the other skills' descriptions too."""
    if stale := why_out_of_date(results, suite):
        return stale
    then, now = results.technical.triggers.neighbours, roster.neighbours(suite)
    if then is None:
        return None
    changed = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
    return f"the listing of {listed(changed)} changed after it was measured" if changed else None


def _owner_results(roster: Roster, suite: Suite, results: Results) -> OwnerResults:
    technical, labels = results.technical, roster.labels_in(suite)
    label_of = partial(roster.label_of, labels=labels, built_in=technical.triggers.built_in_skills)
    return OwnerResults(roster.name_of(suite), technical, len(suite.triggers), label_of, frozenset(labels.values()))


def _commonest_model(usable: Sequence[Sequence[OwnerResults]]) -> _Model | None:
    """The model on which most sets have results. Of several, the one that was run last."""
    everything = [each for of_one_set in usable for each in of_one_set]

    def coverage(model: _Model) -> tuple[int, str]:
        on_model = [each for each in everything if _model_of(each) == model]
        return len({each.target for each in on_model}), max(map(_date, on_model))

    return max(dict.fromkeys(map(_model_of, everything)), key=coverage, default=None)


def _model_of(results: OwnerResults) -> _Model:
    return plain_name(results.technical.scope.run_model), results.technical.scope.effort


def _model_name(model: _Model) -> str:
    name, effort = model
    return f"{name} at {effort} effort" if effort else name


def _date(results: OwnerResults) -> str:
    return results.technical.date


def _grid(roster: Roster, chosen: Sequence[OwnerResults], gaps: Sequence[GridGap]) -> TriggerGrid:
    rows, gaps = [], list(gaps)
    for each in chosen:
        if gap := _why_no_row(each):
            gaps.append(gap)
        else:
            rows += rows_of(each)
    confusions = ranked_confusions(rows)
    columns = [roster.column(skill) for skill in dict.fromkeys(each.skill for each in confusions)]
    in_project = [column.skill for column in columns if column.origin != "outside"]
    absent = {each.target: [skill for skill in in_project if skill not in each.installed] for each in chosen}
    dropped = sorted({skill for each in chosen for skill in _dropped(each)})
    scope = chosen[0].technical.scope if chosen else None
    return TriggerGrid(
        model=scope.run_model if scope else None,
        effort=scope.effort if scope else None,
        rows=[row.replace(not_installed=absent[row.target]) for row in worst_rows_first(rows)],
        columns=columns,
        confusions=confusions,
        gaps=sorted(gaps, key=lambda gap: gap.target),
        cut_descriptions=[*(CutDescription(skill=skill, how="dropped") for skill in dropped), *roster.shortened()],
        undercounted=roster.undercounted() if chosen else [],
    )


def _why_no_row(results: OwnerResults) -> GridGap | None:
    triggers = results.technical.triggers
    if triggers.state == "dead":
        is_unlisted = results.target in _dropped(results)
        return GridGap(target=results.target, kind="unlisted" if is_unlisted else "dead", detail=triggers.reason)
    return None if results.finished_trials else GridGap(target=results.target, kind="lost")


def _dropped(results: OwnerResults) -> list[str]:
    return [results.label_of(name) for name in results.technical.triggers.dropped_descriptions or ()]
