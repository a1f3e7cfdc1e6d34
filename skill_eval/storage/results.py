"""Finds and reads saved results and calibrations, and tells whether results are stale."""

import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import as_text
from skill_eval.core.record import Saved
from skill_eval.core.results import SCHEMA_VERSION, Action, Calibration, EvidenceLink, Results, Technical
from skill_eval.core.saved_command import saved_command
from skill_eval.core.suite import Suite
from skill_eval.storage.agent_folders import agents_with_folders
from skill_eval.storage.conflicts import is_unresolved, sides_of
from skill_eval.storage.folders import (
    CALIBRATION,
    RESULTS,
    git_rules_folder,
    missing_git_rules,
    model_folders,
    output_folder,
)
from skill_eval.storage.repeats import changed_files
from skill_eval.system.disk import write_together
from skill_eval.system.git import git
from skill_eval.system.merges import marked_sides

UNREADABLE_BASELINE = f"The saved {RESULTS} could not be read, so nothing was compared with it."


class Damaged(UsageError):
    """A saved file cannot be read."""


class Calibrations(Saved):
    schema_version: int = 1
    judges: dict[str, Calibration] = {}


def parse_results(content: bytes, path: Path) -> Results:
    """The results in the content of a results.json of this or an earlier release. `path` is for messages."""
    try:
        data = json.loads(as_text(content))
        version = data.get("schema_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > SCHEMA_VERSION:
            raise UsageError(f"{short_path(path)} was written by a newer skill-eval (format {version}). Upgrade.")
        results = Results.model_validate(data)
        if not _is_whole(results.technical):
            raise ValueError("a part that every run writes is empty")
        return results.replace(actions=[_with_evidence_link(action, results.technical) for action in results.actions])
    except (ValueError, RecursionError) as error:
        if sides := marked_sides(content):
            raise Damaged(conflict_message(path, readable_results(sides, path))) from error
        raise Damaged(f"{short_path(path)} cannot be read. A full run with --reuse writes it again.") from error


def readable_results(contents: Sequence[bytes], path: Path) -> list[Results]:
    """The results in those of the contents that are not damaged."""
    found = []
    for content in contents:
        with suppress(Damaged):
            found.append(parse_results(content, path))
    return found


def conflict_message(path: Path, sides: Sequence[Results], skill_digest: str | None = None) -> str:
    """Names the step that resolves a conflict. `skill_digest` is that of the merged subject, where it is known."""
    problem = f"{short_path(path)} has a merge conflict."
    if not sides:
        return f"{problem} A full run with --reuse resolves it."
    ranked = sorted(sides, key=lambda side: (side.technical.scope.skill_digest == skill_digest, side.technical.date))
    command, *others = dict.fromkeys(str(saved_command(side).but(reuse=True)) for side in reversed(ranked))
    lines = [f"{problem} {price_of_merge(sides, skill_digest)} To resolve it: {command}"]
    return "\n".join([*lines, *(f"The other side was measured with other flags: {other}" for other in others)])


def price_of_merge(sides: Sequence[Results], skill_digest: str | None) -> str:
    noun = "prompt" if sides[0].technical.replay else sides[0].technical.scope.kind
    if skill_digest is None:
        return f"Stored trials are free, but a merged {noun} that neither side measured needs new ones."
    if any(side.technical.scope.skill_digest == skill_digest for side in sides):
        return f"The merged {noun} is a text that was measured, so the trials that the store has are free."
    return f"The merged {noun} is a new text, so it needs new trials. Only stored trials without it are free."


def _with_evidence_link(action: Action, technical: Technical) -> Action:
    """Migrates an action that was saved without the `evidence` key, whose case is named only in its text.

    The wording here is that of the files that exist, and must not follow changes to the report's.
    """
    if "evidence" in action.model_fields_set:
        return action
    advice, _, command = action.detail.rpartition(" See the evidence: ")
    target = technical.scope.target or technical.scope.subject
    for case in technical.cases:
        if command == shlex.join(["skill-eval", "show", target, case.name]):
            return action.replace(evidence=EvidenceLink(case=case.name, advice=advice))
    return action


def _is_whole(technical: Technical) -> bool:
    """Whether every list that the outputs are rendered from has its items. An edit or a merge can empty one."""
    earlier = filter(None, (technical.previous, technical.last_run))
    return (
        any(arm.name == technical.scope.focus for arm in technical.arms)
        and all(run.changes for run in earlier)
        and (technical.replay is None or bool(technical.replay.refs))
    )


def read_results(folder: Path) -> Results:
    """The saved results. One side of an open conflict does not pass for them."""
    path = folder / RESULTS
    if is_unresolved(path):
        raise Damaged(conflict_message(path, readable_results(sides_of(path), path)))
    try:
        return parse_results(path.read_bytes(), path)
    except Damaged as error:
        if (committed := read_baseline(folder)[0]) is None:
            raise
        command = saved_command(committed).but(reuse=True)
        raise Damaged(f"{short_path(path)} cannot be read. A full run writes it again: {command}") from error


def baseline_folders(home: Path) -> list[Path]:
    """The folders of an agent's full runs: the main model's, which may hold no results yet, and each other model's."""
    return [home, *model_folders(home)]


def result_folders(evals: Path) -> list[Path]:
    """The set's output folders that hold results, with the main model's first."""
    return [folder for agent in agents_with_folders(evals) for folder in folders_of(evals, agent)]


def folders_of(evals: Path, agent: str) -> list[Path]:
    """Those of one agent."""
    folders = [*baseline_folders(output_folder(evals, agent)), output_folder(evals, agent, partial=True)]
    return [folder for folder in folders if (folder / RESULTS).is_file()]


def required_folders(evals: Path) -> list[Path]:
    """The set's output folders that hold results. It is an error if there is none."""
    if not (folders := result_folders(evals)):
        as_target = short_path(evals.parent if evals.name == "evals" else evals)
        raise UsageError(
            f"There are no results in {short_path(evals)} yet. For a review or a replay, name the folder that holds "
            f"its {RESULTS}. To measure a skill: {Command('run', (as_target,))}"
        )
    return folders


def newest_first(evals: Path) -> list[Path]:
    """The set's output folders that hold results, with the last one written first."""
    return sorted(required_folders(evals), key=lambda folder: -(folder / RESULTS).stat().st_mtime_ns)


def read_baseline(folder: Path) -> tuple[Results | None, list[str]]:
    """The baseline in one folder, whichever model it is of, and a warning if it cannot be read.

    It is the committed results, so that several small uncommitted drops add up; failing that, the saved ones.
    """
    path = folder / RESULTS
    if not path.is_file():
        return None, []
    found, warnings = None, []
    for content in filter(None, (path.read_bytes(), git(folder, "show", f"HEAD:./{RESULTS}"))):
        try:
            found = parse_results(content, path)
        except Damaged:
            warnings = [UNREADABLE_BASELINE]
    return found, [] if found else warnings


def read_calibrations(folder: Path, digest: str = "") -> dict[str, Calibration]:
    """The saved calibrations, by judge model. A damaged file is an error, since it might hide a judge that failed.

    In a merge conflict both sides count. Of two for one judge, that is the one whose rubric has this `digest`, or else
    the one that failed.
    """
    path = folder / CALIBRATION
    if not path.is_file():
        return {}
    try:
        contents = sides_of(path) if is_unresolved(path) else [path.read_bytes()]
        sides = [Calibrations.model_validate_json(as_text(content)).judges for content in contents]
    except ValidationError as error:
        raise Damaged(f"{short_path(path)} cannot be read. Delete it, and calibrate the judge again.") from error

    def weight(item: tuple[str, Calibration]) -> tuple[bool, ...]:
        return item[1].digest == digest, item[1].status == "failed", item[1].status == "passed"

    return dict(sorted((item for judges in sides for item in judges.items()), key=weight))


def calibration_file(judges: Mapping[str, Calibration]) -> bytes:
    return f"{Calibrations(judges=dict(sorted(judges.items()))).model_dump_json(indent=2)}\n".encode()


def save_calibration(evals: Path, agent: str, calibration: Calibration) -> None:
    folder = output_folder(evals, agent)
    judges = read_calibrations(folder, calibration.digest) | {calibration.judge_model: calibration}
    changed = changed_files({folder / CALIBRATION: calibration_file(judges)})
    with_rules = git_rules_folder(evals, agent)
    write_together(missing_git_rules(with_rules, with_results=bool(changed) and folder == with_rules) | changed)


def why_stale(results: Results, suite: Suite) -> str | None:
    """Why the results no longer describe the suite; None if they still do."""
    scope = results.technical.scope
    changed = []
    if suite.subject and suite.subject.digest != scope.skill_digest:
        changed.append(scope.kind)
    if suite.digest != scope.set_digest:
        changed.append("eval set")
    if changed:
        return f"the {' and the '.join(changed)} changed after it was measured"
    ran = {case.name for case in results.technical.cases} | {case.name for case in results.technical.triggers.prompts}
    if {case.name for case in suite.cases if case.is_drafted} & ran != set(scope.drafted) & ran:
        return "the marks of model-drafted cases changed after it was measured"
    if scope.executables is None or (executables := suite.executables) is None:
        return None
    return why_modes_differ(set(scope.executables), set(executables))


def why_modes_differ(measured: set[str], current: set[str]) -> str | None:
    """How the executable files now differ from those that were measured; None if they are the same."""
    if lost := measured - current:
        return f"{min(lost)} was executable when it was measured, and is not now"
    if gained := current - measured:
        return f"{min(gained)} became executable after it was measured"
    return None
