"""Resolves the merge conflicts in a set's saved files, as the first step of saving a full run."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.model_names import plain_name
from skill_eval.core.plan import Plan
from skill_eval.core.results import Breach, Results, Scope
from skill_eval.core.run_command import as_typed_here
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.kinds.registry import kind_of_results
from skill_eval.project.conflict_markers import refuse_conflict_markers
from skill_eval.project.names import as_typed
from skill_eval.report.commands import on_results
from skill_eval.report.save import summary_files
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.breaches import remember
from skill_eval.storage.conflicts import (
    LINE_FILES,
    content_of,
    files_in_conflict,
    is_unresolved,
    left_at_former_place,
    same_text,
    sides_of,
    unmerged_around,
)
from skill_eval.storage.export_file import is_export, read_export
from skill_eval.storage.folders import CALIBRATION, FLAKY, RESULTS, model_folder, output_folder
from skill_eval.storage.results import (
    calibration_file,
    conflict_message,
    price_of_merge,
    read_calibrations,
    readable_results,
    why_stale,
)
from skill_eval.storage.store import EXPORT_SUFFIX, Store
from skill_eval.system.disk import write_together
from skill_eval.system.merges import conflict_of, marker_lines, without_markers
from skill_eval.workflows.calibrate import calibration_digest
from skill_eval.workflows.measuring_again import command_to_measure_again

_KEPT = "Two branches measured this model, and these results were kept in their merge."


@dataclass(frozen=True)
class Merge:
    """The conflicts in one set's saved files."""

    home: Path
    files: Sequence[Path]
    sides: dict[Path, list[Results]]
    """The results on each side, by the output folder that has a conflict."""
    whole: list[Results] = field(default_factory=list)
    """Those that came from git. The others are pieced together from markers, and may mix the figures of two runs."""

    @classmethod
    def found_in(cls, home: Path) -> "Merge | None":
        if not (files := files_in_conflict(home)):
            return None
        sides, whole = {}, []
        for folder in {path.parent for path in files if path.name not in (*LINE_FILES, CALIBRATION)}:
            path = folder / RESULTS
            sides[folder] = readable_results(sides_of(path) if path in files else [content_of(path)], path)
            if conflict_of(path) or path not in files:
                whole += sides[folder]
        return cls(home, files, sides, whole)

    @property
    def every_side(self) -> list[Results]:
        return [side for folder in sorted(self.sides) for side in self.sides[folder]]

    def baselines(self, model: str) -> list[Results]:
        """What each side measured on this model."""
        return [side for side in self.whole if _model_of(side) == plain_name(model)]


def check_merge(plan: Plan) -> None:
    """Raises if a merge has left markers in anything that the trials get, or brought results of a newer release."""
    suite, subject = plan.suite, plan.suite.subject
    assert subject
    companions = (*subject.companions, *(each for skills in plan.shared.listed_skills.values() for each in skills))
    trees = [subject.files, subject.shared_files, *(each.files for each in companions)]
    trees += [case.environment.files for case in plan.cases]
    origins = (blob.origin for tree in trees for blob in tree.values() if isinstance(blob.origin, Path))
    own = (subject.path / name for name in subject.files) if subject.path.is_dir() else [subject.path]
    rules = plan.shared.rule_paths if plan.shared.rules else ()
    refuse_conflict_markers(suite.folder, (path for paths in (origins, own, rules) for path in paths))
    Merge.found_in(output_folder(suite.folder, plan.agent.name))


def merge_problem(evals: Path, suite: Suite | None = None) -> str | None:
    """For a command that leaves a conflict in the set's saved files as it is: the problem, and the step to take."""
    merge = Merge.found_in(evals)
    if merge is None or not (unresolved := [path for path in merge.files if _is_open(path, suite)]):
        return None
    path = min(unresolved, key=lambda path: (path.name != RESULTS, len(path.parts)))
    sides = merge.sides.get(path.parent) or readable_results([content_of(evals / RESULTS)], evals / RESULTS)
    return conflict_message(path, sides, suite.subject.digest if suite and suite.subject else None)


def _is_open(path: Path, suite: Suite | None) -> bool:
    """Until they are added, resolved files are unmerged to git, and some are the same as one side."""
    if path.name == CALIBRATION and is_unresolved(path):
        merged = read_calibrations(path.parent, calibration_digest(suite) if suite else "")
        return not same_text(content_of(path), calibration_file(merged))
    return is_unresolved(path) if path.name == RESULTS else bool(marker_lines(content_of(path)))


def merge_notice(plan: Plan) -> str | None:
    """What to say before a run spends anything on a set whose saved files have a conflict."""
    merge = Merge.found_in(output_folder(plan.suite.folder, plan.agent.name))
    if merge is None or not plan.suite.subject:
        return None
    conflict = f"The saved results of {plan.suite.name} have a merge conflict"
    if plan.partial:
        return f"{conflict}, which this run will not resolve, because {plan.partial}."
    notice = f"{conflict}, which this run will resolve."
    if not plan.settings.execution.reuse:
        return f"{notice} Without --reuse, it buys every trial again."
    return f"{notice} {price_of_merge(merge.every_side, plan.suite.subject.digest)}" if merge.every_side else notice


def resolve(merge: Merge, suite: Suite, model: str, replaces: Callable[[Scope], bool], store: Store) -> list[str]:
    """Gives every file one whole side or the lines of both, and returns what to say of other models' results.

    The run on `model` is then saved as any other. `replaces` says whether it takes results.json from another model.
    """
    for side in reversed(merge.every_side):
        for agent, breaches in side.technical.breaches_by_agent.items():
            for breach in (each for each in breaches if store.get("breaches", each.key, Breach) is None):
                # It counts again if the text goes back to that side's.
                remember(store, side.technical.scope.skill_digest, agent, breach)
    files: dict[Path, bytes] = {}
    kept = _kept_results(merge, suite, plain_name(model), replaces)
    for folder, results in kept.items():
        files |= summary_files(results, folder)
        extra = kind_of_results(results).extra_files(results.technical, folder, merge.home)
        files |= {path: content for path, content in extra.items() if path.name != FLAKY}
    for path in merge.files:
        if path.name in LINE_FILES:
            files[path] = _lines_of_both(path)
        elif path.name == CALIBRATION:
            files[path] = calibration_file(read_calibrations(merge.home, calibration_digest(suite)))
    write_together(files)
    for path in set(merge.files) - files.keys():
        if path.parent in kept:
            path.unlink(missing_ok=True)  # it is a table of the side that was not kept
    others = [results for results in kept.values() if _model_of(results) != plain_name(model)]
    return [_kept_note(results, suite) for results in others]


def after_merge(merge: Merge | None, plan: Plan, is_full: bool) -> list[str]:
    """What is left to do once the run is saved. Markers that were committed leave no side to keep for another model."""
    if merge and (problem := merge_problem(merge.home, plan.suite)):
        return [problem]
    if not is_full:
        return []
    home = output_folder(plan.suite.folder, plan.agent.name).resolve()
    unmerged, left = unmerged_around(home), left_at_former_place(home)
    exports = _exports_in(home, unmerged)
    if not (merge or left or set(exports) & set(unmerged)):
        return []
    lines = [
        f"{short_path(path)} is an export from before the merge. Write it again: {_export_command(plan, path)}"
        for path in exports
    ]
    if left:
        remove = shlex.join(["git", "rm", *map(as_typed, left)])
        lines.append(f"One side moved or deleted a set, and the other's results remain there. Remove them: {remove}")
    add = shlex.join(["git", "add", as_typed(home)])
    state = "The merge conflict in the saved results is resolved" if merge else "The results are saved"
    lines.append(f"{state}. Stage them: {add}")
    lines += _other_agents_problems(plan)
    if others := [as_typed(path) for path in unmerged if path not in left and not path.is_relative_to(home)]:
        lines.append(f"To finish the merge, git also needs these resolved and added: {listed(others)}.")
    return lines


def _other_agents_problems(plan: Plan) -> list[str]:
    """A run resolves only its own agent's files. Staging the set would settle the others' with one side, unread."""
    evals = plan.suite.folder
    homes = (output_folder(evals, agent) for agent in agents_with_folders(evals) if agent != plan.agent.name)
    return [problem for home in homes if (problem := merge_problem(home, plan.suite))]


def _exports_in(home: Path, unmerged: Sequence[Path]) -> list[Path]:
    paths = {*home.glob(f"*{EXPORT_SUFFIX}"), *(path for path in unmerged if path.parent == home)}
    return sorted(path for path in paths if path.is_file() and is_export(path))


def _export_command(plan: Plan, path: Path) -> str:
    """An export that had no trials gets none."""
    try:
        has_trials = bool(read_export(path).entries)
    except UsageError:
        has_trials = True
    command = on_results(plan, "export", out=as_typed(path), evidence_only=not has_trials)
    return as_typed_here(str(command), plan.suite)


def _kept_results(merge: Merge, suite: Suite, model: str, replaces: Callable[[Scope], bool]) -> dict[Path, Results]:
    """By folder. If the sides had different main models, one of them goes to by-model/."""

    def best(sides: Iterable[Results]) -> Results:
        return max(sides, key=lambda side: (why_stale(side, suite) is None, side.technical.date))

    main = [side for side in merge.sides.get(merge.home, []) if side in merge.whole]
    staying = [side for side in main if _model_of(side) != model and not replaces(side.technical.scope)]
    kept = {merge.home: best(staying or [side for side in main if _model_of(side) == model] or main)} if main else {}
    for name in {_model_of(side) for side in merge.whole}:
        folder, sides = model_folder(merge.home, name), merge.baselines(name)
        if main and name == _model_of(kept[merge.home]):
            kept[merge.home] = best(sides)
        else:
            saved = [] if folder in merge.sides else readable_results([content_of(folder / RESULTS)], folder / RESULTS)
            kept[folder] = best([*sides, *saved])
    return {folder: _marked_as_kept(results, merge) for folder, results in kept.items()}


def _marked_as_kept(results: Results, merge: Merge) -> Results:
    """The note also tells the file from the side that git left in its place, before it is added."""
    technical = results.technical
    warnings = [warning for warning in technical.warnings if warning != _KEPT]
    alike = [side for side in merge.every_side if side.technical.scope.skill_digest == technical.scope.skill_digest]
    breaches = _breaches_of([*alike, results])
    own = breaches.pop(technical.scope.agent, [])
    agents = [each.replace(breaches=breaches.pop(each.agent, [])) for each in technical.agents]
    technical = technical.replace(breaches=own, agents=agents, other_breaches=breaches)
    return results.replace(technical=technical.replace(warnings=[*warnings, _KEPT]))


def _breaches_of(sides: Iterable[Results]) -> dict[str, list[Breach]]:
    """By agent."""
    found: dict[str, dict[str, Breach]] = {}
    for side in sides:
        for agent, breaches in side.technical.breaches_by_agent.items():
            found.setdefault(agent, {}).update({breach.key: breach for breach in breaches})
    return {agent: list(by_key.values()) for agent, by_key in found.items()}


def _lines_of_both(path: Path) -> bytes:
    """The lines of the file and of both sides. A line that a person put there, or that cannot be read, stays."""
    texts = [without_markers(content_of(path)), *sides_of(path)]
    return b"".join(line + b"\n" for line in dict.fromkeys(line for text in texts for line in text.splitlines()))


def _kept_note(results: Results, suite: Suite) -> str:
    kept = f"On {_model_of(results)}, the results of {results.technical.date[:10]} were kept."
    if (why := why_stale(results, suite)) is None:
        return kept
    return f"{kept} They are stale: {why}. To measure again: {command_to_measure_again(results, suite)}"


def _model_of(results: Results) -> str:
    return plain_name(results.technical.scope.run_model)
