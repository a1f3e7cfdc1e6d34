"""Prepares what people are shown of each trial, with planted secrets masked."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.checks.context import GradingContext
from skill_eval.content.inputs import Inputs
from skill_eval.core.evidence import CaseEvidence, Evidence, Step, TrialEvidence
from skill_eval.core.files import is_binary
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.transcript import Said, Transcript
from skill_eval.engine.masking import STEP_CHARS, Masker
from skill_eval.judge.bulk_files import BulkFiles

SHOWN_STEPS = 100
SHOWN_FILES = 20
FILE_CHARS = 10_000
"""How much is shown of a planted file or of a diff."""


def evidence_of(plan: Plan, inputs: Mapping[str, Inputs], outcomes: Sequence[Outcome]) -> Evidence:
    """The evidence of a whole run. `inputs` holds each case's inputs by its name."""
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    cases = []
    for case in plan.cases:
        mask = Masker.of(inputs[case.name], plan.suite.rows)
        cases.append(case_evidence(inputs[case.name], by_case[case.name], mask))
    return Evidence(cases=cases)


def case_evidence(inputs: Inputs, outcomes: Sequence[Outcome], mask: Masker) -> CaseEvidence:
    """The evidence of one case: its prompts, its first planted files and its trials."""
    case = inputs.case
    files = {}
    for path in list(case.environment.files)[:SHOWN_FILES]:
        text = case.environment.files[path].text(limit=8 * FILE_CHARS)
        files[mask(path)] = "(binary)" if is_binary(text) else mask(text, FILE_CHARS)
    return CaseEvidence(
        name=case.name,
        kind=case.kind,
        prompts=[mask(prompt) for prompt in case.conversation.prompts],
        inputs=files,
        trials=[_trial(GradingContext(inputs, outcome.transcript), outcome, mask) for outcome in outcomes],
    )


def _trial(context: GradingContext, outcome: Outcome, mask: Masker) -> TrialEvidence:
    transcript, diffs = outcome.transcript, context.diffs()
    shown_files = BulkFiles.of(context).bulk_last(diffs)[:SHOWN_FILES] if diffs else []
    return TrialEvidence(
        transcript_id=transcript.id,
        arm=outcome.arm,
        repeat=outcome.repeat,
        status=transcript.status,
        error=transcript.error,
        replies=[mask(reply) for reply in transcript.replies],
        steps=_steps(transcript, mask),
        diffs={mask(path): mask(diffs[path], FILE_CHARS) for path in shown_files},
        more_files=len(diffs) - len(shown_files),
        grades=outcome.grades,
        usage=transcript.usage,
        reused=outcome.reused,
    )


def _steps(transcript: Transcript, mask: Masker) -> list[Step]:
    steps = []
    for step in transcript.steps[:SHOWN_STEPS]:
        if not isinstance(step, Said):
            arguments = mask(json.dumps(step.input, ensure_ascii=False), STEP_CHARS)
            steps.append(
                Step(tool=step.name, text=arguments, output=mask(step.output or "", STEP_CHARS), failed=step.failed)
            )
        elif not any(step.text in reply for reply in transcript.replies):
            steps.append(Step(tool=None, text=mask(step.text, STEP_CHARS)))
    if (more := len(transcript.steps) - SHOWN_STEPS) > 0:
        steps.append(Step(tool=None, text=f"[{more} more steps]"))
    return steps
