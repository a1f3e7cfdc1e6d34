"""An interview that ended at its first question, because the scenario has nobody to answer it."""

import re
from collections.abc import Mapping, Sequence

from skill_eval.checks.command import Command
from skill_eval.checks.files import FileExists
from skill_eval.core.case import Case
from skill_eval.core.grade import Grade
from skill_eval.core.row import Row
from skill_eval.core.subject import Subject
from skill_eval.core.transcript import Transcript
from skill_eval.obstacles.instructions import read_instructions
from skill_eval.obstacles.remedies import Missing

_INTERVIEWS = re.compile(
    r"\bquestions?\b.{0,30}\b(one at a time|one by one)|\bone question (at a time|per)\b|\binterview (the user|them)\b"
    r"|\bwait for (the user|their|user|an? answer)",
    re.IGNORECASE,
)
_END_OF_REPLY = 600
"""A question may be followed by its options."""
_NOBODY_TO_ANSWER = Missing(
    "user",
    "a user who answers",
    "The skill interviews the user, and the trial ended at its first question.",
    {"user": {"persona": "You know what you want, and answer each question briefly.", "max_turns": 8}},
    aliases=("user",),
)


def unanswered_interview(
    subject: Subject | None, case: Case, transcript: Transcript, rows: Sequence[Row], grades: Mapping[str, Grade]
) -> Missing | None:
    """A set may well test just the first reply. So this counts only where the rows evidently want what comes after."""
    conversation = case.conversation
    if subject is None or subject.kind != "skill" or conversation.user or len(conversation.prompts) > 1:
        return None
    if transcript.left_changes or "?" not in transcript.answer[-_END_OF_REPLY:]:
        return None
    scored = [row for row in rows if row.name in grades and not row.is_gate and row.turn is None]
    failed = [row for row in scored if grades[row.name].failed]
    if not failed or not (failed == scored or any(map(_needs_files, failed))):
        return None
    return _NOBODY_TO_ANSWER if any(map(_INTERVIEWS.search, read_instructions(subject.body).orders)) else None


def _needs_files(row: Row) -> bool:
    return isinstance(row.check, Command | FileExists) or bool(getattr(row.check, "file", None))
