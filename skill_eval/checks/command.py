"""The `command` check: hidden tests on the workspace that a trial left. engine/command_checks.py runs them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from skill_eval.checks.base import ExternalCheck
from skill_eval.core.check import RULE, Text, text_as_list


class Command(ExternalCheck):
    """Passes when a command succeeds in the final workspace, with files added that the agent never saw."""

    graded_by = "command"

    type: Literal["command"]
    run: Text
    files: Annotated[tuple[Text, ...], BeforeValidator(text_as_list)] = ()
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 60

    def hidden_files(self) -> tuple[str, ...]:
        return self.files

    def wanted(self) -> dict[str, str]:
        rule = f"The command succeeds in the final workspace, within {self.timeout_s:g} s."
        return {RULE: rule, "command": self.run} | ({"hidden files": ", ".join(self.files)} if self.files else {})
