"""The rows that score the trigger prompts."""

from typing import Literal

from skill_eval.core.check import CheckRecord


class Triggered(CheckRecord):
    default_category = "trigger"
    scores_triggers = True

    type: Literal["triggered"]
    measure: Literal["recall", "precision"]
