"""Runs the judge over labelled outputs, and tells a run whether its judge has been through that."""

import asyncio
from collections.abc import Collection, Mapping

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.analysis.calibration import agreement
from skill_eval.checks.judged import Judged
from skill_eval.content.inputs import Inputs
from skill_eval.core.digests import check_form
from skill_eval.core.errors import UsageError
from skill_eval.core.grade import Grade
from skill_eval.core.record import digest
from skill_eval.core.results import Calibration
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import listed
from skill_eval.core.work import Work
from skill_eval.engine.dispatch import dispatching
from skill_eval.engine.judging import JudgeRequest, Judging
from skill_eval.engine.masking import Masker, masked, suite_secrets
from skill_eval.judge.material import work_material
from skill_eval.judge.prompt import INSTRUCTIONS
from skill_eval.judge.rubrics import rubrics
from skill_eval.report.calibration import calibration_of
from skill_eval.storage.folders import output_folder
from skill_eval.storage.label_images import LABEL_IMAGES
from skill_eval.storage.results import read_calibrations, save_calibration
from skill_eval.storage.store import Store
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
    saved = read_calibrations(output_folder(suite.folder, agent)).get(judge_model)
    if saved is None:
        return Calibration(status="absent", note=f"The judge ({judge_model}) is not calibrated for this rubric.")
    if saved.digest != calibration_digest(suite):
        return Calibration(status="stale", note="The judge is not calibrated: the rubric has changed since it was.")
    return saved


def require_labels(suite: Suite) -> None:
    if not _rows_to_label(suite):
        raise UsageError(f"{suite.name} has no judged row, so there is no judge to calibrate.")
    if not suite.labels:
        raise UsageError(
            "\n".join([*suite.warnings, f"{suite.name} has no labelled outputs in calibration.jsonl."])
            + f"\nAfter a run, label some: skill-eval calibrate {suite.typed} --labelling"
        )


def calibrate(suite: Suite, settings: Settings, agent: Agent, connection: Connection) -> Calibration:
    """Tests the judge on the labelled outputs and saves the calibration. An incomplete one is returned but not saved."""
    # A damaged file is reported before anything is spent.
    read_calibrations(output_folder(suite.folder, agent.profile.name))
    store = Store()
    works = {line: work for line, label in suite.labels.items() if (work := work_in(label, suite.folder, store))}
    if not works:
        raise UsageError(
            f"{_without_images(suite, works)}\nLabel some here: skill-eval calibrate {suite.typed} --labelling"
        )
    labels = {line: suite.labels[line] for line in works}
    grades = asyncio.run(_judge_labels(suite, works, settings, connection, store))
    result = masked(calibration_of(agreement(labels, grades)), suite_secrets(suite))
    unlabelled = [row for row in _rows_to_label(suite) if all(label.row != row for label in labels.values())]
    result = result.replace(
        judge_model=connection.model_id(settings.models.judge_model),
        digest=calibration_digest(suite),
        unlabelled_rows=unlabelled,
    )
    if unlabelled:
        result = result.replace(note=f"{result.note} No label covers {listed(unlabelled)}.")
    if len(labels) < len(suite.labels):
        result = result.replace(note=f"{result.note} {_without_images(suite, works)}")
    if result.status != "incomplete":
        save_calibration(suite.folder, agent.profile.name, result)
    return result


def _without_images(suite: Suite, usable: Collection[int]) -> str:
    """A sentence on the labels that cannot be used."""
    places = [f"calibration.jsonl:{line}" for line in suite.labels if line not in usable]
    return f"Left out, for images that are neither in {LABEL_IMAGES}/ nor in this machine's store: {listed(places)}."


async def _judge_labels(
    suite: Suite, works: Mapping[int, Work], settings: Settings, connection: Connection, store: Store
) -> dict[int, Grade]:
    """The judge's grade for each label, by line of calibration.jsonl.

    Each output is shown as a run would show it, with the same other rows in the request.
    """
    inputs = {case.name: Inputs(case) for case in suite.scenarios}
    labels = {line: suite.labels[line] for line in works}
    requests: dict[str, JudgeRequest] = {}
    by_line = {}
    for line, label in labels.items():
        blinding, rows = view_of(suite, inputs[label.scenario].case, label.row, label.turn)
        shown = work_material(rows[label.row], works[line], blinding, inputs[label.scenario])
        by_line[line] = requests.setdefault(digest(repr(shown), list(rows)), JudgeRequest("labelled", shown, rows))
    async with dispatching(suite, settings, connection) as dispatcher:
        judging = Judging(dispatcher, store, connection.endpoint, settings.execution.reuse)
        await asyncio.gather(*(judging.grade([request]) for request in requests.values()))
    masks = {name: Masker.of(planted, suite.rows) for name, planted in inputs.items()}
    return {line: masks[label.scenario].grade(by_line[line].grades[label.row]) for line, label in labels.items()}
