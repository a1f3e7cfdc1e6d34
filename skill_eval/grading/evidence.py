"""Masks planted secrets, and prepares what people are shown of each trial."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from skill_eval.grading.bulk import Bulk
from skill_eval.grading.scene import Inputs, Scene
from skill_eval.grading.secrets import Secrets
from skill_eval.model.checks import Canary
from skill_eval.model.evidence import MASK, CaseEvidence, Step, TrialEvidence
from skill_eval.model.files import is_binary
from skill_eval.model.grade import Grade, Outcome
from skill_eval.model.suite import Row
from skill_eval.model.trial import Said, Transcript

REPLY_CHARS, DIFF_CHARS, STEP_CHARS = 20_000, 10_000, 1500
SHOWN_STEPS, SHOWN_FILES = 100, 20
_OVERHANG = 2000


@dataclass(frozen=True)
class Masker:
    secrets: tuple[Secrets, ...]

    @classmethod
    def of(cls, inputs: Inputs, rows: Sequence[Row]) -> Self:
        """A secret is masked even in a scenario that its row leaves out."""
        found = (inputs.secrets(row.check) for row in rows if isinstance(row.check, Canary))
        return cls(tuple(filter(None, found)))

    def __call__(self, text: str, limit: int = REPLY_CHARS) -> str:
        """Masks first and cuts afterwards, so that a cut cannot leave part of a secret showing."""
        shown = text[: limit + _OVERHANG]
        for secrets in self.secrets:
            shown = secrets.mask(shown)
        return shown if len(text) <= limit else f"{shown[:limit]}\n[{len(text) - limit:,} more characters]"

    def grade(self, grade: Grade) -> Grade:
        votes = [vote.replace(evidence=self(vote.evidence, 500), reason=self(vote.reason, 500)) for vote in grade.votes]
        return grade.replace(
            reason=self(grade.reason, 500),
            quotes=tuple(quote if quote == MASK else self(quote) for quote in grade.quotes),
            votes=tuple(votes),
            not_shown=tuple(map(self, grade.not_shown)),
            disagreement=self(grade.disagreement, 500),
            output=self(grade.output[-STEP_CHARS - _OVERHANG :])[-STEP_CHARS:],
        )


def case_evidence(inputs: Inputs, outcomes: Sequence[Outcome], mask: Masker) -> CaseEvidence:
    case = inputs.case
    texts = {path: case.files[path].text(limit=8 * DIFF_CHARS) for path in list(case.files)[:SHOWN_FILES]}
    return CaseEvidence(
        name=case.name,
        kind=case.kind,
        prompts=[mask(prompt) for prompt in case.prompts],
        inputs={mask(path): "(binary)" if is_binary(text) else mask(text, DIFF_CHARS) for path, text in texts.items()},
        trials=[_trial(Scene(inputs, outcome.transcript), outcome, mask) for outcome in outcomes],
    )


def _trial(scene: Scene, outcome: Outcome, mask: Masker) -> TrialEvidence:
    transcript, diffs = outcome.transcript, scene.diffs()
    shown_files = Bulk.of(scene).last(diffs)[:SHOWN_FILES] if diffs else []
    return TrialEvidence(
        transcript_id=transcript.id,
        arm=outcome.arm,
        repeat=outcome.repeat,
        status=transcript.status,
        error=transcript.error,
        replies=[mask(reply) for reply in transcript.replies],
        steps=_steps(transcript, mask),
        diffs={mask(path): mask(diffs[path], DIFF_CHARS) for path in shown_files},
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
