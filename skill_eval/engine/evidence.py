"""Prepares what people are shown of each trial, with planted secrets masked."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from skill_eval.checks.context import GradingContext
from skill_eval.content.inputs import Inputs
from skill_eval.core.arm_names import arm_on
from skill_eval.core.case import Case
from skill_eval.core.evidence import CaseEvidence, Evidence, Step, TrialEvidence
from skill_eval.core.grade import Outcome
from skill_eval.core.plan import Plan
from skill_eval.core.transcript import Said, Transcript, was_only_recorded
from skill_eval.engine.masking import STEP_CHARS, Masker
from skill_eval.engine.previews import MAX_REPORT_BYTES, Previews
from skill_eval.judge.bulk_files import BulkFiles
from skill_eval.judge.changed_files import readable_diffs
from skill_eval.judge.images import final_files, planted_files
from skill_eval.judge.renderings import AT_ONCE

SHOWN_STEPS = 100
SHOWN_FILES = 20
PREVIEWED_FILES = 4
"""How many of a case's inputs, or of a trial's files, get thumbnails."""
FILE_CHARS = 10_000
"""How much is shown of a planted file, and the least that is shown of a diff."""
OUTPUT_CHARS = 5000
"""How much is shown of what a tool gave back."""
RUN_DIFF_CHARS, MOST_DIFF_CHARS = 20_000_000, 1_000_000
"""The room for diffs that a run's trials share equally, and the most that one trial gets."""


def evidence_of(
    plan: Plan, inputs: Mapping[str, Inputs], outcomes: Sequence[Outcome], secrets: Sequence[str] = ()
) -> Evidence:
    """The evidence of a whole run. `inputs` holds each case's inputs by its name, and `secrets` are the suite's."""
    by_case = defaultdict(list)
    for outcome in outcomes:
        by_case[outcome.case].append(outcome)
    room_bytes = MAX_REPORT_BYTES // max(1, len(plan.scenarios))
    diff_chars = min(MOST_DIFF_CHARS, RUN_DIFF_CHARS // max(1, sum(len(by_case[case.name]) for case in plan.scenarios)))

    def of_case(case: Case) -> CaseEvidence:
        planted = inputs[case.name]
        mask = Masker.of(planted, plan.suite.rows, secrets)
        return case_evidence(planted, by_case[case.name], mask, room_bytes, diff_chars)

    with ThreadPoolExecutor(AT_ONCE) as threads:  # documents are drawn by other processes
        return Evidence(cases=list(threads.map(of_case, plan.cases)))


def with_other_agent(evidence: Evidence, theirs: Evidence, agent: str) -> Evidence:
    """The evidence with that of an agent from --against, whose arms get the names by which outputs know them."""
    cases = {case.name: case for case in evidence.cases}
    for case in theirs.cases:
        trials = [trial.replace(arm=arm_on(agent, trial.arm)) for trial in case.trials]
        known = cases.get(case.name, case.replace(trials=[]))
        cases[case.name] = known.replace(trials=[*known.trials, *trials])
    return evidence.replace(cases=list(cases.values()))


def case_evidence(
    inputs: Inputs,
    outcomes: Sequence[Outcome],
    mask: Masker,
    room_bytes: int = MAX_REPORT_BYTES,
    diff_chars: int = MOST_DIFF_CHARS,
) -> CaseEvidence:
    """The evidence of one case: its prompts, its first planted files and its trials.

    `room_bytes` is for the case's thumbnails, and `diff_chars` for each trial's diffs.
    """
    case, previews = inputs.case, Previews(mask, room_bytes)
    paths = list(case.environment.files)[:SHOWN_FILES]
    input_previews = previews.of(planted_files(inputs, paths), inputs.content, PREVIEWED_FILES)
    trials = {
        (outcome.arm, outcome.repeat): _trial(
            GradingContext(inputs, outcome.transcript), outcome, mask, previews, diff_chars
        )
        for outcome in _failed_repeats_first(outcomes)
    }
    return CaseEvidence(
        name=case.name,
        kind=case.kind,
        prompts=[mask(prompt) for prompt in case.conversation.prompts],
        inputs={mask(path): mask(inputs.readable(path, limit=8 * FILE_CHARS), FILE_CHARS) for path in paths},
        trials=[trials[outcome.arm, outcome.repeat] for outcome in outcomes],
        previews=input_previews,
    )


def _failed_repeats_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The order in which trials get the room for thumbnails. The arms of a repeat stay together."""
    failures = Counter(each.repeat for each in outcomes for grade in each.grades.values() if grade.failed)
    return sorted(outcomes, key=lambda outcome: (-failures[outcome.repeat], outcome.repeat))


def _trial(
    context: GradingContext, outcome: Outcome, mask: Masker, previews: Previews, diff_chars: int
) -> TrialEvidence:
    transcript, diffs = outcome.transcript, readable_diffs(context)
    shown_files = BulkFiles.of(context).bulk_last(diffs)[:SHOWN_FILES] if diffs else []
    return TrialEvidence(
        transcript_id=transcript.id,
        arm=outcome.arm,
        repeat=outcome.repeat,
        status=transcript.status,
        error=transcript.error,
        replies=[mask(reply) for reply in transcript.replies],
        played=[
            each.replace(text=mask(each.text), question=each.question and mask(each.question))
            for each in transcript.played
        ],
        steps=_steps(transcript, mask),
        diffs=_shown_diffs({path: diffs[path] for path in shown_files}, mask, diff_chars),
        more_files=len(diffs) - len(shown_files),
        grades=outcome.grades,
        usage=transcript.usage,
        reused=outcome.reused,
        previews=previews.of(final_files(context, shown_files), context.content, PREVIEWED_FILES),
    )


def _shown_diffs(diffs: Mapping[str, str], mask: Masker, room: int) -> dict[str, str]:
    shown = {}
    for path, diff in diffs.items():
        shown[mask(path)] = mask(diff, max(room, FILE_CHARS))
        room -= len(diff)
    return shown


def _steps(transcript: Transcript, mask: Masker) -> list[Step]:
    steps = []
    for step in transcript.steps[:SHOWN_STEPS]:
        if not isinstance(step, Said):
            arguments = mask(json.dumps(step.input, ensure_ascii=False), STEP_CHARS)
            if step.failed and was_only_recorded(step):
                steps.append(Step(tool=step.name, text=arguments, output="[The trial was stopped at this call.]"))
            else:
                output = mask(step.output or "", OUTPUT_CHARS)
                steps.append(Step(tool=step.name, text=arguments, output=output, failed=step.failed))
        elif not any(step.text in reply for reply in transcript.replies):
            steps.append(Step(tool=None, text=mask(step.text, STEP_CHARS)))
    if (more := len(transcript.steps) - SHOWN_STEPS) > 0:
        steps.append(Step(tool=None, text=f"[{more} more steps]"))
    return steps
