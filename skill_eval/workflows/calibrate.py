"""Runs the judge over labelled outputs, and tells a run whether its judge has been through that."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.team import judge_of
from skill_eval.analysis.calibration import agreement
from skill_eval.checks.judged import Judged
from skill_eval.content.inputs import Inputs
from skill_eval.core.digests import check_form
from skill_eval.core.errors import UsageError
from skill_eval.core.record import digest
from skill_eval.core.results import Calibration
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.engine.judging import JudgeRequest
from skill_eval.engine.masking import Masker, masked, suite_secrets
from skill_eval.judge.known_answers import judged_rows
from skill_eval.judge.material import work_material
from skill_eval.judge.prompt import INSTRUCTIONS
from skill_eval.judge.rubrics import rubrics
from skill_eval.report.calibration import calibration_of, labelling_command
from skill_eval.storage.agent_folders import check_own_folder
from skill_eval.storage.folders import output_folder
from skill_eval.storage.label_images import LABEL_IMAGES
from skill_eval.storage.results import read_calibrations, save_calibration
from skill_eval.storage.store import Store
from skill_eval.workflows.judge_requests import judge_all
from skill_eval.workflows.labels import view_of, work_in


def _rows_to_label(suite: Suite) -> dict[str, Judged]:
    return {row.name: row.check for row in suite.rows if isinstance(row.check, Judged) and row.check.can_be_labelled}


def calibration_digest(suite: Suite) -> str:
    """The digest of the rubric and the judge's instructions. A calibration is stale once it changes."""
    forms = {row: check_form(check) for row, check in _rows_to_label(suite).items()}
    forms |= {row.name: forms[row.name] | {"turn": row.turn} for row in suite.rows if row.turn and row.name in forms}
    return digest(forms, INSTRUCTIONS["grade"])


def calibration_status(suite: Suite, agent: str, judge_model: str) -> Calibration:
    """The saved calibration of this judge, or why there is none that applies."""
    if not _rows_to_label(suite):
        note = "It is not calibrated, as its rows take no labels." if rubrics(suite.rows) else "No row is judged."
        return Calibration(status="not_needed", note=note)
    saved = read_calibrations(output_folder(suite.folder, agent), calibration_digest(suite)).get(judge_model)
    if saved is None:
        return Calibration(status="absent", note=f"The judge ({judge_model}) is not calibrated for this rubric.")
    if saved.digest != calibration_digest(suite):
        return Calibration(status="stale", note="The judge is not calibrated: the rubric has changed since it was.")
    return saved


def require_judged_rows(suite: Suite) -> None:
    if not (suite.labels or judged_rows(suite)):
        raise UsageError(f"{suite.name} has no judged row, so there is no judge to calibrate.")


@dataclass(frozen=True)
class LabelRequests:
    """What the judge is asked about the labelled outputs."""

    by_line: dict[int, JudgeRequest]
    """By line of calibration.jsonl, for the labels that can be used. Labels of one output may share a request."""
    distinct: list[JudgeRequest]
    inputs: dict[str, Inputs]


def label_requests(suite: Suite, agent: Agent, settings: Settings) -> LabelRequests:
    """Each output as a run would show it, with the same other rows in the request. This costs nothing."""
    # A damaged file is reported before anything is spent.
    read_calibrations(output_folder(suite.folder, judge := judge_of(agent).profile.name))
    check_own_folder(suite, judge)
    store = Store()
    works = {line: work for line, label in suite.labels.items() if (work := work_in(label, suite.folder, store))}
    if not works:
        raise UsageError(f"{_without_images(suite, works)}\nLabel some here: {labelling_command(suite, settings)}")
    inputs = {case.name: Inputs(case) for case in suite.scenarios}
    requests: dict[str, JudgeRequest] = {}
    by_line = {}
    for line, work in works.items():
        label = suite.labels[line]
        blinding, rows = view_of(suite, inputs[label.scenario].case, label.row, label.turn)
        shown = work_material(rows[label.row], work, blinding, inputs[label.scenario])
        by_line[line] = requests.setdefault(digest(repr(shown), list(rows)), JudgeRequest("labelled", shown, rows))
    return LabelRequests(by_line, list(requests.values()), inputs)


def calibrate(
    suite: Suite, requests: LabelRequests, settings: Settings, agent: Agent, connection: Connection
) -> Calibration:
    """Tests the judge on the labelled outputs and saves the calibration. An incomplete one is returned but not saved."""
    asyncio.run(judge_all(requests.distinct, suite, settings, connection, Store()))
    labels = {line: suite.labels[line] for line in requests.by_line}
    masks = {name: Masker.of(planted, suite.rows) for name, planted in requests.inputs.items()}
    grades = {
        line: masks[label.scenario].grade(requests.by_line[line].grades[label.row]) for line, label in labels.items()
    }
    result = masked(calibration_of(agreement(labels, grades)), suite_secrets(suite))
    unlabelled = [row for row in _rows_to_label(suite) if all(label.row != row for label in labels.values())]
    result = result.replace(
        judge_model=judge_of(connection).model_id(settings.models.judge_model),
        digest=calibration_digest(suite),
        unlabelled_rows=unlabelled,
    )
    if unlabelled:
        result = result.replace(note=f"{result.note} No label covers {listed(unlabelled)}.")
    if len(labels) < len(suite.labels):
        result = result.replace(note=f"{result.note} {_without_images(suite, labels)}")
    if result.status != "incomplete":
        save_calibration(suite.folder, judge_of(agent).profile.name, result)
    return result


def _without_images(suite: Suite, usable: Collection[int]) -> str:
    """A sentence on the labels that cannot be used."""
    places = [f"calibration.jsonl:{line}" for line in suite.labels if line not in usable]
    return f"Left out, for images that are neither in {LABEL_IMAGES}/ nor in this machine's store: {listed(places)}."
