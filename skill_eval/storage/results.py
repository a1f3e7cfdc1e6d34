"""Reads results.json and calibration.json, and writes the latter."""

import json
from pathlib import Path

from pydantic import ValidationError

from skill_eval.core.errors import UsageError, short_path
from skill_eval.core.files import as_text
from skill_eval.core.record import Saved
from skill_eval.core.results import SCHEMA_VERSION, Calibration, Results, Technical
from skill_eval.core.suite import Suite
from skill_eval.storage.folders import AGENTS_WITH_FOLDERS, CALIBRATION, RESULTS, missing_git_rules, output_folder
from skill_eval.system.disk import write_together
from skill_eval.system.git import git


class Damaged(UsageError):
    """A saved file cannot be read."""


class Calibrations(Saved):
    schema_version: int = 1
    judges: dict[str, Calibration] = {}


def parse_results(content: bytes, path: Path) -> Results:
    try:
        data = json.loads(as_text(content))
        if (
            isinstance(data, dict)
            and isinstance(version := data.get("schema_version"), int)
            and version > SCHEMA_VERSION
        ):
            raise UsageError(f"{short_path(path)} was written by a newer skill-eval (format {version}). Upgrade.")
        results = Results.model_validate(data)
        if not _is_whole(results.technical):
            raise ValueError("a part that every run writes is empty")
        return results
    except (ValueError, RecursionError) as error:
        cause = "has a merge conflict" if b"\n=======" in content else "cannot be read"
        raise Damaged(f"{short_path(path)} {cause}. A full run writes it again: skill-eval run --reuse") from error


def _is_whole(technical: Technical) -> bool:
    """An edit or a merge can empty a list that the outputs are rendered from."""
    earlier = filter(None, (technical.previous, technical.last_run))
    return (
        any(arm.name == technical.scope.focus for arm in technical.arms)
        and all(run.changes for run in earlier)
        and (technical.replay is None or bool(technical.replay.refs))
    )


def read_results(folder: Path) -> Results:
    return parse_results((folder / RESULTS).read_bytes(), folder / RESULTS)


def result_folders(evals: Path) -> list[Path]:
    """Those that hold results, with the baseline's first."""
    folders = [output_folder(evals, agent, partial) for agent in AGENTS_WITH_FOLDERS for partial in (False, True)]
    return [folder for folder in folders if (folder / RESULTS).is_file()]


def required_folders(evals: Path) -> list[Path]:
    if not (folders := result_folders(evals)):
        raise UsageError(f"There are no results in {short_path(evals)} yet. Measure the skill first: skill-eval run")
    return folders


def newest_first(evals: Path) -> list[Path]:
    return sorted(required_folders(evals), key=lambda folder: -(folder / RESULTS).stat().st_mtime_ns)


def read_baseline(folder: Path) -> tuple[Results | None, list[str]]:
    """The committed results, so that several small uncommitted drops add up; else the saved ones. Also any warning."""
    path = folder / RESULTS
    if not path.is_file():
        return None, []
    found, trouble = None, []
    for content in filter(None, (path.read_bytes(), git(folder, "show", f"HEAD:./{RESULTS}"))):
        try:
            found = parse_results(content, path)
        except Damaged:
            trouble = [f"The saved {RESULTS} could not be read, so nothing was compared with it."]
    return found, [] if found else trouble


def read_calibrations(folder: Path) -> dict[str, Calibration]:
    """By judge model. A damaged file is an error, since it might hide a judge that failed."""
    path = folder / CALIBRATION
    try:
        return Calibrations.model_validate_json(as_text(path.read_bytes())).judges if path.is_file() else {}
    except ValidationError as error:
        raise Damaged(f"{short_path(path)} cannot be read. Delete it and run skill-eval calibrate again.") from error


def save_calibration(evals: Path, agent: str, calibration: Calibration) -> None:
    folder = output_folder(evals, agent)
    judges = dict(sorted((read_calibrations(folder) | {calibration.judge_model: calibration}).items()))
    rules = missing_git_rules(evals)
    write_together(
        rules | {folder / CALIBRATION: f"{Calibrations(judges=judges).model_dump_json(indent=2)}\n".encode()}
    )


def why_stale(results: Results, suite: Suite) -> str | None:
    scope = results.technical.scope
    changed = [scope.kind] * bool(suite.subject and suite.subject.digest != scope.skill_digest)
    changed += ["eval set"] * (suite.digest != scope.set_digest)
    if changed:
        return f"the {' and the '.join(changed)} changed after it was measured"
    if scope.executables is None or (executables := suite.executables) is None:
        return None
    return why_modes_differ(set(scope.executables), set(executables))


def why_modes_differ(measured: set[str], current: set[str]) -> str | None:
    """Each set names the executable files."""
    if lost := measured - current:
        return f"{min(lost)} was executable when it was measured, and is not now"
    if gained := current - measured:
        return f"{min(gained)} became executable after it was measured"
    return None
