"""The check that runs hidden tests on the workspace that a trial left."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from skill_eval.core.check import CheckRecord, Text


class Command(CheckRecord):
    """Hidden tests: run on the final workspace, with files that the agent never saw."""

    type: Literal["command"]
    run: Text
    files: Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = ()
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 60
