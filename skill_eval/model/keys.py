"""The keys under which trials and grades are stored."""

from collections.abc import Mapping

from skill_eval.model.record import digest
from skill_eval.model.suite import Row
from skill_eval.model.trial import Question, Trial
from skill_eval.model.work import Work

HARNESS_VERSION = 2
"""Raise it when a change in running/ changes what an agent is sent, so that older trials are not reused."""


def trial_key(trial: Trial, agent_version: str, endpoint: Mapping[str, str], cluster: str | None) -> str:
    return digest(digest(HARNESS_VERSION, agent_version, endpoint, cluster), trial.replace(repository={}))


def judged_grade_key(
    transcript_id: str, question: Question, swapped: str, model: str, endpoint: Mapping[str, str]
) -> str:
    return digest(transcript_id, question, swapped, model, endpoint)


def command_grade_key(transcript_id: str, row: Row, sandbox: bool) -> str:
    return digest(transcript_id, row.check, row.files, sandbox, row.is_gate)


def unmasked_work_key(masked: Work) -> str:
    return f"unmasked {digest(masked)}"
