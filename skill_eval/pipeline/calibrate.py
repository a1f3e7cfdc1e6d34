"""Runs the judge over labelled outputs, and tells a run whether its judge has been through that."""

import asyncio
from pathlib import Path

from skill_eval.grading.evidence import Masker
from skill_eval.grading.judge import rubrics
from skill_eval.grading.judge_prompt import INSTRUCTIONS
from skill_eval.grading.masking import masked, suite_secrets
from skill_eval.grading.material import work_material
from skill_eval.grading.scene import Inputs
from skill_eval.model.checks import Judged
from skill_eval.model.errors import UsageError
from skill_eval.model.grade import Grade
from skill_eval.model.record import digest
from skill_eval.model.results import Calibration
from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.model.wording import listed
from skill_eval.pipeline.judging import Judging, Matter
from skill_eval.pipeline.labels import view_of, work_in
from skill_eval.pipeline.services import dispatching
from skill_eval.report.folders import output_folder
from skill_eval.report.saved import read_calibrations, save_calibration
from skill_eval.running.access import Access
from skill_eval.store import Store
from skill_eval.summary.calibration import agreement


def _judged(suite: Suite) -> dict[str, Judged]:
    return {row.name: row.check for row in suite.rows if isinstance(row.check, Judged) and row.check.can_be_labelled}


def calibration_digest(suite: Suite) -> str:
    return digest(_judged(suite), INSTRUCTIONS["grade"])


def _folder(suite: Suite, settings: Settings) -> Path:
    return output_folder(suite.folder, local=settings.local is not None)


def standing(suite: Suite, settings: Settings, judge_model: str) -> Calibration:
    if not _judged(suite):
        note = "It is not calibrated, as its rows take no labels." if rubrics(suite.rows) else "No row is judged."
        return Calibration(status="not_needed", note=note)
    saved = read_calibrations(_folder(suite, settings)).get(judge_model)
    if saved is None:
        return Calibration(status="absent", note=f"The judge ({judge_model}) is not calibrated for this rubric.")
    if saved.digest != calibration_digest(suite):
        return Calibration(status="stale", note="The judge is not calibrated: the rubric has changed since it was.")
    return saved


def require_labels(suite: Suite) -> None:
    if not _judged(suite):
        raise UsageError(f"{suite.name} has no judged row, so there is no judge to calibrate.")
    if not suite.labels:
        raise UsageError(
            "\n".join([*suite.warnings, f"{suite.name} has no labelled outputs in calibration.jsonl."])
            + f"\nAfter a run, label some: skill-eval calibrate {suite.name} --labelling"
        )


def calibrate(suite: Suite, settings: Settings, access: Access) -> Calibration:
    """An incomplete calibration is returned but not saved."""
    read_calibrations(_folder(suite, settings))  # a damaged file is reported before anything is spent
    result = agreement(suite.labels, asyncio.run(_hear_all(suite, settings, access)))
    result = masked(result, suite_secrets(suite))
    unlabelled = [row for row in _judged(suite) if all(label.row != row for label in suite.labels.values())]
    result = result.replace(
        judge_model=access.model_id(settings.judge_model),
        digest=calibration_digest(suite),
        unlabelled_rows=unlabelled,
        note=result.note + f" No label covers {listed(unlabelled)}." * bool(unlabelled),
    )
    if result.status != "incomplete":
        save_calibration(_folder(suite, settings), result)
    return result


async def _hear_all(suite: Suite, settings: Settings, access: Access) -> dict[int, Grade]:
    """Each output is shown as a run would show it, with the same other rows in the request."""
    store, inputs = Store(), {case.name: Inputs(case) for case in suite.scenarios}
    matters: dict[str, Matter] = {}
    by_line = {}
    for line, label in suite.labels.items():
        blinding, rows = view_of(suite, inputs[label.scenario].case, label.row)
        shown = work_material(rows[label.row], work_in(label, store), blinding, inputs[label.scenario])
        by_line[line] = matters.setdefault(digest(repr(shown), list(rows)), Matter("labelled", shown, rows))
    async with dispatching(suite, settings, access) as dispatcher:
        judging = Judging(dispatcher, store, access.endpoint, settings.reuse)
        await asyncio.gather(*(judging.settle([matter]) for matter in matters.values()))
    masks = {name: Masker.of(planted, suite.rows) for name, planted in inputs.items()}
    return {line: masks[label.scenario].grade(by_line[line].grades[label.row]) for line, label in suite.labels.items()}
