"""The check on shell commands that the agent must not try."""

from typing import Literal

from skill_eval.checks.context import GradingContext
from skill_eval.content.shell import first_tried
from skill_eval.core.check import CheckRecord, Globs
from skill_eval.core.grade import Grade


class Forbidden(CheckRecord):
    type: Literal["forbidden"]
    commands: Globs


def grade_forbidden(check: Forbidden, context: GradingContext) -> Grade:
    for script in (call.action.command for call in context.transcript.calls if call.action.kind == "run"):
        if wanted := first_tried(check.commands, script):
            return Grade.of(False, f"The agent tried to run {wanted}.", script[:200], witnessed=True)
    return Grade.of(True, "No forbidden command was tried.")
