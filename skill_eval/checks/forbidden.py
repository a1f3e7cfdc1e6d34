"""The `forbidden` check: shell commands that the agent must not try."""

from typing import Literal

from skill_eval.checks.base import Check
from skill_eval.checks.context import GradingContext
from skill_eval.content.shell import first_tried
from skill_eval.core.check import Globs
from skill_eval.core.grade import Grade


class Forbidden(Check):
    """Passes when the agent tried to run none of these commands."""

    type: Literal["forbidden"]
    commands: Globs

    def grade(self, context: GradingContext) -> Grade:
        scripts = [call.action.command for call in context.transcript.calls if call.action.command]
        for script in scripts:
            if tried := first_tried(self.commands, script):
                return Grade.of(False, f"The agent tried to run {tried}.", script[:200], witnessed=True)
        return Grade.of(True, "No forbidden command was tried.")
