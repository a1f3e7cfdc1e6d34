"""Turns a judged trial into a label and a label back into the trial's work, so that the judge sees both alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from skill_eval.agents.claude_code.tools import describe_call, tool_call
from skill_eval.checks.judged import Judged
from skill_eval.content.inputs import Inputs
from skill_eval.core.case import Case
from skill_eval.core.evidence import Evidence, TrialEvidence
from skill_eval.core.grade import Grade
from skill_eval.core.images import Images
from skill_eval.core.keys import unmasked_work_key, work_key
from skill_eval.core.suite import TREATMENT, Suite
from skill_eval.core.transcript import RawCall
from skill_eval.core.turns import turn_id
from skill_eval.core.work import LabelledOutput, Work
from skill_eval.engine.masking import Masker
from skill_eval.judge.blinding import Blinding
from skill_eval.judge.material import Material, Part, calls_to_show, work_material, work_section
from skill_eval.judge.rubrics import rubrics
from skill_eval.project.surroundings import given_besides_cases
from skill_eval.storage.label_images import with_data
from skill_eval.storage.store import Store


@dataclass(frozen=True)
class Draft:
    """An output that waits for its label."""

    label: LabelledOutput
    check: Judged
    inputs: dict[str, str]
    parts: list[Part]
    """What the judge is shown besides the inputs, with secrets masked."""
    material: Callable[[], Material | Grade]
    """Gives the judge's whole material, for its images. It may have to draw the inputs."""
    mask: Masker


def view_of(suite: Suite, case: Case, row: str, turn: int | None = None) -> tuple[Blinding, dict[str, Judged]]:
    """The blinding that a run uses for this row, and the rows that share its request."""
    checks = _rubrics_in(suite, case, turn) | rubrics(each for each in suite.rows if each.name == row)
    return next(view for view in Blinding.of(suite.subject, case).by_view(checks) if row in view[1])


def _rubrics_in(suite: Suite, case: Case, turn: int | None) -> dict[str, Judged]:
    return rubrics(row for row in suite.rows_for(case) if row.covers(turn))


def work_in(label: LabelledOutput, evals: Path, store: Store) -> Work | None:
    """The work that a label is about; None if one of its images is not on this machine.

    A label has its secrets masked, so the unmasked work is taken from the store.
    """
    work = _work_as_written(label)
    work = store.get("evidence", unmasked_work_key(work), Work, describe_call) or work
    images = with_data(work.images, evals, store)
    return work.replace(images=images) if images else None


def drafts(suite: Suite, evidence: Evidence, store: Store) -> list[Draft]:
    """A draft for each row and output of a run that has no label yet."""
    seen = set(map(_identity, suite.labels.values()))
    cases, found = {case.name: case for case in suite.scenarios}, []
    given = {TREATMENT: given_besides_cases(suite)}
    for shown in (shown for shown in evidence.cases if shown.name in cases):
        case = cases[shown.name]
        planted = Inputs(case, given)
        mask = Masker.of(planted, suite.rows)
        for trial, stored in _judged_work(shown.trials, store):
            whole = stored.replace(images=_restored(stored.images, suite.folder, store))
            views = Blinding.of(suite.subject, case).by_view(_rubrics_in(suite, case, whole.turn))
            for row, check, blinding in _open_to_labels(suite, views, trial):
                work = _as_shown(whole, check, blinding)
                masked = _masked_work(work, mask)
                label = _label_for(masked, case, row)
                if _identity(label) in seen:
                    continue
                seen.add(_identity(label))
                if masked != work:
                    store.put("evidence", unmasked_work_key(masked), work)
                parts = [
                    (tag, path, mask(text, len(text)))
                    for tag, path, text in work_section(check, masked, blinding).parts
                ]
                if check.target == "last_message":
                    parts = [*(("task", "", prompt) for prompt in shown.prompts), *parts]
                material = partial(work_material, check, work, blinding, planted)
                found.append(Draft(label, check, shown.inputs, parts, material, mask))
    return found


def _judged_work(trials: list[TrialEvidence], store: Store) -> Iterator[tuple[TrialEvidence, Work]]:
    """The work of each finished trial, and that of each of its turns that was judged by itself."""
    for trial in (trial for trial in trials if trial.status == "ok" and trial.replies):
        whole = store.get("evidence", work_key(trial.transcript_id), Work, describe_call)
        yield trial, whole or _work_in_evidence(trial)
        for turn in range(1, len(trial.replies) + 1):
            if work := store.get("evidence", work_key(turn_id(trial.transcript_id, turn)), Work, describe_call):
                yield trial, work


def _open_to_labels(
    suite: Suite, views: list[tuple[Blinding, dict[str, Judged]]], trial: TrialEvidence
) -> Iterator[tuple[str, Judged, Blinding]]:
    judged = {row.name for row in suite.rows if isinstance(row.check, Judged) and row.check.can_be_labelled}
    for blinding, rows in views:
        yield from ((row, check, blinding) for row, check in rows.items() if row in judged and row in trial.grades)


def _as_shown(work: Work, check: Judged, blinding: Blinding) -> Work:
    """Only the parts of the work that this row's judge is shown."""
    if check.target == "last_message":
        return Work(replies=(work.last_message,), last_message=work.last_message)
    calls = tuple(call for call in calls_to_show(check, work, blinding) if blinding.call(call))
    return work.replace(calls=calls, last_message=work.replies[-1])


def _label_for(work: Work, case: Case, row: str) -> LabelledOutput:
    return LabelledOutput(
        scenario=case.name,
        row=row,
        output=work.replies[-1],
        label="pass",
        files=work.files,
        earlier_replies=work.replies[:-1],
        said=work.said,
        calls=tuple(RawCall(**call.model_dump(exclude={"action"})) for call in work.calls),
        files_not_shown=work.files_not_shown,
        images=work.images,
        played_prompts=work.played_prompts,
        turn=work.turn,
    )


def _work_as_written(label: LabelledOutput) -> Work:
    return Work(
        replies=(*label.earlier_replies, label.output),
        said=label.said,
        calls=tuple(tool_call(**dict(call)) for call in label.calls),
        files=label.files,
        files_not_shown=label.files_not_shown,
        last_message=label.output,
        images=label.images,
        played_prompts=label.played_prompts,
        turn=label.turn,
    )


def _work_in_evidence(trial: TrialEvidence) -> Work:
    """A trial's work when the store lacks it: the evidence's replies and diffs, which are cut to the report's length."""
    played = tuple(each.text for each in trial.played if each.question is None)
    return Work(replies=tuple(trial.replies), files=trial.diffs, last_message=trial.replies[-1], played_prompts=played)


def _restored(images: Images, evals: Path, store: Store) -> Images:
    """A stored trial's images with their content. If that has been pruned, the label says that there were none."""
    gone = tuple(f"{image.shows} (no longer in the store)" for image in images.shown)
    return with_data(images, evals, store) or images.replace(shown=(), not_shown=images.not_shown + gone)


def _masked_work(work: Work, mask: Masker) -> Work:
    """The work with its texts masked. An image cannot be, so each is marked if the case plants a secret."""
    shown = tuple(
        image.replace(shows=mask(image.shows), may_show_secret=bool(mask.secrets)) for image in work.images.shown
    )
    images = work.images.replace(shown=shown, not_shown=tuple(map(mask, work.images.not_shown)))
    return Work.model_validate(_masked(work.model_dump(mode="json", exclude={"images"}), mask)).replace(images=images)


def _masked(value: Any, mask: Masker) -> Any:
    if isinstance(value, dict):
        return {_masked(key, mask): _masked(each, mask) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask) for each in value]
    return mask(value, len(value)) if isinstance(value, str) else value


def _identity(label: LabelledOutput) -> str:
    return label.model_dump_json(exclude={"label", "labelled_by"})
